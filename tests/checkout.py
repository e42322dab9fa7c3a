"""A copy of Bakeoff with an edit, for seeing what reruns. A benchmark uses it too."""

import os
import shutil

from bakeoff.locations import ROOT


def with_edited_source(folder, file):
    """The environment of a Bakeoff in which one source file has one more line."""
    checkout = folder / "checkout"
    for name in ("workflow", "profiles", "stan", "envs"):
        shutil.copytree(ROOT / name, checkout / name)
    shutil.copy(ROOT / "Snakefile", checkout)
    with (checkout / "workflow/bakeoff" / file).open("a") as source:
        source.write("EDITED = True\n")
    return os.environ | {"PYTHONPATH": str(checkout / "workflow")}
