"""Dates, as days since 1970."""

import re
import unicodedata

import numpy as np
import pandas as pd

from bakeoff.core.rows import Floats, Mask
from bakeoff.tables.table import Cells

ISO = "ISO8601"
_MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_DATE = re.compile(
    r"(?:\d{1,4}([-/.])\d{1,2}\1\d{1,4}|\d{4}年\d{1,2}月\d{1,2}日"
    rf"|\d{{1,2}}[- ]{_MONTH}[- ]\d{{2,4}}|{_MONTH} \d{{1,2}},? \d{{4}})(?:[ T]\d.*)?",
    re.IGNORECASE,
)
_DAYS = (
    "%Y年%m月%d日",
    *(
        mark.join(order)
        for mark in "/.-"
        for year in ("%Y", "%y")
        for order in (("%d", "%m", year), ("%m", "%d", year), (year, "%m", "%d"))
    ),
    *(
        pattern.replace("%b", month)
        for month in ("%b", "%B")
        for pattern in ("%d %b %Y", "%d-%b-%Y", "%d-%b-%y", "%b %d, %Y", "%b %d %Y")
    ),
)
_TIMES = ("", " %H:%M", " %H:%M:%S", " %H:%M:%S.%f", " %I:%M %p", " %I:%M:%S %p")
# One time with nanoseconds would make pandas reject every year after 2262.
_NANOSECONDS = re.compile(r"(?<=\.\d{6})\d+")
_DAY = np.timedelta64(1, "D")
_YEAR_2050 = 29_220


def looks_like_date(text: str) -> bool:
    return bool(_DATE.fullmatch(unicodedata.normalize("NFKC", text)))


def looks_like_serial(text: str) -> bool:
    """A spreadsheet's count of days since 1900, for a year from 1927 to 2091."""
    return bool(re.fullmatch(r"[1-6]\d{4}(?:[.,]\d+)?", text))


def in_doubtful_century(cells: Cells, values: Floats) -> Mask:
    """pandas reads the years 50 to 68 as 2050 to 2068, and spreadsheets as 1950 to 1968."""
    doubtful = values >= _YEAR_2050
    doubtful[doubtful] = [not re.search(r"\d{4}", text) for text in cells[doubtful].tolist()]
    return doubtful


def date_patterns(texts: list[str]) -> list[str]:
    """The patterns that fit some of the first texts."""
    return [p for p in (ISO, *_DAYS) if not np.isnan(days(texts[:20], p)).all()]


def days(texts: list[str], pattern: str) -> Floats:
    """NaN for a text that doesn't fit the pattern, with or without a time of day."""
    texts = [_NANOSECONDS.sub("", unicodedata.normalize("NFKC", text)) for text in texts]
    if pattern == ISO:
        texts = [text.removesuffix(" UTC") for text in texts]
    shortest = _shortest(pattern)
    written = pd.Series([text if len(text) >= shortest else "" for text in texts], dtype=object)
    values = np.full(len(texts), np.nan)
    for time in ("",) if pattern == ISO or re.search("%[HIMSp]", pattern) else _TIMES:
        left = np.isnan(values)
        moments = pd.to_datetime(written[left], format=pattern + time, errors="coerce", utc=True)
        values[left] = since_1970(moments.dt.tz_localize(None).to_numpy())
        if not np.isnan(values).any():
            break
    return values


def since_1970(moments: Cells) -> Floats:
    return np.asarray((moments - np.datetime64(0, "s")) / _DAY)


def _shortest(pattern: str) -> int:
    """pandas reads `now` and `today` off the clock, and finds %Y%m%d in the amount 123456."""
    return 8 if pattern == ISO or re.fullmatch("(?:%[Ymd]){3}", pattern) else 6
