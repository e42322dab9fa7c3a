"""Leaving no process behind."""

import os
import threading
import time
from contextlib import suppress


def kill_tree(pid: int) -> None:
    import psutil

    with suppress(psutil.NoSuchProcess):
        root = psutil.Process(pid)
        doomed = root.children(recursive=True)
        # Parents go first, so that none sees its child die and records that as a result.
        for process in [*doomed, root] if pid == os.getpid() else [root, *doomed]:
            with suppress(psutil.NoSuchProcess):
                process.kill()


def die_with_parent() -> None:
    """Even `kill -9` on the parent then stops this process and all that it started."""
    parent = os.getppid()

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        kill_tree(os.getpid())

    threading.Thread(target=watch, daemon=True).start()
