import os
import subprocess
import sys
import zipfile

from bakeoff.locations import ROOT


def test_the_wheel_alone_runs_the_default_study(project, tmp_path):
    build = [sys.executable, "-m", "build", "--wheel", "--no-isolation", "-o", tmp_path, ROOT]
    subprocess.run(build, check=True, capture_output=True)
    installed = tmp_path / "site-packages"
    zipfile.ZipFile(next(tmp_path.glob("*.whl"))).extractall(installed)
    env = os.environ | {"PYTHONPATH": str(installed)}
    where = [sys.executable, "-c", "from bakeoff.locations import ROOT; print(ROOT)"]
    assert str(installed) in subprocess.check_output(where, env=env, text=True)

    project.name = "three_winners"
    project.bakeoff("init", env=env)
    done = project.run("--seeds", 4, env=env)
    assert project.table("summary").n.eq(4).all()
    assert (project.results / "figures/densities.png").exists()
    assert (project.results / "report.html").exists()
    logs = [path.read_text() for path in project.folder.glob(".bakeoff/logs/**/*.log")]
    assert not [text for text in [done.stdout, done.stderr, *logs] if "warning" in text.lower()]
