"""A policy as one JSON file. It holds values, and the names of the classes in `PARTS` alone."""

import dataclasses
import hashlib
import json
import math
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from bakeoff import __version__, registry
from bakeoff.core.fit import SameEffect
from bakeoff.errors import BakeoffError
from bakeoff.limits import MAX_POLICY_BYTES
from bakeoff.parts import Part
from bakeoff.policy.listing import CUTOFFS, Listing
from bakeoff.writing import explaining_failure, write_whole

if TYPE_CHECKING:
    from bakeoff.policy.policy import Policy

FORMAT, VERSION = "Bakeoff policy", 1
# A file holds these names and their classes' fields. Change either only with a migration.
PARTS = {
    "policy": "policy.policy:Policy",
    "evidence": "policy.policy:Evidence",
    "support": "policy.policy:Support",
    "cut-off": "policy.cutoff:Cutoff",
    "spread": "policy.drift:Spread",
    "decision": "policy.settings:DecisionSettings",
    "schema": "tables.new_rows:Schema",
    "notation": "tables.notation:Notation",
    "quantity": "tables.columns:Quantity",
    "labels": "tables.columns:Labels",
    "rule": "policy.rule:RuleFit",
    "branch": "policy.rule:Branch",
    "split": "policy.rule:Split",
    "leaf": "policy.rule:Leaf",
    "same effect": "core.fit:SameEffect",
    "by offer": "models.pairs:FitByOffer",
    "shifted": "models.precision:Shifted",
    "encoder": "models.encoding:Encoder",
    "engineered": "models.compose.features:EngineeredFit",
    "distilled": "models.distilled.fit:Distilled",
    "student": "models.distilled.student:Student",
    "flat": "models.learners.nuisances:Flat",
    "effect regression": "models.learners.meta:EffectRegression",
    "by arm": "models.learners.t_learner:ArmModels",
    "x blend": "models.learners.x_learner:Blend",
    "lightgbm": "models.lightgbm.model:LightGBMFit",
    "booster": "models.lightgbm.booster:StoredBooster",
    "tree": "models.lightgbm.trees:Tree",
    "layout": "models.lightgbm.inputs:FeatureLayout",
    "regression": "models.regression.base:RegressionFit",
    "logit": "models.regression.logit:LogitFit",
    "posterior": "models.regression.posterior:Posterior",
    "main effects": "models.regression.formula:MainEffects",
    "products": "models.regression.formula:Products",
    "formula": "models.regression.formula:FormulaicTerms",
    "regularised": "models.regularised.model:RegularisedFit",
    "boosted additive": "models.regularised.boosted_additive:BoostedAdditive",
    "additive": "models.regularised.additive:Additive",
    "term": "models.regularised.basis:ColumnGroup",
    "link": "models.regularised.link:Link",
    "boosted": "models.regularised.boosting:Trees",
}
# Of these, only what decides is saved.
_INSIDE: dict[str, Callable[[Any], Any]] = {
    "bakeoff.models.learners.meta:MetaFit": lambda fit: fit.learned.effects,
    "bakeoff.models.compose.tuning:TunedFit": lambda fit: fit.inner,
    "bakeoff.models.compose.choose:ChosenFit": lambda fit: fit.inner,
    "bakeoff.models.constant:ConstantFit": lambda fit: SameEffect(fit.effect),
}
_NEEDLESS = ("teacher", "averages")
_NAMES = {f"bakeoff.{target}": name for name, target in PARTS.items()}
_ARRAYS = {"f": np.float64, "i": np.int64}


def write_policy(policy: Policy, path: Path) -> None:
    if path.exists() and path.stat().st_size and not _starts_like_a_policy(path):
        raise BakeoffError(f"{path} is not a saved policy. Move it, or choose another name.")
    try:
        # Intervals that are the deciding fit's own are saved once.
        shared = policy.intervals is policy.fit
        body = _plain(dataclasses.replace(policy, intervals=None) if shared else policy)
    except TypeError as error:
        raise BakeoffError(
            f"{policy.source} can't be saved as data, since it holds {error}. Name another with "
            "--model: auto, lightgbm, linear, policy_tree, or a learner on lightgbm, linear or "
            "its default base. Or decide without saving."
        ) from None
    content = {"policy": body, "own_intervals": shared}
    head = {
        "format": FORMAT,
        "version": VERSION,
        "bakeoff": __version__,
        "sha256": _digest(content),
    }
    head["about"] = repr(policy).splitlines()
    text = json.dumps(head, indent=1).removesuffix("\n}") + ",\n " + _compact(content)[1:] + "\n"
    if len(text) > MAX_POLICY_BYTES:
        raise BakeoffError(
            f"{policy.source} takes over {MAX_POLICY_BYTES:,} bytes. Use a smaller model."
        )
    with explaining_failure(path):
        write_whole(path.resolve(), text.encode())


def read_policy(path: Path) -> Policy:
    try:
        with path.open("rb") as file:
            text = file.read(MAX_POLICY_BYTES + 1)
    except OSError as error:
        raise BakeoffError(f"can't read the policy {path}: {error.strerror}.") from None
    if FORMAT.encode() not in text[:200] or len(text) > MAX_POLICY_BYTES:
        raise BakeoffError(f"{path} is not a saved policy. `bakeoff export` writes one.")
    try:
        saved = json.loads(text)
        if (version := int(saved["version"])) <= VERSION:
            return _checked(saved)
    except Exception as error:  # Whatever the file holds, this is all that there is to say.
        raise BakeoffError(
            f"{path} is damaged or has been edited. Export the policy again."
        ) from error
    raise BakeoffError(
        f"{path} has format {version}, and this Bakeoff reads up to {VERSION}. Upgrade Bakeoff."
    )


def _checked(saved: dict[str, Any]) -> Policy:
    content = {key: saved[key] for key in ("policy", "own_intervals")}
    if _digest(content) != saved["sha256"] or content["policy"]["is"] != "policy":
        raise ValueError("the digest differs")
    policy: Policy = _restored(content["policy"])
    if content["own_intervals"]:
        policy = dataclasses.replace(policy, intervals=policy.fit)
    # Parts that don't fit together fail here, and not on the user's rows.
    columns, listings = policy.schema.columns, [Listing(policy, cutoff) for cutoff in CUTOFFS]
    row = {n: np.full(8, getattr(columns.get(n), "high", 0.0)) for n in policy.schema.required}
    for listing in listings:
        # A sound formula, too, may have no value for this row.
        with suppress(BakeoffError), np.errstate(all="ignore"):
            listing.of(policy.schema.of_numbers(row, row))
        "".join([repr(policy), *listing.notes()])
    return policy


def _starts_like_a_policy(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return FORMAT.encode() in file.read(200)


def _compact(value: object) -> str:
    return json.dumps(value, separators=(",", ":"), allow_nan=False)


def _digest(content: object) -> str:
    return hashlib.sha256(_compact(content).encode()).hexdigest()


def _plain(value: Any) -> Any:
    """Raises a `TypeError` that names what can't be saved."""
    match value:
        case np.generic():
            return _plain(value.item())
        case float() if not math.isfinite(value):
            return {"is": "number", "text": str(value)}
        case None | bool() | int() | float() | str():
            return value
        case list() | tuple():
            return [*map(_plain, value)]
        case frozenset():
            return {"is": "set", "items": sorted(value)}
        case Mapping():
            return {"is": "mapping", "items": _plain([*value.items()])}
        case pd.Index():
            return {"is": "levels", "items": _plain(value.tolist())}
        case np.ndarray() if value.dtype.kind in _ARRAYS:
            items = _plain(value.ravel().tolist())
            return {"is": "array", "of": value.dtype.kind, "shape": value.shape, "items": items}
    kind = type(value)
    target = f"{kind.__module__}:{kind.__name__}"
    if inner := _INSIDE.get(target):
        return _plain(inner(value))
    if target not in _NAMES:
        raise TypeError(f"a {type(getattr(value, 'estimator', value)).__name__}")
    if hasattr(value, "as_data"):
        fields = value.as_data()
    elif isinstance(value, Part):
        fields = dict(value)
    else:
        names = (field.name for field in dataclasses.fields(value))
        fields = {name: getattr(value, name) for name in names if name not in _NEEDLESS}
    return {"is": _NAMES[target], **{name: _plain(own) for name, own in fields.items()}}


def _restored(plain: Any) -> Any:
    if isinstance(plain, list):
        return tuple(map(_restored, plain))
    if not isinstance(plain, dict):
        return plain
    fields = {name: _restored(own) for name, own in plain.items() if name != "is"}
    match plain["is"]:
        case "number":
            return float(fields["text"])
        case "set":
            return frozenset(fields["items"])
        case "mapping":
            return dict(fields["items"])
        case "levels":
            return pd.Index(list(fields["items"]))
        case "array":
            return np.array(fields["items"], _ARRAYS[fields["of"]]).reshape(fields["shape"])
    kind = registry.load(f"bakeoff.{PARTS[plain['is']]}")
    return getattr(kind, "from_data", kind)(**fields)
