"""Running a model's code so that an error, a hang or a crash costs one seed, not the block."""

import errno
import multiprocessing
import os
import shutil
import signal
import tempfile
import traceback
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from multiprocessing.connection import Connection
from typing import Any

from bakeoff.cache.records import DamagedError
from bakeoff.errors import NO_MEMORY_LEFT, BakeoffError, MachineError
from bakeoff.execution.stages.job import Encoded, encode_parts
from bakeoff.privacy import public_cause
from bakeoff.processes import die_with_parent, is_memory_capped, kill_tree

Compute = Callable[[int], Mapping[str, Any]]

MACHINE_ERRNOS = {errno.ENOSPC, errno.EDQUOT, errno.ENOMEM, errno.EIO, errno.EMFILE, errno.EAGAIN}
OWN_FAULT_SIGNALS = {signal.SIGSEGV, signal.SIGABRT, signal.SIGFPE, signal.SIGILL}
NEARLY_FULL_BYTES = 20_000_000
SECONDS_TO_EXIT = 0.2


@dataclass(frozen=True)
class Failure:
    cause: str
    from_machine: bool
    diagnostics: dict[str, float] = field(default_factory=dict)
    discreet_cause: str | None = None
    """What to publish on the user's own rows, if `cause` may quote one."""


def isolated(
    compute: Compute, seeds: list[int], failed: Callable[[Failure], Mapping[str, Any]], limit: float
) -> Iterator[tuple[int, Encoded]]:
    """Each seed's parts, from one worker process that is replaced whenever it dies or hangs."""
    start = 0
    while start < len(seeds):
        receiver, sender = multiprocessing.Pipe(duplex=False)
        worker = multiprocessing.get_context("fork").Process(
            target=_work, args=(compute, seeds[start:], sender)
        )
        worker.start()
        sender.close()
        assert worker.pid is not None
        try:
            for position in range(start, len(seeds)):
                start, lost = position + 1, True
                try:
                    if receiver.poll(limit):
                        result, lost = receiver.recv(), False
                    else:
                        result = Failure(f"timed out after {limit:g} s (see time_limit)", True)
                except EOFError, OSError:
                    worker.join()
                    result = _death(worker.exitcode or 0)
                if isinstance(result, str):
                    raise BakeoffError(result)
                if isinstance(result, Failure):
                    result = encode_parts(failed(result))
                yield seeds[position], result
                if lost:
                    break
            else:
                worker.join(SECONDS_TO_EXIT)
        finally:
            if worker.is_alive():
                kill_tree(worker.pid)
            worker.join()
            receiver.close()


def _work(compute: Compute, seeds: list[int], sender: Connection) -> None:
    die_with_parent()
    # Dying of the signal, rather than exiting with an error, shows that it isn't the model's fault.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    for seed in seeds:
        result: Encoded | Failure | str
        try:
            result = encode_parts(compute(seed))
        except DamagedError as error:
            result = str(error)
        except Exception as error:
            with suppress(OSError):
                os.write(2, f"Seed {seed} failed:\n{traceback.format_exc()}\n".encode())
            result = _failure(error)
        sender.send(result)


def _failure(error: Exception) -> Failure:
    diagnostics = getattr(error, "diagnostics", {})
    return Failure(
        public_cause(error, False), _from_machine(error), diagnostics, public_cause(error, True)
    )


def _from_machine(error: BaseException | None) -> bool:
    while error is not None:
        if (
            isinstance(error, MachineError | MemoryError | ImportError | TimeoutError)
            or getattr(error, "errno", None) in MACHINE_ERRNOS
            or NO_MEMORY_LEFT.search(str(error))
        ):
            return True
        error = error.__cause__ or error.__context__
    # A library that can't write its temporary files may blame anything.
    return shutil.disk_usage(tempfile.gettempdir()).free < NEARLY_FULL_BYTES


def _death(exit_code: int) -> Failure:
    # Past a cap on memory, a library may exit or crash in any way.
    if exit_code >= 0:
        return Failure(f"its process exited with code {exit_code}", is_memory_capped())
    name = signal.Signals(-exit_code).name
    if -exit_code in OWN_FAULT_SIGNALS:
        return Failure(f"its process crashed ({name})", is_memory_capped())
    return Failure(f"its process was killed ({name}), perhaps for lack of memory", True)
