"""New rows are read as the training rows were."""

import numpy as np
import pandas as pd
import pytest

from bakeoff.errors import BakeoffError
from bakeoff.tables.columns import learn
from bakeoff.tables.formats import read_table
from bakeoff.tables.new_rows import Schema
from bakeoff.tables.notation import Notation
from bakeoff.tables.table import Request


@pytest.mark.parametrize(
    ("training", "new", "expected"),
    [
        (
            ["New York", "Oslo"],
            ["NEW YORK", "newyork", "Ｏｓｌｏ"],
            ["New York", "New York", "Oslo"],
        ),
        (["1", "20.0"], ["1.0", "1,00", "20", "２０"], ["1", "1", "20.0", "20.0"]),
        (["1", "07"], ["1,000", "10", "7"], [None, None, None]),
        (["mS", "Ms", "kg"], ["mS", "Ms", "ms", "KG"], ["mS", "Ms", None, "kg"]),
        (["1", "1.0"], ["1", "1.0", "1.00"], ["1", "1.0", None]),
        ([f"shop {n:03}" for n in range(150)] * 2, ["SHOP 149"], ["(other)"]),
    ],
)
def test_a_category_matches_its_one_training_spelling(tmp_path, training, new, expected):
    for name, cells in (("old.csv", training), ("new.csv", new)):
        pd.DataFrame({"v": cells}).to_csv(tmp_path / name, index=False)
    table = read_table(tmp_path / "old.csv", Request(("v",)), Notation())
    columns = {"v": learn(table, "v", Notation(), categorical=True)[0]}
    rows = Schema(columns, None, Notation()).read(tmp_path / "new.csv")
    assert rows.covariates["v"].tolist() == [level or np.nan for level in expected]
    assert rows.cautions.tolist() == [
        "" if level else "v has an unseen category" for level in expected
    ]


def test_new_rows_are_read_as_the_training_rows_were(tmp_path):
    (tmp_path / "old.csv").write_text("age,plan\n20,a\n60,7\n30,b\n")
    table = read_table(tmp_path / "old.csv", Request(("age", "plan")), Notation())
    columns = {name: learn(table, name, Notation())[0] for name in table.cells}
    path = tmp_path / "new.csv"
    path.write_text("plan,id,age\n7,01,20\n8,02,61\n7,03,\n")
    new = Schema(columns, "id", Notation()).read(path)
    assert new.ids.tolist() == ["01", "02", "03"]
    assert new.covariates["plan"].cat.codes.tolist() == [0, -1, 0]
    assert new.cautions.tolist() == [
        "",
        "age is outside the training range; plan has an unseen category",
        "age is missing, as it never was in training",
    ]
    path.write_text("plan,id,age\na,1.23457E+15,20\n")
    with pytest.raises(BakeoffError, match=r"line 2, column 'id': .* rounded"):
        Schema(columns, "id", Notation()).read(path)
    path.write_text("plan,id,age\na,01,20\na,01,21\n")
    with pytest.raises(BakeoffError, match=r"line 3, column 'id': '01' is also on line 2"):
        Schema(columns, "id", Notation()).read(path)
