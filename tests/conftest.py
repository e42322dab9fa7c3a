import os
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

from bakeoff.locations import ROOT
from harness import write_config

os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


@pytest.fixture(scope="session")
def reference_data():
    if not os.environ.get("BAKEOFF_REFERENCE_DATA"):
        pytest.skip("BAKEOFF_REFERENCE_DATA doesn't name the folder of reference data")
    return Path(os.environ["BAKEOFF_REFERENCE_DATA"]).resolve()


class Project:
    """A user's folder, driven through the real commands."""

    def __init__(self, folder):
        self.folder = folder
        self.name = "test"
        folder.mkdir(exist_ok=True)

    @property
    def results(self):
        return self.folder / "results" / self.name

    def write(self, config, name="config.yaml"):
        self.name = config.get("name", "test")
        return write_config(config, self.folder, name)

    def command(self, *args, ok=True, **options):
        command = [sys.executable, "-P", "-m", *map(str, args)]
        done = subprocess.run(command, cwd=self.folder, capture_output=True, text=True, **options)
        assert (done.returncode == 0) == ok, done.stdout + done.stderr
        return done

    def bakeoff(self, *args, ok=True, **options):
        done = self.command("bakeoff", *args, ok=ok, **options)
        assert "Traceback" not in done.stderr, done.stderr
        return done

    def run(self, *args, ok=True, **options):
        return self.bakeoff("run", *args, ok=ok, **options)

    def snakemake(self, *args, ok=True, **options):
        return self.command("snakemake", "-s", ROOT / "Snakefile", *args, ok=ok, **options)

    def jobs(self):
        """How many jobs of each rule Snakemake finished in the last run, publishing aside."""
        log = (self.folder / ".bakeoff/logs/snakemake.log").read_text()
        lines = [line for line in log.splitlines() if line.startswith("Finished jobid")]
        rules = Counter(line.rpartition("(Rule: ")[2].rstrip(")") for line in lines)
        del rules["publish"]
        return dict(rules)

    def table(self, name):
        from bakeoff.summary.csv import read_csv

        return read_csv(self.results / f"{name}.csv")

    def tables(self):
        return {path.name: path.read_bytes() for path in self.results.glob("*.csv")}


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path / "my 研究")
