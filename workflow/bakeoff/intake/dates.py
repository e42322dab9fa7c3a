"""Dates, as days since 1970."""

import re
import unicodedata

import numpy as np
import pandas as pd

from bakeoff.data import Floats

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
_TIMES = ("", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p")


def looks_like_date(text: str) -> bool:
    return bool(_DATE.fullmatch(unicodedata.normalize("NFKC", text)))


def date_patterns(texts: list[str]) -> list[str]:
    """The patterns that fit some of the first texts."""
    return [p for p in (ISO, *_DAYS) if not np.isnan(days(texts[:20], p)).all()]


def days(texts: list[str], pattern: str) -> Floats:
    """NaN for a text that doesn't fit the pattern, with or without a time of day."""
    written = pd.Series([unicodedata.normalize("NFKC", text) for text in texts], dtype=object)
    values = np.full(len(texts), np.nan)
    for time in ("",) if pattern == ISO or re.search("%[HIMSp]", pattern) else _TIMES:
        left = np.isnan(values)
        moments = pd.to_datetime(written[left], format=pattern + time, errors="coerce", utc=True)
        values[left] = (moments.dt.tz_localize(None).to_numpy() - np.datetime64(0, "s")) / _DAY
        if not np.isnan(values).any():
            break
    return values


_DAY = np.timedelta64(1, "D")
