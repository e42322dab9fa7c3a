"""Runs the benchmarks, or those named, and rewrites their sections of docs/benchmarks.md."""

import ast
import re
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
PAGE = HERE.parent / "docs" / "benchmarks.md"
SECTION = re.compile(r"<!-- (\w+) -->\n.*?(?=<!-- \w+ -->|\Z)", re.DOTALL)


def measured_section(name):
    """A script's docstring gives the heading and the method, and its output the figures."""
    script = HERE / f"{name}.py"
    title, _, method = ast.get_docstring(ast.parse(script.read_text())).partition("\n\n")
    done = subprocess.run([sys.executable, script], stdout=subprocess.PIPE, text=True, check=True)
    print(done.stdout)
    return f"<!-- {name} -->\n## {title.rstrip('.')}\n\n{method}\n\n{done.stdout.strip()}\n\n"


def main(names):
    listed = SECTION.findall(PAGE.read_text())
    if unknown := set(names) - set(listed):
        sys.exit(f"no benchmark {min(unknown)}. There are: {', '.join(listed)}")
    for name in names or listed:
        print(f"Running {name}", flush=True)
        new = measured_section(name)
        page = SECTION.sub(
            lambda old, n=name, s=new: s if old[1] == n else old[0], PAGE.read_text()
        )
        PAGE.write_text(page.rstrip() + "\n")


if __name__ == "__main__":
    main(sys.argv[1:])
