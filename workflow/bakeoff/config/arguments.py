"""The arguments of `compare`, which stand in for a config."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from bakeoff.config.document import Document
from bakeoff.errors import Place
from bakeoff.models.base import Model

SCENARIO, WHOLE = "data", "(the whole config)"


class Arguments(Document):
    """Its paths are relative to the caller's folder."""

    @classmethod
    def of(cls, study: Mapping[str, Any], scenario: Mapping[str, Any]) -> Arguments:
        """NumPy's and pandas' values become plain ones."""
        scenarios = {SCENARIO: {"kind": "file", **_plain(scenario)}}
        return cls(Path.cwd() / "arguments", b"", {**_plain(study), "scenarios": scenarios})

    def message(self, place: Place, problem: str) -> str:
        """`argument['key']: problem`. Steps of `place` that weren't given are skipped."""
        steps: list[str] = []
        given = self.settings | self.settings["scenarios"][SCENARIO]
        for step in place[2:] if place[:1] == ("scenarios",) else place:
            if isinstance(given, Mapping) and (step in given or not steps):
                given = given.get(step)
                steps.append(f"[{step!r}]" if steps else str(step))
        return f"{''.join(steps)}: {problem}" if steps else problem


def _plain(given: Any) -> Any:
    """Wherever a model is expected, an estimator or a model's class will do too."""
    if isinstance(given, Mapping):
        literal = ("estimator", "params") if "kind" in given else ()
        return {str(key): own if key in literal else _plain(own) for key, own in given.items()}
    if isinstance(given, list | tuple):
        return [*map(_plain, given)]
    if hasattr(given, "tolist"):
        return given.tolist()
    if isinstance(given, type) and issubclass(given, Model):
        return given.model_construct()
    if isinstance(given, Model) or not hasattr(given, "fit"):
        return given
    is_causal = hasattr(given, "effect") or given.__module__.startswith("econml.")
    return {"kind": "econml" if is_causal else "sklearn", "estimator": given}
