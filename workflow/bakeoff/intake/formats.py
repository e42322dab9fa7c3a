"""Which reader a file gets."""

from pathlib import Path

from bakeoff.intake.delimited import read_delimited
from bakeoff.intake.notation import Notation
from bakeoff.intake.parquet import read_parquet
from bakeoff.intake.table import Request, Table
from bakeoff.intake.workbook import read_workbook

_READERS = {
    **dict.fromkeys((".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"), read_workbook),
    **dict.fromkeys((".parquet", ".pq"), read_parquet),
}


def read_table(path: Path, request: Request, notation: Notation) -> Table:
    return _READERS.get(path.suffix.lower(), read_delimited)(path, request, notation)
