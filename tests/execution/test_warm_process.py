import os
import subprocess
import sys
from contextlib import chdir, contextmanager
from functools import partial
from pathlib import Path

import psutil
import pytest

from bakeoff.cache.keys import Hasher
from bakeoff.cache.layout import new_run_folder
from bakeoff.cache.records import is_final
from bakeoff.errors import BakeoffError, require_config
from bakeoff.execution.running.warming import WarmProcess
from bakeoff.execution.running.workspace import prepared_run
from bakeoff.execution.stages.frozen import FrozenPlan
from bakeoff.locations import PACKAGE
from bakeoff.models.libraries.ensembles import RandomForest
from bakeoff.parts import Importable
from harness import compute, plan_of, tables_of
from project import wait_until
from small_study import small_study

STAGES = ["data", "truth", "fit", "score"]


@pytest.fixture
def warm(tmp_path):
    with WarmProcess(FrozenPlan(tmp_path)) as process:
        yield process


def test_it_checks_built_in_models_but_never_imports_another_library(warm):
    key = Hasher().key
    assert warm.run_check(os.getpid, key(RandomForest())) != os.getpid()
    assert warm.run_check(os.getpid, key(Importable("duckdb.connect"))) == os.getpid()


def test_a_checks_errors_reach_the_planner(warm):
    key = Hasher().key(RandomForest())
    with pytest.raises(BakeoffError, match="no such config"):
        warm.run_check(partial(require_config, Path("absent.yaml")), key)
    with pytest.raises(ZeroDivisionError):
        warm.run_check(partial(divmod, 1, 0), key)
    assert warm.run_check(partial(divmod, 7, 2), key) == (3, 1)


def test_run_refuses_a_setting_in_the_words_of_check(project):
    config = small_study(models={"forest": {"kind": "random_forest", "max_depth": -1}})
    with pytest.raises(BakeoffError, match="max_depth") as refusal:
        plan_of(config, project.folder)
    assert project.run(ok=False).stderr == f"error: {refusal.value}\n"


@contextmanager
def serving(config, folder):
    """The plan, its jobs before the summary, and a way to do one that gives the live workers."""
    plan, others = plan_of(config, folder), set(psutil.Process().children())
    with chdir(folder):
        frozen = FrozenPlan(new_run_folder())
        with prepared_run(frozen, lambda run_check: plan) as (_, pending):
            (warm,) = set(psutil.Process().children()) - others

            def do(job):
                client = [sys.executable, PACKAGE / "execution/stages/client.py", frozen.folder]
                subprocess.run([*client, job.output, "--log", "job.log"], check=True)
                assert is_final(Path(job.output))
                assert Path("job.log").read_text().count("CPU seconds in the job") == 1
                return warm.children()

            yield plan, sorted(pending[:-1], key=lambda job: STAGES.index(job.rule)), do


def test_one_worker_does_many_fits_and_scores_with_the_plain_results(tmp_path_factory):
    with serving(small_study(), tmp_path_factory.mktemp("served")) as (plan, jobs, do):
        workers = [do(job) for job in jobs]
    assert [job.rule for job in jobs[-8:]] == ["fit"] * 4 + ["score"] * 4
    (fitter,) = workers[-5]
    assert fitter in workers[-8]
    (worker,) = workers[-3]
    assert workers[-1] == [worker]
    assert not worker.is_running()
    plain = tables_of(compute(small_study(), tmp_path_factory.mktemp("plain")))
    for name, table in tables_of(plan.study).items():
        assert table.equals(plain[name]), name


def test_a_worker_that_dies_between_jobs_costs_none(tmp_path):
    with serving(small_study(), tmp_path) as (_, jobs, do):
        for job in jobs[:-1]:
            workers = do(job)
        for worker in workers:
            worker.kill()
        wait_until(lambda: all(worker.status() == psutil.STATUS_ZOMBIE for worker in workers))
        assert set(do(jobs[-1])).isdisjoint(workers)


def test_a_users_code_never_meets_what_an_earlier_job_left(tmp_path):
    (tmp_path / "own.py").write_text(
        "from bakeoff import Metric\n"
        "seen = []\n"
        "class Calls(Metric):\n"
        "    question = 'decision'\n"
        "    def score(self, answers, reference):\n"
        "        seen.append(1)\n"
        "        return len(seen)\n"
    )
    config = small_study(metrics=["own.py:Calls"], seeds_per_job=1)
    with serving(config, tmp_path) as (plan, jobs, do):
        for job in jobs:
            do(job)
    assert tables_of(plan.study)["metrics"].value.tolist() == [1] * 8
