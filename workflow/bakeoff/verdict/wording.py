"""Numbers and names, as they stand in a sentence."""

import math
import unicodedata
from collections.abc import Iterable
from decimal import Decimal
from itertools import accumulate

import numpy as np

from bakeoff.core.mean import Mean

SUSPECT = "†"
SUSPECT_NOTE = f"{SUSPECT} Its covariates don't identify the effect."

QUESTION_NAMES = {
    "prediction": "prediction",
    "individual_effects": "individual effects",
    "average_effect": "the average effect",
    "decision": "the decision",
}
_UNITS = ((1e6, " million"), (1e9, " billion"), (1e12, " trillion"))


def number(value: float, digits: int = 3) -> str:
    if math.isnan(value):
        return "unknown"
    if 10**digits <= abs(value) * 1.001 < 1e15:
        return f"{float(f'{value:.{max(digits, 6)}g}'):,.0f}"
    if 1e-7 <= abs(value) < 1e-4:
        return f"{Decimal(f'{value:#.{digits}g}'):f}"
    return f"{value:#.{digits}g}".replace(".e", "e").rstrip(".") if value else "0"


def apart(first: float, second: float) -> tuple[str, str]:
    """Two numbers, with enough digits to show how they differ."""
    gap, size = abs(first - second), max(abs(first), abs(second))
    digits = min(max(3, 2 + int(math.log10(size / gap))), 7) if gap > 1e-9 * size else 3
    return number(first, digits), number(second, digits)


def with_error(value: float, se: float) -> str:
    """As many digits as the error supports."""
    if math.isnan(value):
        return ""
    if not (0 < se < math.inf and 0 < abs(value) < math.inf):
        return number(value, 4)
    digits = math.floor(math.log10(abs(value))) - math.floor(math.log10(se)) + 2
    unit, name = next((own for own in _UNITS if 1 <= max(abs(value), se) / own[0] < 1e3), (1, ""))
    return f"{number(value / unit, min(max(digits, 1), 6))} ± {number(se / unit, 2)}{name}"


def round_count(count: float) -> int:
    """To two significant digits."""
    return int(float(f"{count:.2g}"))


def about(value: float, digits: int = 2) -> str:
    """A round number, written out in full."""
    return f"{Decimal(f'{value + 0.0:.{digits}g}'):,f}".replace("-", "−")


def with_range(value: float, lower: float, upper: float) -> tuple[str, str]:
    """A number and its range, if it has one, as round as that range allows."""
    if not lower < upper:
        return about(value), ""
    places = -math.floor(math.log10(max(upper - lower, abs(value) / 100) / 7))
    middle, low, high = (
        f"{round(own, places) + 0.0:,.{max(places, 0)}f}".replace("-", "−")
        for own in (float(value), float(lower), float(upper))
    )
    return middle, f"{low} to {high}"


def figure(value: float) -> str:
    if abs(value) >= 100:
        return f"{value:,.0f}"
    return np.format_float_positional(value + 0.0, 3, fractional=False, trim="-")


def with_interval(mean: Mean) -> str:
    if math.isnan(mean.lower):
        return f"{figure(mean.value)} (with no interval)"
    return f"{figure(mean.value)} (95% interval {figure(mean.lower)} to {figure(mean.upper)})"


def mean_cell(mean: float, se: float, failed: int) -> str:
    text = with_error(mean, se)
    return f"{text} ({failed:,} failed)".strip() if failed else text or "n/a"


def short(text: str, width: int = 26) -> str:
    """One line of at most `width` Latin letters' room, cut in the middle."""
    text = " ".join(text.split())
    widths = [1 + (unicodedata.east_asian_width(letter) in "WF") for letter in text]
    if sum(widths) <= width:
        return text
    head, tail = (sum(w < width / 2 for w in accumulate(side)) for side in (widths, widths[::-1]))
    return f"{text[:head]}…{text[len(text) - tail :]}"


def percent(share: float) -> str:
    """Never rounded to 0% or 100% unless it is so."""
    for digits in range(4):
        text = f"{100 * share:.{digits}f}"
        if share in (0, 1) or 0 < float(text) < 100:
            break
    return f"{text}%"


def counted(n: int, noun: str) -> str:
    return f"{n:,} {noun}{'' if n == 1 else 's'}"


def listed(words: Iterable[str], limit: int = 6) -> str:
    items = list(words)
    if len(items) > limit:
        items[limit - 1 :] = [f"{len(items) - limit + 1} others"]
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def suspect(adjustment: str) -> bool:
    """Whether the graph says that a model's covariates don't identify the effect."""
    return adjustment.startswith(("invalid", "unidentified"))


def marked(name: str, *adjustments: str) -> str:
    """A model's name, with a mark if any of its adjustments is suspect."""
    return name + f" {SUSPECT}" * any(map(suspect, adjustments))
