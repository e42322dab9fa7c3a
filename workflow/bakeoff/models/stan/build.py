"""Installing CmdStan and compiling programs, each once per user."""

import hashlib
import os
import platform
import shutil
import subprocess
import tempfile
from pathlib import Path
lazy import asyncio

lazy import rattler
lazy from rattler.shell import ActivationVariables, Shell, activate

from bakeoff.cache.records import read_or_make
from bakeoff.errors import BakeoffError
from bakeoff.home import bakeoff_home
from bakeoff.models.stan.installation import Installation, specification
from bakeoff.writing import locked


def machine_of(cmdstan: Installation) -> str:
    return f"{platform.system()} {platform.machine()} {cmdstan.home} {cmdstan.version}"


def executable_bytes(source: str, cmdstan: Installation) -> bytes:
    name = hashlib.sha256(f"{machine_of(cmdstan)}\n{source}".encode()).hexdigest()[:24]
    path = bakeoff_home() / "programs" / f"{name}.rec"
    # One lock for all programs, since make also builds files inside CmdStan's own folder.
    with locked(bakeoff_home() / "build.lock"):
        if not cmdstan.is_ready:
            _install(cmdstan)
        built = read_or_make(path, "executable", lambda: {"executable": _compile(source, cmdstan)})
        return bytes(built)


def _install(cmdstan: Installation) -> None:
    prefix, wanted, downloads = cmdstan.prefix, specification(), bakeoff_home() / "downloads"
    assert prefix is not None
    if " " in str(prefix):
        raise BakeoffError(
            f"CmdStan can't be built in {prefix}, because make doesn't allow a space in a path. "
            "Set BAKEOFF_HOME to a folder without one."
        )

    async def install() -> None:
        machine, gateway = rattler.VirtualPackage.detect(), rattler.Gateway(downloads / "repodata")
        records = await rattler.solve(
            wanted["channels"], wanted["dependencies"], gateway, virtual_packages=machine
        )
        await rattler.install(
            records, prefix, downloads / "packages", show_progress=False, execute_link_scripts=False
        )

    shutil.rmtree(prefix, ignore_errors=True)
    try:
        asyncio.run(install())
    except Exception as error:
        raise BakeoffError(
            f"couldn't install CmdStan from conda-forge: {error}\n"
            "Check the network, or set CMDSTAN to an installation of your own."
        ) from error
    cmdstan.ready_flag.touch()


def _compile(source: str, cmdstan: Installation) -> bytes:
    # Not in the study's folder, whose name may have a space.
    with tempfile.TemporaryDirectory() as folder:
        program = Path(folder, "program")
        program.with_suffix(".stan").write_text(source, encoding="utf-8")
        # An outer make's flags, as under `make run`, aren't meant for this one.
        environment = {k: v for k, v in os.environ.items() if k not in ("MAKEFLAGS", "MFLAGS")}
        built = subprocess.run(
            ["bash", "-c", f'{_activation(cmdstan)}\nmake "$1"', "bash", program],
            cwd=cmdstan.home,
            env=environment,
            capture_output=True,
            text=True,
            check=False,
        )
        if built.returncode:
            reason = built.stderr.replace(f"'{program}.stan'", "the program").strip()[-2000:]
            raise BakeoffError(f"a Stan program doesn't compile:\n{reason}")
        return program.read_bytes()


def _activation(cmdstan: Installation) -> str:
    """Shell code that puts conda-forge's compiler and its flags in place."""
    if cmdstan.prefix is None:
        return ""
    return activate(
        cmdstan.prefix, ActivationVariables(None, os.get_exec_path()), Shell.bash
    ).script
