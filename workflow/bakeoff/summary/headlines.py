"""What comes first, at the terminal and in the report."""

from collections.abc import Collection

from bakeoff.study.results import Study

FIRST_TOPICS = ("overlap", "targeting", "offers", "change", "sensitivity", "adjustment", "reversal")
MOST_METRICS = 6


def headline_metrics(study: Study, scored: Collection[str], deciding: Collection[str]) -> list[str]:
    """The config's metrics. If it names none and many apply, those that decide the questions."""
    names = [name for name in study.shown or study.metrics if name in scored]
    if study.shown is None and len(names) > MOST_METRICS:
        return [name for name in names if name in deciding]
    return names
