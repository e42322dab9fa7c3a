"""Running the user's code outside a job, with what it reads noted as it would be in one."""

import pickle
from collections.abc import Callable
from typing import Any

lazy import cloudpickle

from bakeoff import usercode
from bakeoff.cache.keys import Key
from bakeoff.cache.reads import ReadWatcher
from bakeoff.errors import BakeoffError, SettingError
from bakeoff.processes import forks, own_temporary_folder


def watched[T](call: Callable[[], T], subject: Key) -> T:
    """`call()`. If its `subject` has code of the user's, a fork imports that afresh and runs it."""
    if not subject.readers:
        return call()
    with forks(1) as fork:
        result: T = fork.submit(_watch, cloudpickle.dumps(call), subject).result()
    return result


def _watch(pickled: bytes, subject: Key) -> Any:
    usercode.forget_all_but_libraries()
    with own_temporary_folder():
        watcher = ReadWatcher(subject.readers, subject.files)
        try:
            result = pickle.loads(pickled)()
        except BakeoffError, OSError, MemoryError:
            raise
        except Exception as error:  # its traceback doesn't leave this process
            raise SettingError(usercode.describe(error)) from error
        watcher.verify()
    return result
