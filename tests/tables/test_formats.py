"""One table, saved in many ways, must read the same."""

import csv
import datetime
import gzip
import io
import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import duckdb
import numpy as np
import openpyxl
import pandas as pd
import pytest
import zstandard

from bakeoff import limits
from bakeoff.errors import BakeoffError
from bakeoff.tables.columns import blank_gaps, learn
from bakeoff.tables.formats import read_table
from bakeoff.tables.notation import Notation
from bakeoff.tables.table import Request

NAN = float("nan")
FRAME = pd.DataFrame(
    {
        "顧客ID": ["007", "010", "123"],
        "金額": [0.1 + 0.2, NAN, -1234.5],
        "地域": ["東京", "NA", 'a, "b"'],
        "joined": [datetime.date(1970, 1, 2), datetime.date(1970, 2, 1), None],
        "member": [True, False, True],
    }
)


def read(path, **notation):
    notation = Notation(**notation)
    table = read_table(path, Request(tuple(FRAME)), notation)
    values = {name: learn(table, name, notation)[1] for name in FRAME.columns[1:]}
    return table.cells["顧客ID"].tolist(), values


def as_parquet(path):
    with duckdb.connect() as db:
        db.from_df(FRAME.astype({"顧客ID": object, "地域": object})).write_parquet(str(path))


def as_folder(path):
    path.mkdir()
    for name, rows in (("part-0.parquet", FRAME[:2]), ("part-1", FRAME[2:])):
        duckdb.from_df(rows).write_parquet(str(path / name))
    for name in ("_SUCCESS", ".part-1.crc"):
        (path / name).write_text("no rows")


def as_json_lines(path):
    rows = FRAME.astype(object).where(FRAME.notna(), None).to_dict("records")
    lines = "".join(json.dumps(row, default=str) + "\n" for row in rows).encode()
    path.write_bytes(gzip.compress(lines) if path.suffix == ".gz" else lines)


def as_stata(path):
    dated = FRAME.assign(joined=pd.to_datetime(FRAME["joined"]))
    dated.to_stata(path, version=118, convert_dates={"joined": "td"})


def as_workbook(path):
    with pd.ExcelWriter(path) as book:
        pd.DataFrame({"about": ["an export"]}).to_excel(book, sheet_name="cover")
        FRAME.to_excel(book, sheet_name="data", index=False, startrow=2, startcol=1)


def as_csv(**options):
    return lambda path: FRAME.to_csv(path, index=False, **options)


@pytest.mark.parametrize(
    ("name", "save", "notation"),
    [
        *((f"t.csv{end}", as_csv(), {}) for end in ("", ".gz", ".bz2", ".xz", ".zst", ".zip")),
        ("t.tsv", as_csv(sep="\t"), {}),
        ("t.CSV", as_csv(encoding="utf-8-sig", lineterminator="\r\n", quoting=csv.QUOTE_ALL), {}),
        ("t.csv", as_csv(encoding="cp932"), {"encoding": "cp932"}),
        ("t.txt", as_csv(encoding="utf-16", sep="\t"), {"encoding": "utf-16"}),
        ("t.csv", as_csv(sep=";", decimal=","), {}),
        ("t [1].parquet", as_parquet, {}),
        ("t.parquet", as_parquet, {"decimal": ",", "date_format": "%d/%m/%Y"}),
        ("t [1]", as_folder, {}),
        ("t [1].jsonl", as_json_lines, {}),
        ("t.ndjson.gz", as_json_lines, {"decimal": ","}),
        ("t.dta", as_stata, {}),
        ("t.dta.gz", as_stata, {"decimal": ","}),
        ("t.xlsx", as_workbook, {}),
        ("t.xlsx", as_workbook, {"decimal": ",", "sheet": "data"}),
    ],
)
def test_every_format_gives_the_same_values(tmp_path, name, save, notation):
    save(tmp_path / name)
    ids, values = read(tmp_path / name, **notation)
    assert ids == ["007", "010", "123"]
    digits = 1e-15 if name.endswith("xlsx") else 0  # A workbook stores 16 digits.
    np.testing.assert_allclose(values["金額"], FRAME["金額"], rtol=digits)
    assert list(values["地域"]) == list(FRAME["地域"])
    np.testing.assert_array_equal(values["joined"], [1, 31, NAN])
    np.testing.assert_array_equal(values["member"], [1, 0, 1])


def test_titles_blank_lines_and_totals_are_not_rows(tmp_path):
    path = tmp_path / "t.csv"
    path.write_text('Export, March\n\n X ,y,\n1,"a\nb",\n,,\n2,c,\nTotal,3,\n')
    table = read_table(path, Request(("x", "y")), Notation())
    assert table.cells["x"].tolist() == ["1", "2"]
    assert table.lines.tolist() == [4, 7]
    assert table.notes == ("t.csv, line 8 is a row of totals, and is left out.",)


def zipped(*others, flags=0, method=0):
    """A zip whose index may claim a password (flags=1) or Deflate64 (method=9)."""
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        for name in ("t.csv", *others):
            archive.writestr(zipfile.ZipInfo(name), "x,y\n1,2\n3,4\n")
        archive.filelist[0].flag_bits, archive.filelist[0].compress_type = flags, method
    return packed.getvalue()


def cells_of(path, name="y", **notation):
    return read_table(path, Request(("x", name)), Notation(**notation)).cells[name].tolist()


READABLE = {
    "long cell.csv": b"x,y,note\n1,2," + b"a" * 200_000 + b"\n3,4,\n",
    "comma in a name.csv": b"x;net, EUR;y\n1;0,5;2\n3;0,5;4\n",
    "separator in a name.csv": b'"a,b,c,d";x;y\n0;1;2\n0;3;4\n',
    "two line ends.csv": b"x,y\r\n1,2\n3,4\r",
    "lines in a cell.tsv": b'x\ty\tz\n1\t2\t"a\n\tb"\n3\t4\tc\n',
    "two frames.zst": zstandard.compress(b"x,y\n1,2\n") + zstandard.compress(b"3,4\n"),
    "from a Mac.zip": zipped(".DS_Store", "__MACOSX/", "__MACOSX/._t.csv"),
}


@pytest.mark.parametrize("name", READABLE)
def test_an_awkward_but_sound_file_is_read(tmp_path, name):
    (tmp_path / name).write_bytes(READABLE[name])
    assert cells_of(tmp_path / name) == ["2", "4"]


def workbook(*cells):
    book = openpyxl.Workbook()
    for row in [("x", "y"), *enumerate(cells)]:
        book.active.append(row)
    return book


@pytest.mark.parametrize(
    ("cells", "message", "notation", "expected"),
    [
        ([1, "#N/A", "#DIV/0!"], "row 4, .* error", {"missing": ["#DIV/0!"]}, [1, NAN, NAN]),
        ([1.234, "2,5"], "row 3, .*`decimal", {"decimal": ","}, [1.234, 2.5]),
        ([1.234, "2,500"], "could have a decimal", {"decimal": "."}, [1.234, 2500]),
    ],
)
def test_a_workbook_s_doubtful_cell_is_refused_until_settled(
    tmp_path, cells, message, notation, expected
):
    def values(notation):
        table = read_table(tmp_path / "t.xlsx", Request(("x", "y")), notation)
        blank_gaps(table, ["y"], notation)
        return learn(table, "y", notation)[1]

    workbook(*cells).save(tmp_path / "t.xlsx")
    with pytest.raises(BakeoffError, match=message):
        values(Notation())
    np.testing.assert_array_equal(values(Notation(**notation)), expected)


def test_a_workbook_says_which_cells_are_errors(tmp_path):
    book = workbook("#SALE!", "east", "#NEWER!")
    book.active["B4"].data_type = "e"
    book.save(tmp_path / "t.xlsx")
    table = read_table(tmp_path / "t.xlsx", Request(("y",)), Notation())
    with pytest.raises(BakeoffError, match="row 4, column 'y': '#NEWER!' is a spreadsheet's error"):
        learn(table, "y", Notation())


def test_a_workbook_s_text_may_have_thousands_points(tmp_path):
    workbook("1.234", "2,5").save(tmp_path / "t.xlsx")
    table = read_table(tmp_path / "t.xlsx", Request(("y",)), Notation())
    assert learn(table, "y", Notation())[1].tolist() == [1234, 2.5]


def test_a_merged_cell_belongs_to_each_of_its_rows(tmp_path):
    book = workbook("east", None, "west", None)
    book.active.merge_cells("B2:B3")
    book.active.append([9, "north"])
    book.active.merge_cells("A6:A7")
    book.save(tmp_path / "t.xlsx")
    assert cells_of(tmp_path / "t.xlsx") == ["east", "east", "west", "", "north"]


def test_a_hidden_copy_of_the_sheet_is_read_only_by_name(tmp_path):
    book = workbook("old")
    book.copy_worksheet(book.active)["B2"] = "new"
    book["Sheet"].sheet_state, book.active = "hidden", 1
    book.save(tmp_path / "t.xlsx")
    assert cells_of(tmp_path / "t.xlsx") == ["new"]
    assert cells_of(tmp_path / "t.xlsx", sheet="Sheet") == ["old"]


def test_a_workbook_is_read_by_its_contents(tmp_path):
    workbook(2).save(tmp_path / "t.xls")
    rows = "".join(
        "<table:table-row>"
        + "".join(f'<table:table-cell office:string-value="{c}"/>' for c in row)
        + "</table:table-row>"
        for row in ("xy", "12")
    )
    with zipfile.ZipFile(tmp_path / "t.ods", "w") as ods:
        ods.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        ods.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        ods.writestr("content.xml", f'<table:table table:name="s">{rows}</table:table>')
    assert cells_of(tmp_path / "t.xls") == cells_of(tmp_path / "t.ods") == ["2"]


def test_parquet_keeps_names_that_differ_in_case_and_text_stored_as_bytes(tmp_path):
    path = tmp_path / "t.parquet"
    columns = "1 AS x, 2 AS arm, 3 AS QQQ, encode('東京') AS city, 'a' || chr(9) AS padded"
    duckdb.sql(f"SELECT {columns}").write_parquet(str(path))
    path.write_bytes(path.read_bytes().replace(b"QQQ", b"ARM"))  # DuckDB won't write both.
    found = [cells_of(path, name)[0] for name in ("arm", "ARM", "city", "padded")]
    assert found == ["2", "3", "東京", "a"]


@pytest.mark.parametrize("categorical", [False, True])
@pytest.mark.parametrize(
    ("sql_type", "texts"),
    [
        ("DOUBLE", ["0.30000000000000004", "", "2", "1e+20", "nan"]),
        ("DOUBLE", ["1", "-inf"]),
        ("DOUBLE", ["", ""]),
        ("BIGINT", ["9007199254740993", "9007199254740992", ""]),
        ("TINYINT", ["-1", "0"]),
        ("FLOAT", ["0.1", "2"]),
    ],
)
def test_stored_numbers_read_as_their_text_does(tmp_path, sql_type, texts, categorical):
    def outcome(name):
        table = read_table(tmp_path / name, Request(("x", "y")), Notation())
        try:
            column, values = learn(table, "y", Notation(), categorical)
        except BakeoffError as error:
            return str(error).partition("column")[2]
        return column, str(values.tolist()), table.cells["y"].tolist()

    frame = pd.DataFrame({"x": 1, "y": texts})
    frame.to_csv(tmp_path / "t.csv", index=False)
    typed = duckdb.from_df(frame).project(f"x, nullif(y, '')::{sql_type} AS y")
    typed.write_parquet(str(tmp_path / "t.parquet"))
    assert outcome("t.parquet") == outcome("t.csv")


def test_only_a_parquet_folder_s_own_partitions_are_columns(tmp_path):
    path = tmp_path / "x=9" / "shop=above" / "t"
    path.parent.mkdir(parents=True)
    rows = "FROM (VALUES (1, '007'), (2, NULL), (3, '東/京 a+b')) AS t(x, shop)"
    duckdb.sql(rows).write_parquet(str(path), partition_by=["shop"])
    cells = read_table(path, Request(("x",), None), Notation()).cells
    assert list(cells) == ["x", "shop"]
    found = dict(zip(cells["x"], cells["shop"], strict=True))
    assert found == {"1": "007", "2": "", "3": "東/京 a+b"}
    duckdb.sql("SELECT 4 AS x, 0 AS file_index").write_parquet(f"{path}/shop=007/more.parquet")
    with pytest.raises(BakeoffError, match="rename the column file_index"):
        cells_of(path, "shop")


def test_a_later_part_s_fractions_are_not_rounded_to_the_first_s_type(tmp_path):
    duckdb.sql("SELECT 1 AS x, 2 AS y").write_parquet(f"{tmp_path}/a.parquet")
    duckdb.sql("SELECT 2.5::DOUBLE AS y, 1 AS x").write_parquet(f"{tmp_path}/b.parquet")
    assert cells_of(tmp_path) == ["2", "2.5"]


@pytest.mark.parametrize(
    ("inside", "message"),
    [("_SUCCESS", "no Parquet files"), ("t.csv", "t.csv.* Name one file"), ("_delta_log", "Delta")],
)
def test_a_folder_of_other_things_is_refused(tmp_path, inside, message):
    (tmp_path / inside).write_text("x,y\n1,2\n" * 9)
    with pytest.raises(BakeoffError, match=message):
        cells_of(tmp_path)


def test_json_lines_keep_their_text_their_digits_and_a_late_key(tmp_path):
    last = '{"y": "01-02-2024", "x": 12345678901234567890123}'
    (tmp_path / "t.jsonl").write_text('{"x": 1.0}\n' * 30_000 + last)
    cells = read_table(tmp_path / "t.jsonl", Request(("x", "y")), Notation()).cells
    assert cells["x"][-2:].tolist() == ["1", "12345678901234567890123"]
    assert cells["y"][-2:].tolist() == ["", "01-02-2024"]


def test_stata_gives_a_value_s_label_if_it_has_one(tmp_path):
    frame = pd.DataFrame({"x": np.float32([0.1, 2, 3]), "y": [40, 99, NAN]})
    frame.to_stata(tmp_path / "t.dta", value_labels={"y": {99: "refused"}})
    assert cells_of(tmp_path / "t.dta") == ["40", "refused", ""]
    cells = read_table(tmp_path / "t.dta", Request(("x",)), Notation()).cells
    assert cells["x"].tolist() == ["0.1", "2", "3"]


def test_a_sas_data_set_is_read():
    # Three made-up rows, written by ReadStat.
    path = Path(__file__).with_name("three_rows.sas7bdat.gz")
    cells = read_table(path, Request(("x", "y")), Notation()).cells
    assert cells["x"].tolist() == ["0", "-1.25", ""]
    assert cells["y"].tolist() == ["007", "", "東京"]


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("t.SAV", "an SPSS file.* Save As"),
        ("t.xpt", "a SAS transport file.* PROC EXPORT"),
        ("t.RData", "an R file.* write.csv"),
        ("t.pkl.gz", "a pickle.* to_csv"),
        ("t.feather", "a Feather.* CSV or Parquet"),
        ("t.json", "plain JSON.* named .jsonl"),
        ("t.csv.tar.gz", "an archive.* Unpack"),
    ],
)
def test_another_format_is_refused_by_name(tmp_path, name, message):
    (tmp_path / name).write_bytes(b"\0")
    with pytest.raises(BakeoffError, match=f"{name} is {message}"):
        cells_of(tmp_path / name)


def test_reading_leaves_the_csv_module_s_limit_alone(tmp_path):
    (tmp_path / "t.csv").write_bytes(READABLE["long cell.csv"])
    before = csv.field_size_limit()
    cells_of(tmp_path / "t.csv")
    with pytest.raises(BakeoffError):
        cells_of(tmp_path / "t.csv", "absent")
    assert csv.field_size_limit() == before < 200_000


def test_parquet_times_do_not_depend_on_the_machine_s_zone(tmp_path):
    duckdb.sql("SELECT TIMESTAMPTZ '1880-01-01 00:00:00Z' AS y").write_parquet(f"{tmp_path}/t.pq")
    program = (
        "from bakeoff.tables.formats import *\n"
        "print(*read_table(Path('t.pq'), Request(('y',)), Notation()).cells['y'])"
    )
    zone = os.environ | {"TZ": "Asia/Tokyo"}
    said = subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path, env=zone)
    assert said.strip() == b"1880-01-01 00:00:00+00"


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("t.csv", b"", "is empty"),
        ("t.csv", b"x,y\n", "no rows"),
        ("t.csv", b"x,y\n1,2\n3\n", "line 3: 1 cells, but the header has 2"),
        ("t.csv", b"x,y\n1,2\n3,1,234\n", "line 3: 3 cells"),
        ("t.csv", b'x,y\n1,"2\n3,4\n', "line 2: a quoted cell"),
        ("t.csv", b"x,y,y\n1,2,3\n", "two columns named 'y'"),
        ("t.csv", b"x,yy\n1,2\n", "unknown column 'y'. Did you mean 'yy'"),
        ("t.csv", "x,y\n1,東京\n".encode("cp932"), "not utf-8 text.*cp932"),
        ("t.csv", "x,y\n".encode("utf-16-le"), "utf-16"),
        ("t.csv", b"x,y\n" + b"1,a\n" * 60 + b"2,a\0\n", "line 62: NUL"),
        ("t.tsv", b'x\ty\n1\t"\n2\tb\n3\t12"\n', "line 2: .* rows down to line 4"),
        ("t.zst", zstandard.compress(b"x,y\n" + b"1,2\n" * 40_000)[:-1], "ended before"),
        ("t.zip", zipped(flags=1), "encrypted.* Unzip it"),
        ("t.zip", zipped(method=9), "not supported.* Unzip it"),
        *(
            (f"t.{end}", b"x,y\n1,2\n" * 9, "can't read")
            for end in ("gz", "zip", "xlsx", "pq", "zst", "jsonl", "dta", "sas7bdat")
        ),
    ],
)
def test_a_damaged_file_is_refused(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(BakeoffError, match=message):
        read_table(tmp_path / name, Request(("x", "y")), Notation())


def test_two_tables_in_one_file_need_a_choice(tmp_path):
    book = openpyxl.Workbook()
    for name in ("May", "June"):
        book.create_sheet(name).append(["x", "y"])
    book.save(tmp_path / "t.xlsx")
    with pytest.raises(BakeoffError, match=r"May, June .*`sheet`"):
        read_table(tmp_path / "t.xlsx", Request(("x",)), Notation())
    with zipfile.ZipFile(tmp_path / "t.zip", "w") as archive:
        archive.writestr("a.csv", "x\n1\n")
        archive.writestr("b.csv", "x\n1\n")
    with pytest.raises(BakeoffError, match="holds 2 files"):
        read_table(tmp_path / "t.zip", Request(("x",)), Notation())


def test_a_file_past_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_ROWS", 2)
    (tmp_path / "t.csv").write_text("x\n1\n2\n3\n")
    with pytest.raises(BakeoffError, match="limit of 2 rows"):
        read_table(tmp_path / "t.csv", Request(("x",)), Notation())
