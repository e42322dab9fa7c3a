"""The other commands

Wall seconds, in the order shown, in folders of the studies above. The tiny file's `decide` gets 100
new rows, and the large one's 100,000. The last column is against starting Python and importing
pandas, which is the least that a script on a table costs. A first `check` also imports
scikit-learn if a model has parameters for it, as two of the large file's do.
"""

import sys
import tempfile
from pathlib import Path

import workloads
from measuring import BAKEOFF, RUN, cost_of, median_wall, print_table

DECIDE = [*BAKEOFF, "decide", "next.csv", "--model", "t"]
INIT = [*BAKEOFF, "init", "--data", "past.csv", "--treatment", "z", "--outcome", "y", "--id", "id"]
STUDIES = {
    "default study": workloads.tiny_simulation,
    "tiny file": workloads.tiny_file,
    "large file": workloads.large_file,
}


def python(code):
    return [sys.executable, "-c", code]


def timings(write, folder):
    write(folder)
    is_file, config = (folder / "past.csv").exists(), folder / "config.yaml"
    found = {"`bakeoff --help`": median_wall([*BAKEOFF, "--help"], folder)}
    if is_file:
        config.unlink()
        found["`bakeoff init --data`"] = cost_of([*INIT, "--randomised"], folder).wall
        write(folder)
    found["`bakeoff check`, in a new folder"] = cost_of([*BAKEOFF, "check"], folder).wall
    found["`bakeoff check`, again"] = median_wall([*BAKEOFF, "check"], folder, 3)
    cost_of(RUN, folder)
    (results,) = (folder / "results").iterdir()
    model = "t" if is_file else "lightgbm"
    commands = {
        "`bakeoff run`, with nothing to do": RUN,
        "`bakeoff decide`, with its fit on all rows": is_file and DECIDE,
        "`bakeoff decide`, again": is_file and DECIDE,
        "`bakeoff.load()`": python(f"import bakeoff; bakeoff.load('{results.name}').summary"),
        "`bakeoff.refit()`": python(f"import bakeoff; bakeoff.refit(model='{model}', seed=1)"),
        "`bakeoff clean`": [*BAKEOFF, "clean"],
    }
    return found | {name: cost_of(run, folder).wall for name, run in commands.items() if run}


def main():
    columns = []
    for write in STUDIES.values():
        with tempfile.TemporaryDirectory() as name:
            columns.append(timings(write, Path(name)))
    peer = median_wall(python("import pandas"), ".")
    rows = [
        [
            name,
            *(f"{column[name]:.2f}" if name in column else "" for column in columns),
            f"{columns[1][name] / peer:.1f}×",
        ]
        for name in columns[1]
    ]
    print_table(["command", *STUDIES, "tiny file, against pandas"], rows)


if __name__ == "__main__":
    main()
