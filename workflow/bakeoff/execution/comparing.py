"""`compare` runs its study here: in a process and a folder of its own, which both then go.

So the caller's working folder, threads and imports are never touched.
"""

import os
import pickle
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from types import FunctionType
from typing import Any

import cloudpickle
import psutil

from bakeoff.cache.layout import SUFFIX
from bakeoff.cache.records import write_record
from bakeoff.config.arguments import WHOLE, Arguments
from bakeoff.errors import BakeoffError, machine_message, unknown
from bakeoff.execution.running.progress import RELAYED
from bakeoff.processes import THREAD_VARIABLES, die_after, kill_tree, leave
lazy from bakeoff.execution.deciding import file_case, policy_for, schema_of
lazy from bakeoff.execution.running.session import run_study
lazy from bakeoff.policy.policy import Policy
lazy from bakeoff.tables.frames import as_pandas

ARGUMENTS, ANSWER, LOG = "arguments", "answer", "log"


@dataclass(frozen=True)
class Compared:
    files: dict[str, bytes]
    policies: dict[str | None, bytes | str]
    """By model, and under None the recommended one: pickled, or why there is none."""

    def policy(self, model: str | None, scenario: str | None) -> Policy:
        if model not in self.policies:
            raise BakeoffError(unknown("model", model, filter(None, self.policies)))
        if isinstance(found := self.policies[model], str):
            raise BakeoffError(found)
        with _notebook_classes_kept():
            policy: Policy = pickle.loads(found)
        return policy


def compare_apart(
    settings: Mapping[str, Any],
    scenario: Mapping[str, Any],
    frames: Mapping[str, tuple[str, Any]],
    cores: int | None,
    progress: bool,
) -> Compared:
    """`frames` has, for some keys of the scenario, an argument's name and its DataFrame."""
    with tempfile.TemporaryDirectory(prefix="bakeoff-") as name:
        folder = Path(name).resolve()
        paths = {key: folder / f"{argument}{SUFFIX}" for key, (argument, _) in frames.items()}
        try:
            for key, (_, frame) in frames.items():
                write_record(paths[key], {"frame": as_pandas(frame)})
            arguments = Arguments.of(settings, {**scenario, **paths})
            (folder / ARGUMENTS).write_bytes(cloudpickle.dumps((arguments, cores)))
        except (pickle.PicklingError, TypeError) as error:
            raise BakeoffError(
                f"models are sent to other processes, and something here can't be: {error}. "
                "Make it inside `fit`."
            ) from None
        _run_in(folder, progress)
        if not (folder / ANSWER).exists():
            said = (folder / LOG).read_text(errors="replace").strip().splitlines()[-1:]
            raise BakeoffError(" ".join(["the study's process died.", *said]))
        answer: Compared | str = pickle.loads((folder / ANSWER).read_bytes())
    if isinstance(answer, str):
        raise BakeoffError(answer)
    return answer


def _run_in(folder: Path, progress: bool) -> None:
    """The caller's modules are found there as they are here."""
    command = [sys.executable, "-P", "-c", f"import {__name__} as here; here.main()"]
    path = os.pathsep.join(str(Path(entry).resolve()) for entry in sys.path)
    variables = dict.fromkeys(THREAD_VARIABLES, "1") | {"PYTHONPATH": path, RELAYED: "1"}
    with (
        (folder / LOG).open("wb") as log,
        subprocess.Popen(
            command,
            cwd=folder,
            env=os.environ | variables | {"TMPDIR": str(folder)},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=log,
            text=True,
            start_new_session=True,
        ) as process,
    ):
        assert process.stdout
        try:
            _show(process.stdout if progress else ())
            process.stdout.read()
            process.wait()
        except BaseException:
            kill_tree(process.pid)
            raise


def _show(lines: Iterable[str]) -> None:
    """Each in place of the last. A notebook shows the error stream in red."""
    stream, width = sys.stdout if "ipykernel" in sys.modules else sys.stderr, 0
    for line, _ in groupby(map(str.strip, lines)):
        print(f"\r{line.ljust(width)}", end="", file=stream, flush=True)
        width = len(line)
    if width:
        print(f"\r{' ' * width}\r", end="", file=stream, flush=True)


@contextmanager
def _notebook_classes_kept() -> Iterator[None]:
    """Unpickling gives such a class methods that no longer see the notebook's variables."""
    defined = vars(sys.modules["__main__"]).values()
    classes = [own for own in defined if isinstance(own, type) and own.__module__ == "__main__"]
    methods = [(own, *named) for own in classes for named in vars(own).items()]
    try:
        yield
    finally:
        for own, name, method in methods:
            if isinstance(method, FunctionType | property | classmethod | staticmethod):
                setattr(own, name, method)


def _tidy_if_abandoned() -> None:
    """The caller has died if its pipe closes, and the folder holds its rows."""
    os.read(0, 1)
    for child in psutil.Process().children():
        kill_tree(child.pid)
    shutil.rmtree(Path.cwd(), ignore_errors=True)


def main() -> None:
    die_after(_tidy_if_abandoned)
    arguments, cores = pickle.loads(Path(ARGUMENTS).read_bytes())
    answer: Compared | str
    try:
        answer = _study(arguments, cores)
    except BakeoffError as error:
        answer = str(error)
    except Exception as error:
        if (message := machine_message(error)) is None:
            raise
        answer = message
    Path(ANSWER).write_bytes(pickle.dumps(answer))
    leave(0)


def _study(arguments: Arguments, cores: int | None) -> Compared:
    outcome = run_study(Path(ARGUMENTS), cores, {WHOLE: arguments})
    outcome.require_working_models()
    policies: dict[str | None, bytes | str] = {}
    for model in (None, *outcome.study.model_names):
        try:
            case = file_case(outcome.study, None)
            policy = policy_for(outcome.plan, case, schema_of(case), model, cores)[0]
            policies[model] = cloudpickle.dumps(policy)
        except BakeoffError as error:
            policies[model] = str(error)
    folder = outcome.plan.publication.folder
    paths = (path for path in folder.rglob("*.*") if not path.name.startswith("."))
    files = {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}
    del files["config.resolved.yaml"]  # It names a file that is about to go.
    return Compared(files, policies)
