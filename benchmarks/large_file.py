"""A study on a file of 30 columns, at 100,000 and at 1,000,000 rows.

The candidates are light (linear, and the constant that every study has), so this measures the
reader, the cache, the nuisance model and the selection rather than any one learner.

    python benchmarks/large_file.py [CORES]
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import duckdb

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
    """With DuckDB, which streams: a child's peak memory can't be below this process's."""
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
        command = [sys.executable, "-m", "bakeoff", "run", "--cores", cores]
        start = time.perf_counter()
        run = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(run.pid, 0)
        wall = time.perf_counter() - start
        if status:
            sys.exit("the study failed")
        sizes = {
            stage.name: sum(path.stat().st_size for path in stage.rglob("*"))
            for stage in (folder / ".bakeoff/cache").iterdir()
        }
    return wall, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024, sizes


def main(cores="2"):
    print("| rows | wall s | CPU s | largest process GB | parsed once MB | data a seed MB |")
    print("|---|---|---|---|---|---|")
    times = []
    for n_rows in (100_000, 1_000_000):
        wall, cpu, memory, sizes = measure(n_rows, cores)
        times.append((wall, cpu))
        print(
            f"| {n_rows:,} | {wall:.0f} | {cpu:.0f} | {memory / 1e9:.2f} "
            f"| {sizes['setup'] / 1e6:.0f} | {sizes['data'] / 1e6:.1f} |",
            flush=True,
        )
    small, large = times
    print(f"| ratio | {large[0] / small[0]:.1f} | {large[1] / small[1]:.1f} | | | |")


if __name__ == "__main__":
    main(*sys.argv[1:])
