"""The brief's chart of gain against spend, as coordinates for an inline SVG."""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd

from bakeoff.verdict.wording import about

WIDTH, HEIGHT, RIGHT, TOP, BOTTOM = 400, 170, 28, 8, 20
LETTER = 7


@dataclass(frozen=True)
class Curve:
    x_label: str
    banded: str
    band: str
    lines: dict[str, str]
    """The points of each policy's line."""
    chosen: tuple[float, float]
    x_ticks: list[tuple[float, str]]
    y_ticks: list[tuple[float, str]]


def curve(spending: pd.DataFrame, plan: pd.Series[float], targets: bool) -> Curve | None:
    """`plan` is the recommended row of totals.csv. The band is that of its policy."""
    costs = spending["spend"].max() > 0
    table = spending[spending["policy"] != "one offer"].set_index("policy")
    table = table.assign(x=table["spend" if costs else "share_treated"])
    table = table[["x", "value", "lower", "upper"]].sort_values("x") * plan["population"]
    point = plan["cost" if costs else "treated"], plan["net_gain"]
    has_lottery = table.loc[["untargeted"], "x"].any()
    banded = "untargeted" if has_lottery and not targets else "targeted"
    main = table.loc[[banded]].dropna()
    heights = np.array([0, point[1], *table["value"], *main["lower"], *main["upper"]])
    low, high, most = heights.min(), heights.max(), max(point[0], table["x"].max())
    if low == high or not most:
        return None
    ys = _ticks(low, high, 5)
    xs = _ticks(0, most, 5 if most < 1e6 else 4)
    left = 8 + LETTER * max(len(about(tick)) for tick in ys)

    def at(x: float, y: float) -> tuple[float, float]:
        across = np.interp(x, (0, most), (left, WIDTH - RIGHT))
        up = np.interp(y, (low, high), (HEIGHT - BOTTOM, TOP))
        return round(float(across), 1), round(float(up), 1)

    def points(rows: pd.DataFrame, column: str) -> str:
        return " ".join("{},{}".format(*at(*row)) for row in rows[["x", column]].to_numpy())

    return Curve(
        "spend" if costs else "number treated",
        banded,
        f"{points(main, 'upper')} {points(main[::-1], 'lower')}",
        {str(policy): points(own, "value") for policy, own in table.groupby("policy")},
        at(*point),
        [(at(tick, 0)[0], about(tick)) for tick in xs],
        [(at(0, tick)[1], about(tick)) for tick in ys],
    )


def _ticks(low: float, high: float, most: int) -> list[float]:
    """Round numbers within the range, with at most `most` steps between them."""
    power = 10.0 ** math.floor(math.log10((high - low) / most))
    step = next(power * size for size in (1, 2, 5, 10) if most * power * size >= high - low)
    return [step * k for k in range(math.ceil(low / step), math.floor(high / step) + 1)]
