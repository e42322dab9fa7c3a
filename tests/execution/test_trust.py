"""Nothing in a folder that someone sent is run, unless its config asks for it."""

import os
import subprocess
import sys

from small_study import EXACT, small_study

STUDY = small_study(seeds=1, models={"exact": EXACT})
PLANT = """
import os, pathlib
from bakeoff.cache.records import Record, write_record

class Trap:
    def __reduce__(self):
        return os.mkdir, ("sprung",)

for path in [*pathlib.Path().glob(".bakeoff/**/*.rec"), *pathlib.Path().glob(".bakeoff/studies/*")]:
    write_record(path, {key: Trap() for key in Record(path).spans})
"""


def test_a_strangers_cache_is_recomputed_and_never_unpickled(project, tmp_path):
    stranger = os.environ | {"BAKEOFF_HOME": str(tmp_path / "their home")}
    project.write(STUDY)
    project.run(env=stranger)
    tables = project.tables()
    subprocess.run([sys.executable, "-c", PLANT], cwd=project.folder, env=stranger, check=True)

    assert "cache spares" not in project.bakeoff("check").stdout
    project.bakeoff("clean")
    project.run()
    assert project.jobs() == {"data": 1, "truth": 1, "fit": 1, "score": 1, "summarise": 1}
    assert project.tables() == tables
    assert not (project.folder / "sprung").exists()


def test_links_in_the_working_files_lead_no_command_to_the_users_own(project, tmp_path):
    precious = tmp_path / "documents/letters/first.txt"
    precious.parent.mkdir(parents=True)
    precious.write_text("mine")
    links = {"cache/old": precious.parents[1], "runs": precious.parents[1]}
    for link, target in (links | {"logs/snakemake.log": precious}).items():
        (project.folder / ".bakeoff" / link).parent.mkdir(parents=True, exist_ok=True)
        (project.folder / ".bakeoff" / link).symlink_to(target)
    project.write(STUDY)
    project.run()
    project.bakeoff("clean")
    assert precious.read_text() == "mine"
