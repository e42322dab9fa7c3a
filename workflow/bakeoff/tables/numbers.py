"""Numbers as people write them: 1,234.5, 1.234,5, $12, 12%, (12), true."""

import re
import unicodedata

import numpy as np

from bakeoff.core.rows import Floats
from bakeoff.tables.table import Cells

TRUTH = {"true": 1.0, "yes": 1.0, "false": 0.0, "no": 0.0}
_SHORT_TRUTH = ({"t": 1.0, "f": 0.0}, {"y": 1.0, "n": 0.0})

_UNIT = r"[$€£¥₹₩円%\\]"  # Japanese Windows saves the yen sign as a backslash.
_DRESSED = re.compile(
    rf"(?P<sign>[-+]?) ?(?P<before>{_UNIT}?) ?(?P<inner>[-+]?)"
    rf"(?P<digits>[0-9.,](?:[0-9.,' ]*[0-9.,])?)(?P<power>[eE][-+]?[0-9]{{1,3}})?"
    rf" ?(?P<after>{_UNIT}?)(?P<last>-?)"
)
_SIGNS = str.maketrans({"−": "-", "–": "-", "▲": "-", "△": "-", "’": "'"})
_SIMPLE = {p: re.compile(rf"-?[0-9]+(?:[{p}][0-9]+)?") for p in ".,"}
_DIGITS = {
    point: re.compile(
        rf"(?:[0-9]*|[1-9][0-9]{{0,2}}(?:[{group}' ][0-9]{{2,3}})*[{group}' ][0-9]{{3}})"
        rf"(?:[{point}][0-9]*)?"
    )
    for point, group in (".,", ",.")
}


def plain_numbers(cells: Cells) -> Floats | None:
    """The cells as floats if all are written as a program would, and otherwise None."""
    try:
        values = cells.astype(np.float64)
    except ValueError:
        return None
    # Python reads the label 2024_01 as a number.
    return None if (np.strings.find(cells, "_") >= 0).any() else values


def written_numbers(texts: list[str], point: str) -> Floats:
    """NaN for a text that is no number, or whose unit is not the column's."""
    folded = {text.casefold() for text in texts[:5]}
    truth = next((words for words in _SHORT_TRUTH if folded <= set(words)), TRUTH)
    values, first_unit = np.full(len(texts), np.nan), ""
    simple = _SIMPLE[point].fullmatch
    for at, text in enumerate(texts):
        if simple(text):
            values[at] = float(text.replace(",", "."))
        elif text.casefold() in truth:
            values[at] = truth[text.casefold()]
        elif found := _number(text, point):
            value, unit = found
            first_unit = first_unit or unit
            if unit in ("", first_unit):
                values[at] = value
    return values


def _number(text: str, point: str) -> tuple[float, str] | None:
    text = unicodedata.normalize("NFKC", text).translate(_SIGNS)
    if text.startswith("(") and text.endswith(")"):
        text = "-" + text[1:-1]
    parts = _DRESSED.fullmatch(text)
    if not parts or not _DIGITS[point].fullmatch(parts["digits"]) or parts["digits"] == point:
        return None
    sign = parts["sign"] + parts["inner"] + parts["last"]
    unit = parts["before"] + parts["after"]
    if len(sign) > 1 or len(unit) > 1:
        return None
    digits = re.sub(f"[^0-9{point}]", "", parts["digits"]).replace(point, ".")
    power = int((parts["power"] or "e0")[1:]) - 2 * (unit == "%")
    return float(f"{sign}{digits}e{power}"), unit


def zero_padded(cells: Cells) -> bool:
    """Whole numbers such as 00123 are codes, not amounts."""
    if not np.strings.isdigit(cells).all():
        return False
    return bool((np.strings.startswith(cells, "0") & (np.strings.str_len(cells) > 1)).any())
