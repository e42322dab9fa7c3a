import codecs
import csv
import io

import numpy as np
import pandas as pd
import pytest

from bakeoff.summary.csv import csv_bytes, read_csv, read_records


def test_text_is_guarded_and_numbers_are_not():
    frame = pd.DataFrame({"=a": ["=1+1", "-x", " @b", "+1", "fine"], "b": [-1.5, -2, 0, 1, 1e-9]})
    header, *rows = csv.reader(io.StringIO(csv_bytes(frame).decode()))
    assert header == ["'=a", "b"]
    assert [row[0] for row in rows] == ["'=1+1", "'-x", "' @b", "'+1", "fine"]
    assert [row[1] for row in rows] == ["-1.5", "-2.0", "0.0", "1.0", "1e-09"]


@pytest.mark.parametrize("seed", range(10))
def test_any_table_reads_back_as_it_was(seed, tmp_path):
    rng = np.random.default_rng(seed)
    pieces = ["=", "'", '"', ",", "\n", "\r", " ", "-", "0", "7", "NA", "True", "日本", "\\1"]
    words = ["".join(rng.choice(pieces, rng.integers(1, 5))) for _ in range(40)]
    numbers = rng.normal(size=40) * 10.0 ** rng.integers(-200, 200, 40)
    numbers[:3] = np.nan, np.inf, -np.inf
    frame = pd.DataFrame(
        {words[0]: words, "digits": "007", "gaps": [None, *words[1:]], "x": numbers, "n": range(40)}
    )
    (tmp_path / "t.csv").write_bytes(csv_bytes(frame))
    pd.testing.assert_frame_equal(read_csv(tmp_path / "t.csv"), frame, check_exact=True)
    assert [row[words[0]] for row in read_records(tmp_path / "t.csv")] == words


def test_text_is_quoted_and_is_read_back_past_a_byte_order_mark(tmp_path):
    frame = pd.DataFrame({"id": ["007", "", None], "x": [0.5, np.nan, 2], "ok": True})
    assert csv_bytes(frame) == b'id,x,ok\n"007",0.5,True\n,,True\n,2.0,True\n'
    path = tmp_path / "t.csv"
    path.write_bytes(csv_bytes(pd.DataFrame({"id": ["東京"]})))
    assert read_records(path) == [{"id": "東京"}]
    path.write_bytes(codecs.BOM_UTF8 + path.read_bytes())
    assert read_csv(path).to_dict("records") == [{"id": "東京"}]


def test_a_table_without_rows_keeps_its_columns(tmp_path):
    (tmp_path / "t.csv").write_bytes(csv_bytes(pd.DataFrame(columns=["a", "b"])))
    assert list(read_csv(tmp_path / "t.csv").columns) == ["a", "b"]
