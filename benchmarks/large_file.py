"""A file of a million rows

A whole study from an empty cache, on a CSV file of 30 columns. The candidates are light (linear,
and the constant that every study has), so this measures the reader, the cache, the nuisance model
and the selection rather than any one learner.
"""

import sys
import tempfile
from pathlib import Path

import duckdb
from measuring import BAKEOFF, cost_of, print_table

NUMBERS = [f"x{i}" for i in range(24)]
CONFIG = f"""
name: large
scenarios:
  large:
    file: large.csv
    id: id
    treatment: z
    outcome: y
    randomised: true
    covariates: [{", ".join(NUMBERS)}, region, plan, joined]
models:
  linear: {{kind: linear, formula: z * (x0 + x1 + region)}}
"""


def write_file(path, n_rows):
    numbers = ", ".join(f"round(random(), 6) AS {name}" for name in NUMBERS)
    with duckdb.connect(config={"threads": 1}) as db:
        db.sql("SELECT setseed(0.5)").fetchall()
        db.sql(f"""
            SELECT *, round(x1 + z * (x0 - 0.5) + random(), 4) AS y FROM (
                SELECT lpad(range::VARCHAR, 8, '0') AS id, {numbers},
                    'region ' || floor(random() * 10)::INT AS region,
                    CASE WHEN random() < 0.9 THEN 'plan ' || floor(random() * 3)::INT END AS plan,
                    DATE '2020-01-01' + floor(random() * 1500)::INT AS joined,
                    (random() < 0.5)::INT AS z
                FROM range({n_rows}))
        """).write_csv(str(path))


def measure(n_rows, cores):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_file(folder / "large.csv", n_rows)
        (folder / "config.yaml").write_text(CONFIG)
        cost = cost_of([*BAKEOFF, "run", "--cores", cores], folder)
        stored = (
            sum(path.stat().st_size for path in (folder / ".bakeoff/cache" / stage).rglob("*"))
            for stage in ("setup", "data")
        )
        return cost.wall, cost.cpu, cost.peak_mb, *(size / 1e6 for size in stored)


def main(cores="2"):
    small, large = (measure(n_rows, cores) for n_rows in (100_000, 1_000_000))
    ratio = [big / little for big, little in zip(large, small, strict=True)]
    lines = {"100,000": small, "1,000,000": large, "ratio": ratio}
    print_table(
        ["rows", "wall s", "CPU s", "largest process MB", "parsed file MB", "data a seed MB"],
        [[name, *(f"{figure:,.1f}" for figure in figures)] for name, figures in lines.items()],
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
