"""A run's warm process: it imports each library once, and forks copies of itself to run jobs.

Importing scikit-learn takes longer than most fits. Jobs run the same code either way.
"""

import gc
import signal
import socket
import sys
from contextlib import suppress
from importlib import import_module
from multiprocessing.connection import Connection, wait
from pathlib import Path

from bakeoff.errors import BakeoffError
from bakeoff.execution.stages.frozen import FrozenPlan
from bakeoff.execution.stages.worker import LONGEST_REQUEST, Worker
from bakeoff.processes import leave, own_temporary_folder, use_one_thread


def help_to_plan(planner: Connection) -> None:
    """Run the planner's checks until it sends None, since they import what the jobs will."""
    while check := planner.recv():
        try:
            planner.send(check())
        except BakeoffError as error:
            planner.send(error)


class Server:
    def __init__(self, listener: socket.socket, plan: FrozenPlan) -> None:
        self.listener, self.plan = listener, plan
        self.imported: set[str] = set()
        self.workers: list[Worker] = []

    def serve(self, planner: Connection) -> None:
        """Until the planner's end closes, as it does however the run ends."""
        waiting = self.plan.imports_ahead()
        while True:
            ready = wait([self.listener, planner], 0 if waiting else None)
            self.workers = [worker for worker in self.workers if not worker.has_ended()]
            if planner in ready:
                break
            if ready:
                self._accept_job()
            else:
                self._import(waiting.pop(0))
        for worker in self.workers:
            worker.stop()

    def _import(self, module: str) -> None:
        if module not in self.imported:
            self.imported.add(module)
            # A job that needs a broken module will report it. Some names aren't modules at all.
            with suppress(Exception):
                import_module(module)

    def _accept_job(self) -> None:
        with self.listener.accept()[0] as client, suppress(ConnectionError):
            # Only a look: the worker reads it, and so takes the descriptor that comes with it.
            if request := client.recv(LONGEST_REQUEST, socket.MSG_PEEK):
                needed = self.plan.imports(request.decode().split("\0")[1])
                self._worker_with(needed, client).give(client)

    def _worker_with(self, modules: list[str], client: socket.socket) -> Worker:
        idle = [worker for worker in self.workers if worker.is_idle]
        for worker in idle:
            if worker.imported.issuperset(modules):
                return worker
        for worker in idle:
            worker.stop()
            self.workers.remove(worker)
        for module in modules:
            self._import(module)
        lines = [worker.line for worker in self.workers]
        self.workers.append(Worker(self.imported, [self.listener, client, *lines]))
        return self.workers[-1]


def main(folder: str, listener: str, planner: str) -> None:
    use_one_thread()
    gc.disable()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    with own_temporary_folder(), Connection(int(planner)) as connection:
        help_to_plan(connection)
        Server(socket.socket(fileno=int(listener)), FrozenPlan(Path(folder))).serve(connection)
    leave(0)


if __name__ == "__main__":
    main(*sys.argv[1:])
