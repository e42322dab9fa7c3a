"""A table as it was written: cells of text, and the line that each row came from."""

import unicodedata
from collections import UserDict, defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import batched, chain, islice
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bakeoff import limits
from bakeoff.core.rows import Floats, Mask
from bakeoff.errors import BakeoffError, unknown

type Cells = NDArray[Any]
type Line = tuple[int, list[str]]
"""A line number and the cells on it."""

TEXT = np.dtypes.StringDType()
HEADER_SEARCH = 50
"""The header is looked for in this many lines, so that a title may stand above it."""
_CHUNK = 2_000
_TOTALS = ("total", "totals", "total:", "grand total", "sum", "合計", "総計")
_FORMULA_ERRORS = frozenset(
    (
        *("#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!", "#SPILL!", "#CALC!"),
        *("#BLOCKED!", "#BUSY!", "#CONNECT!", "#EXTERNAL!", "#FIELD!", "#GETTING_DATA"),
        *("#PYTHON!", "#TIMEOUT!", "#UNKNOWN!", "#ERROR!"),
    )
)


class CellsByName(UserDict[str, Cells]):
    """Columns of text. One given as typed values becomes text when it is looked up."""

    def __getitem__(self, name: str) -> Cells:
        if self.data[name].dtype != TEXT:
            self.data[name] = as_text(self.data[name])
        return self.data[name]

    def stored(self, name: str, kinds: str) -> Cells | None:
        """The column, if it is still held as one of these kinds of NumPy's."""
        return self.data[name] if self.data[name].dtype.kind in kinds else None

    def stored_numbers(self, name: str) -> Floats | None:
        """With NaN for the gaps."""
        if (stored := self.stored(name, "iuf")) is None:
            return None
        values: Floats = np.ma.filled(stored.astype(np.float64), np.nan)
        values[np.isnan(values)] = np.nan  # NaNs differ in their bits, and rows are hashed by bits.
        return values


def as_text(values: Cells, decimal: str = ".") -> Cells:
    """As a text file would hold them. A gap is empty: what is masked or, without a mask, NaN."""
    gaps = np.ma.getmaskarray(values) if np.ma.isMaskedArray(values) else pd.isna(values)
    values = np.ma.getdata(values)
    if values.dtype.kind == "f":
        texts = np.array([number_text(number, decimal) for number in values.tolist()], TEXT)
    else:
        texts = np.strings.strip(values.astype(TEXT))
    texts[gaps] = ""
    return texts


@dataclass(frozen=True)
class Table:
    source: str
    cells: CellsByName
    """The columns that were asked for, without surrounding spaces."""
    lines: NDArray[np.int64]
    unit: str = "line"
    european: bool = False
    """Semicolons separate the cells, so a point in 1.234 may be a thousands mark."""
    stored_fractions: frozenset[str] = frozenset()
    """Cells such as 1.234 that were stored as numbers, so that their point is no thousands mark."""
    errors: frozenset[str] = _FORMULA_ERRORS
    """What a failed formula leaves in a cell. Only a workbook marks its own."""
    notes: tuple[str, ...] = ()
    styles: dict[str, list[str]] = field(default_factory=dict)
    """The decimal marks or date patterns that have fitted a column so far, in any batch."""

    def __len__(self) -> int:
        return len(self.lines)

    def place(self, row: int) -> str:
        return f"{self.source}, {self.unit} {self.lines[row]}"

    def refusal(self, column: str, bad: Mask, problem: str) -> BakeoffError:
        """An error that points at the first bad cell of a column."""
        row, others = int(np.argmax(bad)), int(np.count_nonzero(bad)) - 1
        more = f" (and {others:,} more)" if others else ""
        cell = shortened(self.cells[column][row])
        return BakeoffError(f"{self.place(row)}, column '{column}': '{cell}'{more} {problem}")

    def values(self, column: str) -> tuple[list[str], NDArray[np.intp]]:
        """A column's distinct cells, and each row's position among them. Refuses failed formulas.

        They are sorted, so that nothing learnt from the first few depends on the order of the rows.
        """
        cells: list[str] = self.cells[column].tolist()
        texts = sorted(set(cells))
        position = {text: at for at, text in enumerate(texts)}
        codes = np.fromiter(map(position.get, cells), np.intp, len(cells))
        if not self.errors.isdisjoint(texts):
            raise self.refusal(
                column,
                np.array([text in self.errors for text in texts])[codes],
                "is a spreadsheet's error. Correct the formula or, if it marks a gap, "
                "list it in quotes under `missing`.",
            )
        return texts, codes

    def take(self, keep: Mask) -> Table:
        if keep.all():
            return self
        cells = CellsByName({name: column[keep] for name, column in self.cells.data.items()})
        return replace(self, cells=cells, lines=self.lines[keep])


@dataclass(frozen=True)
class Request:
    """The columns to read."""

    required: tuple[str, ...]
    optional: tuple[str, ...] | None = ()
    """None asks for every other column."""
    skip_namesakes: bool = False
    """Optional columns that share a name are passed over, not refused."""
    batch: int | None = None
    """About how many rows to hold at once, if not all."""

    def rank(self, cells: list[str]) -> tuple[int, int]:
        """The header is the first line with the most wanted names, and then the most cells."""
        matches = set(map(folded, self.required)) & set(map(folded, cells))
        return len(matches), sum(bool(cell.strip()) for cell in cells)

    def best_rank(self, lines: Iterable[list[str]]) -> tuple[int, int]:
        return max(map(self.rank, lines), default=(0, 0))

    def positions(self, source: str, header: Sequence[str]) -> dict[str, int]:
        """Where each requested column is. An exact name beats one that differs in case."""
        if len(header) > limits.MAX_COLUMNS:
            raise BakeoffError(
                f"{source} has {len(header):,} columns; the limit is {limits.MAX_COLUMNS:,}."
            )
        names = [name for name in header if name]
        exact = defaultdict(list)
        for at, name in enumerate(header):
            exact[name].append(at)
        found: dict[str, int] = {}
        for name in (*self.required, *(names if self.optional is None else self.optional)):
            places = exact[tidy(name)] or [
                at for at, own in enumerate(header) if folded(own) == folded(name)
            ]
            if len(places) > 1:
                if self.skip_namesakes and name not in self.required:
                    continue
                raise BakeoffError(f"{source} has two columns named '{name}'. Rename one.")
            if not places and name in self.required:
                raise MissingColumn(f"{source}: {unknown('column', name, names)}", name)
            if not places or name in found:
                continue
            if places[0] not in found.values():
                found[name] = places[0]
            elif name in self.required:
                raise MissingColumn(
                    f"{source}: '{name}' is the column '{header[places[0]]}', "
                    "which already has another role.",
                    name,
                )
        return found


class MissingColumn(BakeoffError):
    def __init__(self, message: str, column: str) -> None:
        super().__init__(message)
        self.column = column


def tidy(text: str) -> str:
    """Normalise spaces and Unicode, so that texts that look the same are equal."""
    return unicodedata.normalize("NFC", " ".join(text.replace("\ufeff", "").split()))


def folded(text: str) -> str:
    """Like `tidy`, but also ignoring case and the width of letters."""
    return unicodedata.normalize("NFKC", tidy(text)).casefold()


def number_text(number: float, decimal: str = ".") -> str:
    """A stored number as a text file would hold it: with all its digits, and 2 for 2.0."""
    return str(number).removesuffix(".0").replace(".", decimal)


def shortened(text: str) -> str:
    return text if len(text) <= 60 else text[:57] + "..."


def check_size(source: str, n_rows: int, n_columns: int) -> None:
    if n_rows > limits.MAX_ROWS or n_rows * n_columns > limits.MAX_VALUES:
        raise BakeoffError(
            f"{source} is past the limit of {limits.MAX_ROWS:,} rows or "
            f"{limits.MAX_VALUES:,} values. Use a random sample of its rows."
        )


def collect(
    source: str, records: Iterator[Line], request: Request, unit: str = "line"
) -> Iterator[Table]:
    """The table below the header, in batches. Empty rows are skipped, and ragged ones refused."""
    filled = (record for record in records if any(map(str.strip, record[1])))
    top = list(islice(filled, HEADER_SEARCH))
    if not top:
        raise BakeoffError(f"{source} is empty. It needs a header and a row for each unit.")
    start = max(range(len(top)), key=lambda at: request.rank(top[at][1]))
    header = [tidy(cell) for cell in top[start][1]]
    positions = request.positions(source, header)
    named = max(at for at, name in enumerate(header, 1) if name)

    pieces: dict[str, list[Cells]] = defaultdict(list)
    lines: list[int] = []
    ending: deque[Line] = deque(maxlen=_CHUNK)
    styles: dict[str, list[str]] = {}

    def batch() -> Table:
        cells = CellsByName({name: np.concatenate(pieces.pop(name)) for name in positions})
        return Table(source, cells, np.array(lines), unit, styles=styles)

    for chunk in batched(chain(top[start + 1 :], filled), _CHUNK, strict=False):
        if request.batch and len(lines) >= request.batch and len(chunk) == _CHUNK:
            yield batch()
            lines.clear()
        ending += chunk
        for line, cells in chunk:
            if len(cells) < named or any(map(str.strip, cells[len(header) :])):
                raise BakeoffError(
                    f"{source}, {unit} {line}: {len(cells)} cells, but the header has {named}. "
                    "Complete or delete the line, and quote any cell that holds the separator."
                )
            lines.append(line)
        check_size(source, len(lines), len(positions))
        columns = list(zip(*(cells for _, cells in chunk), strict=False))
        for name, at in positions.items():
            pieces[name].append(np.array(list(map(str.strip, columns[at])), TEXT))
    if not lines:
        raise BakeoffError(f"{source} has a header but no rows.")
    yield _without_totals(batch(), [cells for _, cells in ending])


def _without_totals(table: Table, last_rows: list[list[str]]) -> Table:
    *earlier, label = (folded(next(filter(str.strip, cells))) for cells in last_rows)
    if label not in _TOTALS or label in earlier or not earlier:
        return table
    note = f"{table.place(-1)} is a row of totals, and is left out."
    return replace(table.take(table.lines < table.lines[-1]), notes=(note,))
