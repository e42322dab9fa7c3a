"""A formula gives each row its own terms, whatever the other rows and the columns' names."""

import pickle

import numpy as np
import pandas as pd
import pytest

from bakeoff.core.rows import Rows
from bakeoff.errors import SettingError
from bakeoff.models.regression.formula import parse, terms_for

X = np.linspace(1, 5, 41) ** 2


def rows_of(columns, treatment="z"):
    return Rows(pd.DataFrame(columns), X, False, np.arange(41, dtype=np.int8) % 2, treatment)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "term",
    [
        "I(center(x) * center(x) * center(x))",
        "I(scale(center(x)) * scale(center(x)) + center(x))",
        "center(x) + center(x):scale(x) + scale(center(x) ** 2)",
        "maximum(scale(x), -scale(x))",
        "I(poly(x, 2) * poly(x, 2))",
        "bs(center(x) * center(x), df=5)",
        "cr(x, df=4) + cc(x, df=3)",
        "C(x > 9) + C(minimum(x, 1.3))",
        "center(`a b`) + center(`a-b`) + center(a_b)",
        "C(group) + I(group == 'é b')",
    ],
)
def test_a_row_alone_has_the_terms_that_it_had_in_training(term):
    group = pd.Categorical(np.resize(["a", "é b", "c"], 41))
    rows = rows_of({"x": X, "a b": X + 1, "a-b": -X, "a_b": 2 * X, "group": group})
    terms = pickle.loads(pickle.dumps(terms_for(f"({term}) * z", rows)))
    together = terms.matrix(rows.covariates, 1)
    for i in (0, 7, 40):
        alone = terms.matrix(rows.take(np.array([i])).covariates, 1)
        np.testing.assert_allclose(alone[0], together[i], atol=1e-12)


def test_a_repeated_transform_uses_the_training_mean():
    terms = terms_for("0 + I(center(x) * center(x))", rows_of({"x": X}))
    assert terms.matrix(pd.DataFrame({"x": [3.0]}), 0).item() == pytest.approx((3 - X.mean()) ** 2)


@pytest.mark.parametrize("term", ["I(x @ x)", "I(1 in x)"])
def test_an_operator_across_rows_is_refused(term):
    with pytest.raises(SettingError, match="one row's variables"):
        parse(term)


def test_a_spline_is_flat_beyond_its_training_range_unless_told_otherwise():
    ends, beyond = pd.DataFrame({"x": [1.0, 25.0]}), pd.DataFrame({"x": [-4.0, 90.0]})
    flat = terms_for("bs(x, df=5)", rows_of({"x": X}))
    assert np.array_equal(flat.matrix(beyond, 0), flat.matrix(ends, 0))
    line = terms_for("bs(x, degree=1, extrapolation='extend')", rows_of({"x": X}))
    assert line.matrix(beyond, 0)[:, 1] == pytest.approx((beyond.x - 1) / 24)


@pytest.mark.parametrize(
    "written",
    ["売上１", "`売上１`", "ｶﾞｸ", "`ｶﾞｸ`", "`１月　額（円）`", "身長・体重", "`class`", "`it's`"],
)
def test_any_name_works_inside_and_outside_a_transform(written):
    name = written.strip("`")
    formula = f"結果２ ~ {written} + log({written}):ｸｰﾎﾟﾝ"
    assert (parse(formula).response, parse(formula).variables) == ("結果２", {name, "ｸｰﾎﾟﾝ"})
    rows = rows_of({name: X}, "ｸｰﾎﾟﾝ")
    found = terms_for(formula, rows).matrix(rows.covariates, 1)
    np.testing.assert_allclose(found, np.column_stack([np.ones(41), X, np.log(X)]))


def test_names_that_differ_only_in_width_stay_apart():
    rows = rows_of({"x1": X, "x１": 2 * X})
    assert terms_for("0 + I(x１ - x1)", rows).matrix(rows.covariates, 0)[:, 0] == pytest.approx(X)


def test_an_error_gives_the_name_as_it_was_written():
    with pytest.raises(Exception, match=r"factor `bs\(売上１, df=1"):
        terms_for("bs(売上１, df=1)", rows_of({"売上１": X}))
