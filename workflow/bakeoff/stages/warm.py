"""A run's warm process: it imports each library once, and forks a copy of itself for each job.

Importing LightGBM takes longer than most fits. Jobs run the same code either way.
"""

import gc
import os
import signal
import socket
import sys
from contextlib import suppress
from functools import cache
from importlib import import_module
from multiprocessing.connection import Connection, wait
from pathlib import Path

from bakeoff.errors import BakeoffError
from bakeoff.processes import die_after, kill_tree, leave, own_temporary_folder, use_one_thread
from bakeoff.stages import runner
from bakeoff.stages.frozen import FrozenPlan


def help_to_plan(planner: Connection) -> None:
    """Run the planner's checks until it sends None, since they import what the jobs will."""
    while check := planner.recv():
        try:
            planner.send(check())
        except BakeoffError as error:
            planner.send(error)


def serve(listener: socket.socket, planner: Connection, plan: FrozenPlan) -> None:
    """Until the planner's end closes, as it does however the run ends."""
    waiting = plan.imports_ahead()
    jobs: set[int] = set()
    while True:
        ready = wait([listener, planner], 0 if waiting else None)
        jobs -= {job for job in jobs if os.waitpid(job, os.WNOHANG)[0]}
        if planner in ready:
            break
        if not ready:
            _import(waiting.pop(0))
            continue
        with listener.accept()[0] as client, suppress(ConnectionError):
            request, descriptors, _, _ = socket.recv_fds(client, 1 << 16, 1)
            if descriptors:
                jobs.add(_fork_job(listener, client, request.decode(), descriptors[0], plan))
                os.close(descriptors[0])
    for job in jobs:
        kill_tree(job)
        os.waitpid(job, 0)


@cache
def _import(module: str) -> None:
    # A job that needs a broken module will report it. Some names aren't modules at all.
    with suppress(Exception):
        import_module(module)


def _fork_job(
    listener: socket.socket, client: socket.socket, request: str, terminal: int, plan: FrozenPlan
) -> int:
    arguments = request.split("\0")
    for module in plan.imports(arguments[1]):
        _import(module)
    # Otherwise each job's garbage collector would walk, and so copy, all that is imported.
    gc.freeze()
    if job := os.fork():
        return job
    try:
        listener.close()
        gc.enable()
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        client.sendall(b"\1")
        die_after(lambda: client.recv(1))
        code = runner.main(arguments, terminal)
        sys.stdout.flush()
        client.sendall(bytes([code]))
    finally:
        leave(0)


def main(folder: str, listener: str, planner: str) -> None:
    use_one_thread()
    gc.disable()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    with own_temporary_folder(), Connection(int(planner)) as connection:
        help_to_plan(connection)
        serve(socket.socket(fileno=int(listener)), connection, FrozenPlan(Path(folder)))
    leave(0)


if __name__ == "__main__":
    main(*sys.argv[1:])
