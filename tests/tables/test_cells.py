"""Cells as people write them: numbers, dates and labels."""

import csv

import numpy as np
import pytest

from bakeoff.errors import BakeoffError
from bakeoff.tables.columns import MAX_CATEGORIES, blank_gaps, learn
from bakeoff.tables.formats import read_table
from bakeoff.tables.notation import Notation
from bakeoff.tables.numbers import plain_numbers, written_numbers
from bakeoff.tables.table import TEXT, Request


@pytest.fixture
def column(tmp_path):
    def learnt(cells, separator=",", **settings):
        path, notation = tmp_path / "t.csv", Notation(**settings)
        with path.open("w", encoding="utf-8", newline="") as out:
            csv.writer(out, delimiter=separator).writerows([("n", "v"), *enumerate(cells)])
        table = read_table(path, Request(("n", "v")), notation)
        blank_gaps(table, ["v"], notation)
        return learn(table, "v", notation)[1]

    return learnt


@pytest.mark.parametrize(
    ("cells", "settings", "expected"),
    [
        (["1,234.5", "12", "1,23,456"], {}, [1234.5, 12, 123456]),
        (["1.234,5", "1 234", "0,5"], {}, [1234.5, 1234, 0.5]),
        (["1,234", "12"], {"decimal": "."}, [1234, 12]),
        (["1,234", "12"], {"decimal": ","}, [1.234, 12]),
        (["1.234", "NA", "null", ""], {}, [1.234, np.nan, np.nan, np.nan]),
        (["$5", "-$2.50", "($3)", "0"], {}, [5, -2.5, -3, 0]),
        (["12.5%", "7%"], {}, [0.125, 0.07]),
        (["１２", "−3", "4-", "▲5", "6円"], {}, [12, -3, -4, -5, 6]),
        (
            ["5", "-999", "-999.0", "refused"],
            {"missing": [-999, "refused"]},
            [5, np.nan, np.nan, np.nan],
        ),
        (["Y", "y"], {}, [1, 1]),
        (["Yes", "no", "TRUE"], {}, [1, 0, 1]),
        (["1970-01-02", "1970-01-02T12:00:00", "1970-01-03T09:00+09:00"], {}, [1, 1.5, 2]),
        (["31/01/1970", "01/02/1970 12:00"], {}, [30, 31.5]),
        (["1/31/1970", "1/2/1970"], {}, [30, 1]),
        (["01/02/1970"], {"date_format": "%d/%m/%Y"}, [31]),
        (["19700201"], {"date_format": "%Y%m%d"}, [31]),
        (["1970年2月1日", ""], {}, [31, np.nan]),
        (["1970/2/1"], {}, [31]),
        (["1 May 1970", "1 Feb 1970"], {}, [120, 31]),
        (["5", "-999.00"], {"missing": [-999]}, [5, np.nan]),
        (["0,5", "-999,0"], {"missing": [-999]}, [0.5, np.nan]),
        (["0", "1", "no"], {"missing": ["no", "00"]}, [0, 1, np.nan]),
        (["false", "true"], {"missing": [0]}, [0, 1]),
        (["5", "#DIV/0!", "#N/A"], {"missing": ["#DIV/0!"]}, [5, np.nan, np.nan]),
        (["1970-01-02 12:00:00 UTC"], {}, [1.5]),
        (["31/01/1970 12:00:00.000"], {}, [30.5]),
        (["1970-01-02 12:00:00.0000000", "9999-12-31"], {}, [1.5, 2932896]),
        (["31/01/70", "31/01/49"], {}, [30, 28885]),
        (["31/01/2065"], {}, [34729]),
        (["123456", "654321"], {"date_format": "%Y%m%d"}, [123456, 654321]),
    ],
)
def test_numbers_and_dates_as_people_write_them(column, cells, settings, expected):
    np.testing.assert_array_equal(column(cells, **settings), expected)


@pytest.mark.parametrize(
    "cells",
    [["00123", "10001"], ["2024_01", "2024_02"], ["yes", "no", "maybe"], ["None", "NA", "EU"]],
)
def test_labels_stay_labels(column, cells):
    assert list(column(cells)) == cells


@pytest.mark.parametrize(
    ("cells", "separator", "message"),
    [
        (["12", "1,234"], ",", r"line 3, column 'v': '1,234' could have .*`decimal"),
        (["12", "1.234"], ";", r"line 3, column 'v': '1.234' could have .*`decimal"),
        (["01/02/2024", "03/04/2024"], ",", r"line 2, .*`date_format"),
        (["1", "2", "12 kg"], ",", r"line 4, column 'v': '12 kg' is not a number"),
        (["1.5", "2.5", "3,5"], ",", r"line 4, .* is not a number"),
        (["$1", "$2", "€3"], ",", r"line 4, .* is not a number"),
        (["1", "2", "inf"], ",", r"line 4, .* is not a finite"),
        (["2024-01-31", "2024-02-30", "2024-03-01"], ",", r"line 3, .* is not a date"),
        (["31/01/2024", "30/01/2024", "today"], ",", r"line 4, .* is not a date"),
        (["2024-01-31", "2024-01-30", "2024"], ",", r"line 4, .* is not a date"),
        (["31/01/70", "31/01/65"], ",", r"line 3, .* two centuries"),
        (["2024-01-31", "2024-01-30", "45322"], ",", r"line 4, .* serial number"),
        (["45322", "45323", "2024-01-30"], ",", r"line 4, .* is a date, .* serial"),
        (["east", "west", "#BUSY!"], ",", r"line 4, .* spreadsheet's error"),
        (["east", "west", "#REF!"], ",", r"line 4, .* spreadsheet's error"),
        (["#DIV/0!", "#DIV/0!", "1"], ",", r"line 2, .* spreadsheet's error"),
        ([*"?" * 3], ",", r"column 'v' is empty"),
        (["unknown"] * 50 + [f"{n}.5" for n in range(20)], ",", r"'unknown' \(and 49 more\)"),
        ([f"person {n}" for n in range(60)], ",", r"a different text in nearly every row"),
    ],
)
def test_a_doubtful_cell_is_refused_by_place(column, cells, separator, message):
    with pytest.raises(BakeoffError, match=message):
        column(cells, separator)


@pytest.mark.parametrize("pattern", ["dd/mm/yyyy", "%Q", "%d/%d/%Y", "%d/%M/%Y"])
def test_a_bad_date_pattern_is_refused(pattern):
    with pytest.raises(ValueError, match="no date pattern"):
        Notation(date_format=pattern)


def test_the_fast_and_the_careful_parser_both_round_trip():
    rng = np.random.default_rng(0)
    values = rng.normal(size=2000) * 10.0 ** rng.integers(-30, 30, 2000)
    texts = [repr(value) for value in values.tolist()]
    np.testing.assert_array_equal(plain_numbers(np.array(texts, TEXT)), values)
    np.testing.assert_array_equal(written_numbers(texts, "."), values)
    commas = [text.replace(".", ",") for text in texts]
    np.testing.assert_array_equal(written_numbers(commas, ","), values)


def test_rare_categories_are_pooled(column):
    values = column(["common"] * 500 + [f"shop {n:03}" for n in range(150)])
    assert len(values.categories) == MAX_CATEGORIES
    assert (values == "(other)").sum() == 150 - (MAX_CATEGORIES - 2)
    assert not values.isna().any()
