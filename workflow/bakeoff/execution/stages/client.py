"""The command behind every rule. It asks the run's warm process to do the job, if there is one.

It is run by path, without site-packages, and imports only built-in modules: `socket` and `os`
would double its time.
"""

import _socket
import posix
import sys


def ask_warm_process(arguments: list[str]) -> int | None:
    """The job's exit code, or None if nothing accepts the job."""
    server = _socket.socket(_socket.AF_UNIX)
    standard_error = (_socket.SOL_SOCKET, _socket.SCM_RIGHTS, (2).to_bytes(4, sys.byteorder))
    try:
        server.connect(f"{arguments[0]}/warm.socket")
        server.sendmsg(["\0".join(arguments).encode()], [standard_error])
        # One byte accepts the job. The next is its exit code, unless it is killed.
        if not server.recv(1):
            return None
        if not (code := server.recv(1)):
            posix.write(2, b"bakeoff: a job's process died, perhaps for lack of memory.\n")
        return code[0] if code else 1
    except OSError:
        return None


if __name__ == "__main__":
    if (code := ask_warm_process(sys.argv[1:])) is not None:
        sys.exit(code)
    posix.execv(
        sys.executable, [sys.executable, "-P", "-m", "bakeoff.execution.stages", *sys.argv[1:]]
    )
