"""Reading a table in the format that its name says."""

from collections.abc import Iterator
from pathlib import Path

from bakeoff.errors import BakeoffError
from bakeoff.tables.compression import inner_suffix
from bakeoff.tables.delimited import read_delimited
from bakeoff.tables.json_lines import read_json_lines
from bakeoff.tables.notation import Notation
from bakeoff.tables.parquet import read_parquet
from bakeoff.tables.statistical import read_statistical
from bakeoff.tables.table import Request, Table
from bakeoff.tables.workbook import read_workbook

_READERS = {
    **dict.fromkeys((".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"), read_workbook),
    **dict.fromkeys((".parquet", ".pq"), read_parquet),
    **dict.fromkeys((".jsonl", ".ndjson"), read_json_lines),
    **dict.fromkeys((".dta", ".sas7bdat"), read_statistical),
}
_EXPORT = "Export the table as CSV or Parquet."
_REFUSED = {
    ".sav .zsav .por": ("an SPSS file", "In SPSS, use Save As and choose CSV or Stata."),
    # pandas reads its zeros as 5.4e-79, and may drop its last rows.
    ".xpt": ("a SAS transport file", "Save it as .sas7bdat, or as CSV with PROC EXPORT."),
    ".rds .rda .rdata": ("an R file", "In R, save the table with write.csv."),
    ".pkl .pickle": ("a pickle", "Loading one can run code. Save the table with to_csv."),
    ".json": ("plain JSON", "Save it as CSV, or with an object on each line and named .jsonl."),
    ".feather .arrow .ipc": ("a Feather or Arrow file", _EXPORT),
    ".orc": ("an ORC file", _EXPORT),
    ".avro": ("an Avro file", _EXPORT),
    ".h5 .hdf5": ("an HDF5 file", _EXPORT),
    ".db .sqlite .sqlite3 .duckdb .mdb .accdb": ("a database", _EXPORT),
    ".numbers": ("a Numbers file", "In Numbers, export it as CSV or Excel."),
    ".tar .tgz .7z .rar": ("an archive", "Unpack it, and name the table inside."),
}


def read_table(path: Path, request: Request, notation: Notation) -> Table:
    (table,) = read_batches(path, request, notation)
    return table


def read_batches(path: Path, request: Request, notation: Notation) -> Iterator[Table]:
    if path.is_dir():
        return read_parquet(path, request, notation)
    suffix = inner_suffix(path)
    for suffixes, (kind, cure) in _REFUSED.items():
        if suffix in suffixes.split():
            raise BakeoffError(f"{path.name} is {kind}, which Bakeoff doesn't read. {cure}")
    return _READERS.get(suffix, read_delimited)(path, request, notation)
