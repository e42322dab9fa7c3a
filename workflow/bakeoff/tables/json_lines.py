"""JSON Lines: an object on each line."""

import glob
from collections.abc import Iterator
from pathlib import Path

from bakeoff.tables.notation import Notation
from bakeoff.tables.relations import database, tables_of
from bakeoff.tables.table import Request, Table


def read_json_lines(path: Path, request: Request, notation: Notation) -> Iterator[Table]:
    cure = "Write one object on each line, and nothing else."
    with database(path, "JSON Lines", cure) as db:
        # At depth 1, DuckDB guesses no types: it would pick one reading of the date 01-02-2024.
        db.execute(
            "CREATE TABLE lines AS FROM read_json(?, format = 'newline_delimited', records = true, "
            "maximum_depth = 1, sample_size = -1, map_inference_threshold = -1, "
            "field_appearance_threshold = 0, hive_partitioning = false)",
            [glob.escape(str(path.resolve()))],
        )
        stored = db.table("lines")
        yield from tables_of(path, stored, stored.columns, request, notation)
