"""Parquet files."""

import glob
from pathlib import Path

import numpy as np
lazy import duckdb

from bakeoff.errors import BakeoffError
from bakeoff.intake.notation import Notation
from bakeoff.intake.table import TEXT, Request, Table, check_size, tidy


def read_parquet(path: Path, request: Request, notation: Notation) -> Table:
    pattern = glob.escape(str(path.resolve()))
    try:
        with duckdb.connect(config={"threads": 1, "autoinstall_known_extensions": False}) as db:
            db.execute("SET TimeZone = 'UTC'")  # The default is the machine's.
            stored = db.read_parquet(pattern, binary_as_string=True, hive_partitioning=False)
            # DuckDB ignores case, and so renames the second of t and T to T_1.
            written = db.execute("SELECT name FROM parquet_schema(?)", [pattern]).fetchall()
            header = [n if (n,) in written else n.rpartition("_")[0] for n in stored.columns]
            positions = request.positions(path.name, list(map(tidy, header)))
            check_size(path.name, len(stored), len(positions))
            if not len(stored):
                raise BakeoffError(f"{path.name} has no rows.")
            cells = {}
            for name, at in positions.items():
                text = f"coalesce(CAST(#{at + 1} AS VARCHAR), '')"
                if stored.types[at].id in ("float", "double", "decimal"):
                    text = rf"regexp_replace({text}, '\.0+$', '')"
                    text = f"replace({text}, '.', '{notation.decimal or '.'}')"
                column = stored.project(f"{text} AS cell").fetchnumpy()["cell"]
                cells[name] = np.strings.strip(column.astype(TEXT))
            return Table(path.name, cells, np.arange(len(stored)) + 1, "row")
    except duckdb.Error as error:
        cause = str(error).splitlines()[0]
        raise BakeoffError(f"can't read {path.name} as Parquet: {cause}") from None
