"""LightGBM without its scikit-learn classes, which would add a second to its import.

This copy is then taken out of `sys.modules`, so that all other code gets the whole library. Its
objects can't be pickled: store a booster as text.
"""

import sys

__all__ = ["lightgbm"]

_hides_sklearn = "sklearn" not in sys.modules
if _hides_sklearn:
    sys.modules["sklearn"] = None  # type: ignore[assignment]
try:
    import lightgbm
finally:
    if _hides_sklearn:
        for _name in list(sys.modules):
            if _name.partition(".")[0] in ("lightgbm", "sklearn"):
                del sys.modules[_name]
