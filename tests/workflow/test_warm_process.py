import os
from functools import partial
from pathlib import Path

import pytest

from bakeoff.cache.keys import Hasher
from bakeoff.errors import BakeoffError, require_config
from bakeoff.models.ensembles import RandomForest
from bakeoff.parts import Importable
from bakeoff.running.warming import WarmProcess
from bakeoff.stages.frozen import FrozenPlan
from harness import plan_of
from small_study import small_study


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


def test_a_run_leaves_no_temporary_file(project, tmp_path_factory):
    temporary = tmp_path_factory.mktemp("temporary")
    project.write(small_study(models={"linear": {"kind": "linear"}}))
    project.run(env=os.environ | {"TMPDIR": str(temporary)})
    assert list(temporary.iterdir()) == []
