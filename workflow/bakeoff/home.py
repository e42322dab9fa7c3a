"""The folder where Bakeoff keeps what belongs to the user rather than to one study."""

import os
import secrets
import tempfile
from contextlib import suppress
from functools import cache
from pathlib import Path

lazy from platformdirs import user_cache_path

from bakeoff.errors import BakeoffError


def bakeoff_home() -> Path:
    return Path(os.environ.get("BAKEOFF_HOME") or user_cache_path("bakeoff")).resolve()


@cache
def signing_key() -> bytes:
    """The secret that marks a cache as this user's own. It is made on first use."""
    folder = bakeoff_home() / "secret"
    try:
        if not folder.exists():
            folder.parent.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=folder.parent) as private:
                Path(private, "key").write_text(secrets.token_hex())
                with suppress(OSError):  # another process was first
                    Path(private).rename(folder)
        return (folder / "key").read_bytes()
    except OSError as error:
        raise BakeoffError(
            f"can't keep Bakeoff's key in {folder}: {error.strerror}. "
            "Set BAKEOFF_HOME to a folder that you can write to."
        ) from None
