"""A rehearsal's config, drafted from a study of a file."""

import io
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedMap

from bakeoff.config.loading import blaming, load_config
from bakeoff.errors import BakeoffError
from bakeoff.limits import MAX_VALUES
from bakeoff.scenarios.file.scenario import File
from bakeoff.scenarios.fitted.scenario import Like
from bakeoff.verdict.wording import round_count

SEEDS, FEWER_SEEDS = 30, 15
"""The second is for a grid of more than `MANY_ROWS` in all."""
FEWEST_ROWS, MANY_ROWS = 400, 300_000
"""Sizes that are drafted stay between these, but the file's own is always among them."""
HEADING = """\
# A rehearsal: each seed is a simulated world like the file, in which the true effects are known.
# To see what sizes earn in all, add `population` to `decision`: how many rows the decision is for.
"""


def draft_rehearsal(path: Path) -> str:
    """For the folder of `path`, so that the paths in it still hold."""
    config, document = load_config(path)
    scenarios, n_rows = {}, 0
    for name, (first, *others) in config.scenarios.items():
        if isinstance(file := first.scenario, File) and file.treatment and not others:
            with blaming(document, "scenarios", name):
                design = Like(like=file).prepare().design
            sizes = _sizes(design.n_train, len(design.covariates))
            n_rows += sum(sizes)
            given = document.settings["scenarios"][name]
            scenarios[name] = {"like": _on_lines(given), "vary": {"n_train": sizes}}
    if not scenarios:
        raise BakeoffError(
            f"{path} has no scenario with a `file` and a `treatment`, and without `vary`. "
            "`bakeoff init --data` writes one."
        )
    kept = {key: document.settings.get(key) for key in ("models", "decision", "time_limit")}
    seeds = FEWER_SEEDS if n_rows > MANY_ROWS else SEEDS
    settings = {"name": f"{config.name}_rehearsal", "seeds": seeds, "scenarios": scenarios}
    settings |= {key: own for key, own in kept.items() if own is not None}
    settings["metrics"] = ["regret", "effect_rmse", "pred_rmse"]
    writer, text = YAML(), io.StringIO()
    writer.default_flow_style, writer.width = None, 100
    writer.dump(settings, text)
    return HEADING + text.getvalue()


def _sizes(n_rows: int, n_columns: int) -> list[int]:
    most = min(MANY_ROWS, MAX_VALUES // (2 * n_columns))
    others = (round_count(n_rows * 4.0**power) for power in (-2, -1, 1, 2))
    sizes = sorted([n_rows, *(size for size in others if FEWEST_ROWS <= size <= most)])
    return sizes[1:] if len(sizes) > 3 and sizes[0] < n_rows / 8 else sizes


def _on_lines(settings: dict[str, Any]) -> CommentedMap:
    found = CommentedMap(settings)
    found.fa.set_block_style()
    return found
