"""Tables as CSV files in which text stays text, and back again."""

import csv
import io
import re
from pathlib import Path

lazy import pandas as pd

# A spreadsheet runs a cell that starts with one of = + - @ or a tab. A leading apostrophe stops
# it. Text that starts with an apostrophe gets another, so that the guard can be removed.
NEEDS_GUARD = re.compile(r"\s*[=+\-@]|['\t\r\n]")
_QUOTED = re.compile(r"\"'?([^\"]*(?:\"\"[^\"]*)*)\"")


class _Gap(float):
    """An empty cell. The csv module would write None as "", which is text."""

    def __str__(self) -> str:
        return ""


def _cell(value: object) -> object:
    if isinstance(value, int | float):
        return value
    text = str(value)
    return f"'{text}" if NEEDS_GUARD.match(text) else text or _Gap()


def _cells(column: pd.Series[float]) -> list[object]:
    values: list[object] = list(column.tolist())
    for at in column.isna().to_numpy().nonzero()[0].tolist():
        values[at] = _Gap()
    return values if column.dtype.kind in "fiub" else list(map(_cell, values))


def csv_bytes(frame: pd.DataFrame) -> bytes:
    """UTF-8, with text in quotes and numbers bare, at full precision."""
    out = io.StringIO()
    csv.writer(out, lineterminator="\n").writerow(map(_cell, frame.columns))
    rows = zip(*(_cells(column) for _, column in frame.items()), strict=True)
    csv.writer(out, lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC).writerows(rows)
    return out.getvalue().encode()


def read_csv(file: Path | str | bytes) -> pd.DataFrame:
    """The table that `csv_bytes` wrote. An empty cell is missing; `NA` and `007` stay text."""
    text = (file if isinstance(file, bytes) else Path(file).read_bytes()).decode("utf-8-sig")
    if not text.strip():
        return pd.DataFrame()
    lines = io.StringIO(text, newline="")
    names = [name.removeprefix("'") for name in next(csv.reader(lines))]
    # pandas forgets which cells were quoted, so mark them all with the guard.
    marked = _QUOTED.sub('"\'\\1"', lines.read())
    frame = pd.read_csv(
        io.StringIO(marked),
        names=names,
        keep_default_na=False,
        na_values=[""],
        skip_blank_lines=False,
        low_memory=False,
    )
    for name in (name for name in names if frame[name].dtype == "str"):
        frame[name] = frame[name].str.removeprefix("'")
    return frame


def read_records(path: Path) -> list[dict[str, str]]:
    """The same table as text, without the cost of importing pandas."""
    with path.open(encoding="utf-8", newline="") as file:
        header, *rows = ([cell.removeprefix("'") for cell in row] for row in csv.reader(file))
    return [dict(zip(header, row, strict=True)) for row in rows]
