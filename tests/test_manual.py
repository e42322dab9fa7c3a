import re
import runpy
import subprocess
import sys

import pytest
import typer
from ruamel.yaml import YAML

from bakeoff.cli.main import app
from bakeoff.execution.planning.planner import make_plan
from bakeoff.locations import ROOT, shipped_studies

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
MANUAL = "\n".join(page.read_text("utf-8") for page in PAGES)
AROUND_A_FRAGMENT = """
scenarios:
  world:
    variables:
      x: normal(0, 1)
      w: uniform(1, 2)
      age: uniform(20, 60)
      region: categorical(north=0.5, south=0.5)
      z: bernoulli(expit(x))
      y: normal(x + w + age + z, 1)
    treatment: z
    outcome: y
models: {trees: lightgbm}
"""


def fragments():
    """The YAML examples that start at a config's top level and read no file."""
    for page in PAGES:
        for n, text in enumerate(re.findall(r"```yaml\n(.*?)```", page.read_text("utf-8"), re.S)):
            if text.startswith(("scenarios:", "models:", "metrics:")) and "file:" not in text:
                yield pytest.param(text, id=f"{page.stem}-{n + 1}")


def test_the_config_reference_is_up_to_date():
    script = runpy.run_path(str(ROOT / "docs/make_reference.py"))
    assert script["PAGE"].read_text() == script["page"](), "run `make docs`"


def test_every_link_between_pages_leads_somewhere():
    broken = []
    for page in PAGES:
        for file, anchor in re.findall(r"\]\((?!http)([^)#\s]*)#?([^)\s]*)\)", page.read_text()):
            target = page.parent / file if file else page
            text = target.read_text() if anchor and target.is_file() else ""
            headings = re.findall(r"^#+ (.*)", text.lower(), re.MULTILINE)
            anchors = {re.sub(r"[^\w\- ]", "", heading).replace(" ", "-") for heading in headings}
            if not target.exists() or (anchor and anchor not in anchors):
                broken.append(f"{page.name}: {file}#{anchor}")
    assert not broken


def test_every_command_option_and_make_target_in_the_manual_exists():
    lines = MANUAL.replace("\\\n", " ")
    commands = typer.main.get_command(app).commands
    shown = re.findall(r"(?:^|`|&& )bakeoff (\w+)([^`&\n]*)", lines, re.MULTILINE)
    assert {name for name, _ in shown} == set(commands)
    for name, rest in shown:
        options = re.findall(r"[ \[](--?[a-z][a-z-]*)", rest.partition(" -- ")[0])
        assert set(options) <= {o for param in commands[name].params for o in param.opts}, rest
    targets = re.findall(r"^(\w+):", (ROOT / "Makefile").read_text(), re.MULTILINE)
    assert set(re.findall(r"(?:^|`|=1 )make (\w+)(?=[` \n])", lines, re.MULTILINE)) == set(targets)


@pytest.mark.parametrize("fragment", list(fragments()))
def test_the_yaml_examples_are_valid(fragment, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    yaml = YAML()
    yaml.dump({**yaml.load(AROUND_A_FRAGMENT), **yaml.load(fragment)}, tmp_path / "config.yaml")
    assert make_plan(tmp_path / "config.yaml").pending()


@pytest.fixture
def make(tmp_path):
    for name in ("Makefile", "pyproject.toml", "envs", ".python-version"):
        (tmp_path / name).symlink_to(ROOT / name)
    return lambda *args: subprocess.run(
        ["make", "run", *args], cwd=tmp_path, capture_output=True, text=True
    )


def test_make_starts_again_from_an_old_or_unfinished_virtual_environment(make, tmp_path):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / ".venv"], check=True)
    assert "-m venv --clear .venv" in make("-n").stdout


def test_make_names_a_missing_compiler_before_it_installs_anything(make, tmp_path):
    assert "needs a C compiler" in make("CC=absent-cc", f"PYTHON={sys.executable}").stderr
    assert not (tmp_path / ".venv").exists()


@pytest.mark.parametrize("name", shipped_studies())
def test_every_shipped_study_is_valid_and_so_is_its_resolved_config(name, tmp_path, monkeypatch):
    def fits(plan):
        return {job.output for job in plan.pending() if job.rule in ("fit", "explain")}

    monkeypatch.chdir(tmp_path)
    plan = make_plan(shipped_studies()[name])
    (tmp_path / "resolved.yaml").write_text(plan.study.resolved_config)
    assert fits(make_plan(tmp_path / "resolved.yaml")) == fits(plan) != set()
