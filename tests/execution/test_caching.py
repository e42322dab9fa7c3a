"""Which jobs Snakemake really runs after each kind of edit."""

import json
import shutil

import pytest

from checkout import with_edited_source
from project import Project
from small_study import EXACT, small_study

TABLES = {"summarise": 1}
PRESENTATION = {"summarise": 1, "plot": 1, "report": 1}


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("finished"))
    project.write(small_study())
    project.run()
    assert project.jobs() == {"data": 2, "truth": 1, "fit": 4, "score": 4, **TABLES}
    return project


@pytest.fixture
def project(finished, tmp_path):
    """Every test here starts from a copy, so each also shows that copying refits nothing."""
    return Project(shutil.copytree(finished.folder, tmp_path / "copy", copy_function=shutil.copy))


def jobs_after(project, config, **options):
    project.write(config)
    project.run(**options)
    return project.jobs()


def test_nothing_runs_without_a_change_even_if_snakemake_forgets_everything(project, finished):
    shutil.rmtree(project.folder / ".snakemake")
    shutil.rmtree(project.results)
    assert jobs_after(project, small_study()) == {}
    assert project.tables() == finished.tables()


def test_other_built_in_metrics_need_only_the_summary_and_plots(project):
    config = small_study(metrics=["pred_rmse", "wrong_choice", "regret"], report=True)
    assert jobs_after(project, config) == PRESENTATION
    assert set(project.table("summary").metric) == {"pred_rmse", "wrong_choice", "regret"}


def test_an_edited_metric_rescores_but_neither_draws_nor_fits(project, tmp_path):
    env = with_edited_source(tmp_path, "metrics/effects.py")
    assert jobs_after(project, small_study(report=True), env=env) == {"score": 4, **PRESENTATION}


def test_an_edited_module_refits_just_the_models_that_import_it(project, tmp_path):
    config = small_study()
    config["models"]["difference"] = {"kind": "difference"}
    assert jobs_after(project, config) == {"fit": 2, "score": 2, **TABLES}
    env = with_edited_source(tmp_path, "models/regression/least_squares.py")
    assert jobs_after(project, config, env=env) == {"fit": 4, "score": 4, **TABLES}


def test_a_changed_model_runs_alone_and_changing_it_back_runs_nothing(project, finished):
    config = small_study()
    config["models"]["additive"]["formula"] = "z + log(x)"
    assert jobs_after(project, config) == {"fit": 2, "score": 2, **TABLES}
    assert project.tables() != finished.tables()
    assert jobs_after(project, small_study()) == {}
    assert project.tables() == finished.tables()


def test_more_seeds_run_only_the_new_blocks(project):
    assert jobs_after(project, small_study(seeds=6)) == {"data": 1, "fit": 2, "score": 2, **TABLES}


def test_a_changed_equation_reruns_all_that_depends_on_it(project):
    config = small_study()
    config["scenarios"]["world"]["variables"]["x"] = "uniform(0, 9)"
    assert jobs_after(project, config) == {"data": 2, "truth": 1, "fit": 4, "score": 4, **TABLES}


def test_renaming_and_reordering_refit_nothing(project):
    def reverse(value):
        return {k: reverse(value[k]) for k in reversed(value)} if isinstance(value, dict) else value

    config = small_study(models={"renamed": EXACT, "additive": {"kind": "linear"}})
    config["scenarios"] = {"another name": config["scenarios"]["world"]}
    assert jobs_after(project, reverse(config)) == TABLES


def test_another_decision_refits_nothing(project):
    assert jobs_after(project, small_study(decision={"cost": 0.5})) == {"score": 4, **TABLES}


def test_an_input_file_counts_by_its_contents(project):
    def write_rows(last):
        rows = [f"{i % 7},{i % 2},{i % 5 + i % 2},1" for i in range(60)]
        text = "\n".join(["x,z,y,tau", *rows, f"1,0,{last},1"])
        for name in ("train.csv", "test.csv"):
            (project.folder / name).write_text(text)

    scenario = {"file": "train.csv", "test_file": "test.csv", "true_effect": "tau"}
    scenario |= {"treatment": "z", "outcome": "y", "covariates": ["x"]}
    config = small_study(seeds=1, scenarios={"file": scenario}, models={"full": EXACT})
    everything = {"data": 1, "truth": 1, "fit": 1, "score": 1, **TABLES}
    write_rows(last=1)
    assert jobs_after(project, config) == everything
    write_rows(last=1)
    assert jobs_after(project, config) == {}
    write_rows(last=2)
    assert jobs_after(project, config) == everything


def test_tables_are_the_same_for_any_cores_and_blocks_and_through_snakemake(finished, tmp_path):
    other = Project(tmp_path / "other")
    (other.folder / "config.yaml").write_text("models: {stray: {kind: lightgbm}}")
    other.write(small_study(seeds=99, seeds_per_job=3), "mine.yaml")
    # Snakemake's own reading would make a formula of the word null.
    models = f"models={json.dumps({'full': EXACT, 'additive': EXACT | {'formula': None}})}"
    overrides = ["--configfile", "mine.yaml", "--config", "seeds=4", models]
    log = other.snakemake("--cores", 1, *overrides).stderr
    assert other.tables() == finished.tables()
    assert "warning" not in log.lower()


def test_one_seed_replays_alone_in_its_own_files(finished, tmp_path):
    alone = Project(tmp_path / "alone")
    alone.write(small_study(seeds_per_job=1))
    alone.run("--seeds", "[3]")
    assert {path.name for path in alone.blocks()} == {"3.rec"}
    among_all = finished.table("metrics").query("seed == 3").reset_index(drop=True)
    assert alone.table("metrics").equals(among_all)


def test_a_truncated_file_is_recomputed_and_a_corrupted_one_is_named(project, finished):
    cut, flipped = sorted(project.blocks("fit"))[:2]
    cut.write_bytes(cut.read_bytes()[:-100])
    content = bytearray(flipped.read_bytes())
    content[30] ^= 0xFF
    flipped.write_bytes(content)
    (summary,) = project.folder.glob(".bakeoff/cache/summarise/*/all.rec")
    summary.write_bytes(b"")
    refusal = project.run(ok=False).stderr
    assert f"{flipped.parent.name}/{flipped.name} is missing or damaged" in refusal
    project.run()
    assert project.tables() == finished.tables()


def test_making_lost_data_again_refits_only_the_model_that_needs_it(project):
    shutil.rmtree(project.folder / ".bakeoff/cache/data")
    config = small_study()
    config["models"]["new"] = {"kind": "linear", "formula": "z"}
    project.write(config)
    log = project.snakemake("--cores", 2).stderr
    assert project.jobs(log) == {"data": 2, "fit": 2, "score": 2, **TABLES}


def test_a_forced_stage_reruns_with_all_that_follows_it(project):
    project.run("--", "--forcerun", "score")
    assert project.jobs() == {"score": 4, **TABLES}


def test_a_dry_run_does_not_make_clean_forget_the_last_real_one(project):
    project.write(small_study(seeds=2))
    project.run("--", "--dry-run")
    assert project.bakeoff("clean").stdout.startswith("Freed 0")


def test_clean_frees_only_what_no_study_here_uses(project):
    first = set(project.blocks())
    project.write(small_study(name="kept", models={"full": EXACT}), "kept.yaml")
    config = small_study(models={"new": {"kind": "linear", "formula": "z"}})
    jobs_after(project, config)
    before = set(project.blocks())
    project.bakeoff("clean")
    removed = before - set(project.blocks())
    assert sorted(path.parts[-3] for path in removed) == ["fit", "fit", "score", "score"]
    assert removed < first
    assert "Jobs to run: 1 (1 summarise)" in project.bakeoff("check", "kept.yaml").stdout
    assert "Everything is cached" in project.bakeoff("check").stdout
