"""A model's failure costs its own replications, and the machine's failures aren't remembered."""

import pytest

from harness import compute, tables_of
from project import wait_until
from small_study import EXACT, small_study

MODELS = """
import ctypes, errno, os, signal, time
from pathlib import Path
import numpy as np
from bakeoff import Fit, FitError, Model, Predictions

class Flat(Fit):
    value = 1.0
    def predict(self, covariates, treatment=None):
        return Predictions(effect=np.full(len(covariates), self.value))

def throw(error):
    raise error

TROUBLES = {
    "raise": lambda: 1 / 0,
    "refuse": lambda: throw(FitError("no luck")),
    "crash": lambda: (signal.signal(signal.SIGSEGV, signal.SIG_DFL), ctypes.string_at(0)),
    "exit": lambda: os._exit(3),
    "hang": lambda: time.sleep(600),
    "kill": lambda: os.kill(os.getpid(), signal.SIGKILL),
    "memory": lambda: np.ones(10**15),
    "disk": lambda: throw(OSError(errno.ENOSPC, "No space left on device")),
}

class Troubled(Model):
    trouble: str
    seeds: list[int] = [2]
    def fit(self, rows, context):
        with open("fitted.txt", "a") as log:
            log.write(f"{context.seed} ")
        if context.seed in self.seeds and not Path("mended").exists():
            TROUBLES[self.trouble]()
        return Flat()
"""


def troubled_study(folder, trouble, **settings):
    (folder / "troubles.py").write_text(MODELS)
    model = {"kind": "troubles.py:Troubled", "trouble": trouble, **settings}
    return small_study(
        seeds=3, seeds_per_job=3, models={"troubled": model}, metrics=["effect_rmse"]
    )


@pytest.mark.parametrize(
    ("trouble", "cause", "is_tried_again"),
    [
        ("raise", "ZeroDivisionError: division by zero", False),
        ("refuse", "no luck", False),
        ("crash", "crashed (SIGSEGV)", False),
        ("exit", "exited with code 3", False),
        ("hang", "timed out after 3 s", True),
        ("kill", "killed (SIGKILL)", True),
        ("memory", "MemoryError", True),
        ("disk", "No space left", True),
    ],
)
def test_only_the_troubled_seed_is_lost(trouble, cause, is_tried_again, tmp_path):
    config = troubled_study(tmp_path, trouble) | {"time_limit": 3}
    tables = tables_of(compute(config, tmp_path))
    assert tables["metrics"].status.tolist() == ["ok", "failed", "ok"]
    assert cause in tables["metrics"].cause[1]
    assert tables["summary"].n_failed.tolist() == [1]

    (tmp_path / "mended").touch()
    tables = tables_of(compute(config, tmp_path))
    assert tables["summary"].n_failed.tolist() == [0 if is_tried_again else 1]
    assert (tmp_path / "fitted.txt").read_text() == "1 2 3 " + "2 " * is_tried_again


def test_the_summary_of_a_killed_fit_is_not_kept_either(project):
    project.write(troubled_study(project.folder, "kill"))
    project.run()
    assert project.table("summary").n_failed.tolist() == [1]
    (project.folder / "mended").touch()
    project.run()
    assert project.jobs() == {"fit": 1, "score": 1, "summarise": 1}
    assert project.table("summary").n_failed.tolist() == [0]


def test_failing_on_every_seed_publishes_and_exits_with_the_cause(project):
    config = troubled_study(project.folder, "refuse", seeds=[1, 2, 3])
    config["models"]["sound"] = EXACT
    project.write(config)
    message = "model 'troubled' failed on every seed of scenario 'world': no luck"
    assert message in project.run(ok=False).stderr
    assert project.table("summary").n_failed.tolist() == [3, 0]
    assert message in project.snakemake("--cores", 1, ok=False).stderr


def test_source_edited_during_a_run_is_not_cached_under_its_old_key(project):
    project.write(troubled_study(project.folder, "hang") | {"time_limit": 3})
    process = project.start("bakeoff", "run")
    wait_until((project.folder / "fitted.txt").exists)
    (project.folder / "troubles.py").write_text(MODELS.replace("value = 1.0", "value = 2.0"))
    assert "troubles.py changed during the run" in process.communicate(timeout=120)[0]
    assert not project.blocks("fit")
