"""A fork of the warm process. It runs one job at a time, for as long as jobs leave it clean."""

import gc
import os
import signal
import socket
import sys
import threading
from collections.abc import Collection, Iterable
from contextlib import suppress

from bakeoff import usercode
from bakeoff.cache.layout import CACHE
from bakeoff.execution.stages import runner
from bakeoff.processes import die_after, kill_tree, leave

LONGEST_REQUEST = 1 << 16
# Most jobs are of these rules. A score only reads, and a fit's model has a process of its own.
LEAVE_NO_TRACE = (f"{CACHE}/fit/", f"{CACHE}/score/")


class Worker:
    def __init__(self, imported: Collection[str], not_its_own: Iterable[socket.socket]) -> None:
        self.imported = frozenset(imported)
        self.line, theirs = socket.socketpair()
        self.is_idle = True
        # Otherwise its garbage collector would walk, and so copy, all that is imported.
        gc.freeze()
        self.pid = os.fork()
        if not self.pid:
            try:
                for other in (self.line, *not_its_own):
                    other.close()
                _work(theirs)
            finally:
                leave(0)
        theirs.close()

    def give(self, client: socket.socket) -> None:
        self.is_idle = False
        socket.send_fds(self.line, [b"\1"], [client.fileno()])

    def has_ended(self) -> bool:
        """Also notes whether it has finished its job."""
        with suppress(BlockingIOError, ConnectionError):
            self.is_idle = bool(self.line.recv(1, socket.MSG_DONTWAIT))
        if ended := bool(os.waitpid(self.pid, os.WNOHANG)[0]):
            self.line.close()
        return ended

    def stop(self) -> None:
        if not self.is_idle:
            kill_tree(self.pid)
        self.line.close()
        os.waitpid(self.pid, 0)


def _work(line: socket.socket) -> None:
    gc.enable()
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    while _do_next_job(line):
        pass


def _do_next_job(line: socket.socket) -> bool:
    """Whether to wait for another."""
    if not (given := socket.recv_fds(line, 1, 1)[1]):
        return False
    with socket.socket(fileno=given[0]) as client:
        request, (terminal,), _, _ = socket.recv_fds(client, LONGEST_REQUEST, 1)
        arguments, finished = request.decode().split("\0"), threading.Event()
        client.sendall(b"\1")
        watcher = die_after(lambda: client.recv(1), unless=finished)
        code = runner.main(arguments, terminal)
        sys.stdout.flush()
        os.close(terminal)
        finished.set()
        if is_clean := not (code or usercode.folders) and arguments[1].startswith(LEAVE_NO_TRACE):
            # Before the job ends, so that the next one finds this worker free.
            with suppress(ConnectionError):
                line.sendall(b"\1")
        client.sendall(bytes([code]))
        with suppress(OSError):
            client.shutdown(socket.SHUT_RD)
        watcher.join()
    return is_clean
