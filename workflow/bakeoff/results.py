"""A study's results in Python: its tables, its policies, and how a notebook shows them."""

import base64
import html
import os
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from bakeoff.errors import BakeoffError, in_python, unknown
from bakeoff.execution.stages.publish import RESULT_NAME, Publication
lazy from bakeoff.summary.csv import read_csv
lazy from bakeoff.summary.headlines import BRIEF_TOPICS, FIRST_TOPICS

if TYPE_CHECKING:
    import pandas as pd

    from bakeoff.policy.policy import Policy

TOPICS = ("average_effect", "individual_effects", "prediction", "failures")
FIGURES = ("policy_values", "uplift", "winners")
"""Those that a notebook shows. The report has them all."""


@dataclass(frozen=True)
class _Saved(Publication):
    """Its name is the folder's whole path."""

    held: Mapping[str, bytes] = field(default_factory=dict)

    def _stored(self) -> dict[str, bytes]:
        return dict(self.held)

    @property
    def _owner(self) -> str:
        return "Results.save"


def _without_study(model: str | None, scenario: str | None) -> Policy:
    raise BakeoffError("published tables hold no policy. Use the results of bakeoff.run().")


@dataclass(frozen=True, repr=False)
class Results:
    """A study's published tables. `results.summary` and `results["summary"]` read summary.csv."""

    folder: Path | None
    """None for those of `compare`, which are held in memory."""
    _held: Mapping[str, bytes] = field(default_factory=dict)
    _policy: Callable[[str | None, str | None], Policy] = field(
        default=_without_study, compare=False
    )

    def _names(self) -> list[str]:
        if (folder := self.folder) is None:
            return sorted(self._held)
        return sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*.*"))

    def _read(self, name: str) -> bytes:
        return self._held[name] if self.folder is None else (self.folder / name).read_bytes()

    @property
    def tables(self) -> list[str]:
        names = (name for name in self._names() if "/" not in name and name.endswith(".csv"))
        return [name.removesuffix(".csv") for name in names]

    def __getitem__(self, table: str) -> pd.DataFrame:
        if table not in self.tables:
            raise KeyError(unknown("table", table, self.tables))
        return read_csv(self._read(f"{table}.csv"))

    def __getattr__(self, table: str) -> pd.DataFrame:
        if table.startswith("_") or table == "folder":
            raise AttributeError(table)
        try:
            return self[table]
        except KeyError as error:
            raise AttributeError(*error.args) from None

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self.tables]

    def policy(self, model: str | None = None, *, scenario: str | None = None) -> Policy:
        """The recommended policy, or that of the named model."""
        with in_python():
            return self._policy(model, scenario)

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write the tables, figures and report. Only what was saved there before is replaced."""
        files = {name: self._read(name) for name in self._names() if RESULT_NAME.fullmatch(name)}
        try:
            _Saved(str(Path(folder).resolve()), Path(), (), held=files).publish()
        except OSError as error:
            raise BakeoffError(f"can't write to {folder}: {error.strerror}.") from None
        except BakeoffError as error:
            raise BakeoffError(
                re.sub(
                    r"give the study another `name`|Give one of them another name",
                    "save to another folder",
                    str(error),
                )
            ) from None

    def _sentences(self) -> list[str]:
        found = self["findings"]
        several = found["scenario"].nunique() > 1
        return [
            f"{row.scenario}: " * several + str(row.text)
            for topic in (*BRIEF_TOPICS, *FIRST_TOPICS, *TOPICS)
            for row in found[found["topic"] == topic].itertuples()
        ]

    def __repr__(self) -> str:
        return "\n".join([*self._sentences(), f"Tables: {', '.join(self.tables)}."])

    def _repr_html_(self) -> str:
        *sentences, tables = (f"<p>{html.escape(line)}</p>" for line in repr(self).splitlines())
        if "report.html" in self._names():
            report = self._read("report.html").decode()
            sentences = [report.partition('<section id="brief">')[2].partition("</section>")[0]]
        images = (
            f'<img src="data:image/png;base64,{base64.b64encode(self._read(name)).decode()}" '
            f'alt="{figure}" width="640">'
            for figure in FIGURES
            for name in self._names()
            if name.startswith(f"figures/{figure}")
        )
        return "\n".join([*sentences, *images, tables])
