import signal
import subprocess
import sys
import time
from collections import Counter

from bakeoff.locations import ROOT
from harness import write_config


class Project:
    """A user's folder, driven through the real commands."""

    def __init__(self, folder):
        self.folder = folder
        self.name = "test"
        self.prefix = []
        folder.mkdir(exist_ok=True)

    @property
    def results(self):
        return self.folder / "results" / self.name

    def write(self, config, name="config.yaml"):
        self.name = config.get("name", "test")
        return write_config(config, self.folder, name)

    def command(self, *args, ok=True, **options):
        command = [*self.prefix, sys.executable, "-P", "-m", *map(str, args)]
        done = subprocess.run(command, cwd=self.folder, capture_output=True, text=True, **options)
        assert (done.returncode == 0) == ok, done.stdout + done.stderr
        return done

    def start(self, *args, **options):
        """A command in the background, leading a process group as it would in a terminal."""
        return subprocess.Popen(
            [*self.prefix, sys.executable, "-P", "-m", *map(str, args)],
            cwd=self.folder,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            start_new_session=True,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
            **options,
        )

    def blocks(self, rule="*"):
        """Each cached block, with what tells whether it has been written again."""
        paths = self.folder.glob(f".bakeoff/cache/{rule}/*/[0-9]*.rec")
        return {path: path.stat().st_ino for path in paths}

    def bakeoff(self, *args, ok=True, **options):
        done = self.command("bakeoff", *args, ok=ok, **options)
        assert "Traceback" not in done.stderr, done.stderr
        return done

    def run(self, *args, ok=True, **options):
        return self.bakeoff("run", *args, ok=ok, **options)

    def snakemake(self, *args, ok=True, **options):
        return self.command("snakemake", "-s", ROOT / "Snakefile", *args, ok=ok, **options)

    def jobs(self, log=None):
        """How many jobs of each rule Snakemake finished in the last run, publishing aside."""
        log = log or (self.folder / ".bakeoff/logs/snakemake.log").read_text()
        lines = [line for line in log.splitlines() if line.startswith("Finished jobid")]
        rules = Counter(line.rpartition("(Rule: ")[2].rstrip(")") for line in lines)
        del rules["publish"], rules["study"]
        return dict(rules)

    def table(self, name):
        from bakeoff.summary.csv import read_csv

        return read_csv(self.results / f"{name}.csv")

    def tables(self):
        return {path.name: path.read_bytes() for path in self.results.glob("*.csv")}


def wait_until(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.05)
    return found
