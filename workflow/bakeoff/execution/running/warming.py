"""Starting and stopping a run's warm process, and choosing what it imports."""

import multiprocessing
import socket
import subprocess
import sys
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import cached_property
from multiprocessing.connection import Connection

from bakeoff import registry
from bakeoff.cache.keys import Key
from bakeoff.errors import BakeoffError
from bakeoff.execution.planning.plan import Jobs
from bakeoff.execution.stages.frozen import FrozenPlan
from bakeoff.execution.stages.job import Job
from bakeoff.execution.stages.watched import watched

# These start no thread when imported, so a fork is safe. A user's own library might.
FORK_SAFE = {
    "bakeoff", "cmdstanpy", "econml", "formulaic", "lightgbm", "numpy", "pandas",
    "psutil", "pydantic", "scipy", "sklearn", *sys.stdlib_module_names,
}  # fmt: skip

# These rules' keys cover much that they don't import, such as every kind of model in the study.
BY_RULE = {
    "compile": ["bakeoff.execution.stages.compile"],
    "summarise": ["bakeoff.summary.tables", "bakeoff.summary.causal", "bakeoff.explain.tables"],
    "plot": ["bakeoff.report.render", *(hook.partition(":")[0] for hook in registry.FIGURES)],
    "report": ["bakeoff.report.page"],
}


def _is_fork_safe(module: str) -> bool:
    return module.partition(".")[0] in FORK_SAFE


def imports_by_group(pending: list[Job], jobs: Jobs) -> dict[str, list[str]]:
    rules = {job.group: job.rule for job in pending}
    n_truths = Counter(rules.values())["truth"]
    uses_stan = any(job.rule == "compile" for job in jobs.by_output.values())

    def is_likely(module: str, rule: str) -> bool:
        # Equations seldom need scipy.stats, so importing it ahead pays only for several truths.
        if rule == "data" or (rule == "truth" and n_truths == 1):
            return module.startswith(("bakeoff", "pandas"))
        return _is_fork_safe(module) and (uses_stan or not module.startswith("cmdstanpy"))

    return {
        group: BY_RULE.get(rule)
        or sorted(m for m in jobs.keys[group].imports if is_likely(m, rule))
        for group, rule in rules.items()
    }


class WarmProcess(ExitStack):
    """It starts on first use, so a run with nothing to do has none."""

    def __init__(self, frozen: FrozenPlan) -> None:
        super().__init__()
        self.frozen = frozen
        self.listener = self.enter_context(socket.socket(socket.AF_UNIX))

    @cached_property
    def _connection(self) -> Connection:
        ours, theirs = multiprocessing.Pipe()
        descriptors = [self.listener.fileno(), theirs.fileno()]
        command = [
            sys.executable,
            "-P",
            "-m",
            "bakeoff.execution.stages.warm",
            str(self.frozen.folder),
        ]
        with theirs:
            process = subprocess.Popen(
                [*command, *map(str, descriptors)],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                pass_fds=descriptors,
            )
        self.enter_context(process)
        return self.enter_context(ours)

    def run_check[T](self, check: Callable[[], T], subject: Key) -> T:
        """Apart, if it would bring the user's code into the warm process, or if that has died."""
        if all(map(_is_fork_safe, subject.imports)):
            with suppress(EOFError, ConnectionError):
                self._connection.send(check)
                answer: T | BakeoffError = self._connection.recv()
                if isinstance(answer, BakeoffError):
                    raise answer
                return answer
        return watched(check, subject)

    def serve(self) -> None:
        """Some file systems can't hold a socket. Each job then starts its own interpreter."""
        if not self.frozen.imports_ahead():
            return
        # Once only the warm process holds the socket, its death leaves no job waiting.
        with self.listener, suppress(OSError):
            self.listener.bind(str(self.frozen.warm_socket))
            # Many tools refuse to copy a folder that holds a socket.
            self.callback(self.frozen.warm_socket.unlink, missing_ok=True)
            self.frozen.warm_socket.chmod(0o600)
            self.listener.listen(socket.SOMAXCONN)
            self._connection.send(None)
