"""How Bakeoff's processes start and end."""

import atexit
import fcntl
import gc
import glob
import os
import resource
import shutil
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import Event, Thread
from typing import NoReturn
lazy import multiprocessing
lazy from concurrent.futures import ProcessPoolExecutor

lazy import psutil

THREAD_VARIABLES = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
)


def use_one_thread() -> None:
    """Call before importing NumPy. A sum over several threads can differ in its last digit."""
    os.environ.update(dict.fromkeys(THREAD_VARIABLES, "1"))


@contextmanager
def own_temporary_folder() -> Iterator[None]:
    """Libraries remove their temporary files at exit, which `leave` and a kill both skip.

    A folder is locked while it is in use, so the next process can remove any that a kill left.
    """
    parent, prefix = Path(tempfile.gettempdir()), f"bakeoff-{os.getuid()}-{os.uname().nodename}-"
    for lock in parent.glob(f"{glob.escape(prefix)}*/in-use"):
        with suppress(OSError), lock.open("r+b") as file:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            shutil.rmtree(lock.parent)
    with (
        tempfile.TemporaryDirectory(prefix=prefix, ignore_cleanup_errors=True) as folder,
        Path(folder, "new").open("wb") as file,
    ):
        with suppress(OSError):
            fcntl.flock(file, fcntl.LOCK_EX)
            Path(file.name).rename(Path(folder, "in-use"))
        os.environ["TMPDIR"] = tempfile.tempdir = folder
        yield


def collect_less_garbage() -> None:
    """Searching imported modules for garbage, above all at exit, takes a quarter of a short run."""
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)


def is_memory_capped() -> bool:
    caps = (resource.getrlimit(kind)[0] for kind in (resource.RLIMIT_AS, resource.RLIMIT_DATA))
    return any(cap != resource.RLIM_INFINITY for cap in caps)


def forks(count: int) -> ProcessPoolExecutor:
    """Copies of this process. None outlives it, holding a pipe that another waits on."""
    return ProcessPoolExecutor(count, multiprocessing.get_context("fork"), die_with_parent)


def cpu_seconds() -> float:
    """With finished child processes, such as Stan's."""
    times = os.times()
    return time.process_time() + times.children_user + times.children_system


def leave(code: int) -> NoReturn:
    """Exit without taking the big libraries apart, which costs as much as a small job."""
    with suppress(OSError):
        sys.stdout.flush()
    os._exit(code)


def kill_tree(pid: int) -> None:
    with suppress(psutil.NoSuchProcess):
        root = psutil.Process(pid)
        doomed = root.children(recursive=True)
        # Parents go first, so that none sees its child die and records that as a result.
        for process in [*doomed, root] if pid == os.getpid() else [root, *doomed]:
            with suppress(psutil.NoSuchProcess):
                process.kill()


def die_after(wait: Callable[[], object], unless: Event | None = None) -> Thread:
    """Stop this process, and all that it started, when `wait` returns, `unless` that is set."""

    def watch() -> None:
        with suppress(OSError):
            wait()
        if not (unless and unless.is_set()):
            kill_tree(os.getpid())

    watcher = Thread(target=watch, daemon=True)
    watcher.start()
    return watcher


def die_with_parent() -> None:
    """It works even if the parent gets `kill -9`."""
    forked_by = multiprocessing.parent_process()  # which may be dead already
    parent = forked_by.pid if forked_by else os.getppid()

    def wait() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)

    die_after(wait)
