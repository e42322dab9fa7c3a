"""Starting and stopping a run's warm process, and choosing what it imports."""

import socket
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from bakeoff import registry
from bakeoff.planning.plan import Jobs
from bakeoff.stages.frozen import FrozenPlan
from bakeoff.stages.job import Job

# These start no thread when imported, so a fork is safe. A user's own library might.
FORK_SAFE = {
    "bakeoff", "cmdstanpy", "econml", "filelock", "formulaic", "lightgbm", "numpy", "pandas",
    "psutil", "pydantic", "scipy", "sklearn",
}  # fmt: skip

# These rules' keys cover much that they don't import, such as every kind of model in the study.
BY_RULE = {
    "compile": ["bakeoff.stages.compile"],
    "data": ["pandas", "bakeoff.stages.data"],
    "truth": ["bakeoff.stages.data"],
    "summarise": [hook.partition(":")[0] for hook in registry.TABLES],
    "plot": ["bakeoff.report.render", *(hook.partition(":")[0] for hook in registry.FIGURES)],
    "report": ["bakeoff.report.page"],
}


def imports_of(job: Job, jobs: Jobs) -> list[str]:
    if job.rule in BY_RULE:
        return BY_RULE[job.rule]
    names = jobs.keys[job.group].imports
    return sorted(name for name in names if name.partition(".")[0] in FORK_SAFE)


@contextmanager
def warm_process(frozen: FrozenPlan) -> Iterator[None]:
    with socket.socket(socket.AF_UNIX) as listener:
        if not frozen.imports_ahead() or not _listen(listener, frozen.warm_socket):
            yield
            return
        descriptor = listener.fileno()
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", "bakeoff.stages.warm", frozen.folder, str(descriptor)],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            pass_fds=[descriptor],
        )
    try:
        with process:
            yield
    finally:
        # Many tools refuse to copy a folder that holds a socket.
        frozen.warm_socket.unlink(missing_ok=True)


def _listen(listener: socket.socket, path: Path) -> bool:
    """Some file systems can't hold a socket. Each job then starts its own interpreter."""
    try:
        listener.bind(str(path))
        path.chmod(0o600)
    except OSError:
        return False
    listener.listen(socket.SOMAXCONN)
    return True
