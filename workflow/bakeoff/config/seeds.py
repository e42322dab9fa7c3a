"""Reading `seeds`: a count, or a list of seeds and ranges."""

import re

from bakeoff.errors import SettingError
from bakeoff.limits import MAX_SEED, MAX_SEEDS

HOW = "Give a count such as 1000, or a list such as [123, 200-250]."


def parse_seeds(given: object) -> tuple[int, ...]:
    if isinstance(given, str) and not given.strip().isdecimal():
        if re.fullmatch(r"\d{1,3}(,\d{3})+", given.strip()):
            raise SettingError(f"'{given}' could be a count or a list. {HOW}")
        given = given.strip("[] ").split(",")
    elif not isinstance(given, list | tuple):
        if not str(given).strip().isdecimal() or int(str(given)) < 1:
            raise SettingError(f"{given} isn't a number of seeds. {HOW}")
        given = [f"1-{given}"]
    seeds: set[int] = set()
    for item in given:
        bounds = re.fullmatch(r"\s*(\d+)\s*(?:-\s*(\d+)\s*)?", str(item))
        first, last = (int(bounds[1]), int(bounds[2] or bounds[1])) if bounds else (1, 0)
        if not 0 <= first <= last <= MAX_SEED:
            raise SettingError(f"'{item}' isn't a seed or a rising range of seeds. {HOW}")
        seeds.update(range(first, min(last, first + MAX_SEEDS) + 1))
        if len(seeds) > MAX_SEEDS:
            raise SettingError(f"the limit is {MAX_SEEDS:,} seeds. Ask for fewer.")
    if not seeds:
        raise SettingError(f"the list is empty. {HOW}")
    return tuple(sorted(seeds))


def format_seeds(seeds: tuple[int, ...]) -> list[int | str]:
    """The shortest list that `parse_seeds` reads back as these."""
    chosen = set(seeds)
    firsts = [seed for seed in seeds if seed - 1 not in chosen]
    lasts = [seed for seed in seeds if seed + 1 not in chosen]
    return [a if a == b else f"{a}-{b}" for a, b in zip(firsts, lasts, strict=True)]
