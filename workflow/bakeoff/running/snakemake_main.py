"""`python -m snakemake`, quicker to start.

Snakemake imports every installed plugin, and the SLURM plugin imports pandas and NumPy for a report
that is seldom asked for. Here they load only if they are used.
"""

import sys
from importlib import import_module
from types import ModuleType
from typing import Any

from bakeoff.processes import collect_less_garbage, use_one_thread


class Deferred(ModuleType):
    """`importlib.util.LazyLoader` won't do: `import` itself sets it off."""

    def __getattr__(self, name: str) -> Any:
        if sys.modules.get(self.__name__) is self:
            del sys.modules[self.__name__]
        return getattr(import_module(self.__name__), name)


def defer_heavy_imports() -> None:
    sys.modules.update({name: Deferred(name) for name in ("numpy", "pandas")})


if __name__ == "__main__":
    use_one_thread()
    collect_less_garbage()
    defer_heavy_imports()
    import_module("snakemake.cli").main()
