import re
import runpy

import pytest

from bakeoff.locations import ROOT, shipped_studies
from bakeoff.planning.planner import make_plan

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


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


@pytest.mark.parametrize("name", shipped_studies())
def test_every_shipped_study_is_valid_and_so_is_its_resolved_config(name, tmp_path, monkeypatch):
    def fits(plan):
        return {job.output for job in plan.pending() if job.rule in ("fit", "explain")}

    monkeypatch.chdir(tmp_path)
    plan = make_plan(shipped_studies()[name])
    (tmp_path / "resolved.yaml").write_text(plan.study.resolved_config)
    assert fits(make_plan(tmp_path / "resolved.yaml")) == fits(plan) != set()
