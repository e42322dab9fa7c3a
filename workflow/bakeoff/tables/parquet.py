"""Parquet files, and folders of them."""

import glob
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote

from bakeoff.errors import BakeoffError
from bakeoff.tables.notation import Notation
from bakeoff.tables.relations import database, tables_of
from bakeoff.tables.table import Request, Table, folded


def read_parquet(path: Path, request: Request, notation: Notation) -> Iterator[Table]:
    root = path.resolve()
    parts = _parts(root) if root.is_dir() else [Path()]
    patterns = [glob.escape(str(root / part)) for part in parts]
    cure = "Name one file, or a folder of Parquet alone." if root.is_dir() else "Export it again."
    with database(path, "Parquet", cure) as db:
        stored = db.read_parquet(
            patterns, binary_as_string=True, hive_partitioning=False, union_by_name=True
        )
        # DuckDB ignores case, and so renames the second of t and T to T_1.
        written = set(db.execute("SELECT name FROM parquet_schema(?)", [patterns]).fetchall())
        header = [n if (n,) in written else n.rpartition("_")[0] for n in stored.columns]
        # Its own hive_partitioning would let a folder above this one overwrite a column.
        keys = {key for part in parts for key in _partitions(part)}
        added = sorted(key for key in keys if folded(key) not in map(folded, header))
        if added and "file_index" in map(folded, header):
            raise BakeoffError(f"{path.name}: rename the column file_index, which DuckDB needs.")
        stored = stored.project(", ".join(["*", *(_column(parts, key) for key in added)]))
        yield from tables_of(path, stored, [*header, *added], request, notation)


def _parts(folder: Path) -> list[Path]:
    """As in Spark, a name that starts with _ or . holds no rows."""
    if (folder / "_delta_log").exists() or (folder / ".hoodie").exists():
        raise BakeoffError(
            f"{folder.name} is a Delta Lake or Hudi table, whose files still hold deleted rows. "
            "Export it as plain Parquet."
        )
    inside = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    parts = sorted(p for p in inside if not any(name.startswith(("_", ".")) for name in p.parts))
    if not parts:
        raise BakeoffError(f"{folder.name} is a folder with no Parquet files. Name the table.")
    return parts


def _partitions(part: Path) -> dict[str, str]:
    """What the names of a file's folders, such as region=east, say of its rows."""
    pairs = (name.split("=", 1) for name in part.parent.parts if "=" in name)
    return {unquote(k): unquote(v) for k, v in pairs if v != "__HIVE_DEFAULT_PARTITION__"}


def _column(parts: list[Path], key: str) -> str:
    """SQL for a partition's value in each row."""
    values = (_partitions(part).get(key, "").replace("'", "''") for part in parts)
    return f"['{"', '".join(values)}'][file_index::BIGINT + 1]"
