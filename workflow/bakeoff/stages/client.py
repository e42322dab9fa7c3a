"""The command behind every rule. It asks the run's warm process to do the job, if there is one.

It is run by path, without site-packages, so that it starts in milliseconds.
"""

import os
import socket
import sys
from contextlib import suppress


def main(arguments: list[str]) -> int:
    with suppress(OSError), socket.socket(socket.AF_UNIX) as server:
        server.connect(f"{arguments[0]}/warm.socket")
        socket.send_fds(server, ["\0".join(arguments).encode()], [2])
        if server.recv(1):
            # Accepted. The next byte is the exit code, unless the job is killed.
            return (server.recv(1) or b"\1")[0]
    os.execv(sys.executable, [sys.executable, "-P", "-m", "bakeoff.stages", *arguments])


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
