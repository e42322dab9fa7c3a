"""The decision list as a file, and what to say of it."""

import codecs
import shutil
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO

import pandas as pd

from bakeoff.core.rows import Floats
from bakeoff.errors import BakeoffError
from bakeoff.policy.policy import Policy
from bakeoff.summary.csv import NEEDS_GUARD, csv_bytes
from bakeoff.tables.table import as_text
from bakeoff.verdict.wording import counted
from bakeoff.writing import explaining_failure, replacing

REMARKS = {
    "unstable": "Actions that a refit or a new lottery may change: {:,}. See `stability`.",
    "marked": "Rows unlike the training rows, or without overlap: {:,}. See `caution`.",
    "guarded": "Ids with a ' put in front, so that no spreadsheet runs them: {:,}.",
}


def refuse_overwriting(output: Path, inputs: Iterable[Path]) -> None:
    for path in inputs:
        if output.resolve().is_relative_to(path.resolve()):
            raise BakeoffError(f"the output would overwrite {path.name}. Choose another with -o.")
    if output.exists():
        with output.open("rb") as file:
            header = file.readline(10_000)
        if header and b",effect,net_gain,action,stability,caution" not in header:
            raise BakeoffError(f"{output} is not a decision list. Move it, or change -o.")


@dataclass
class ListFile:
    draft: IO[bytes]
    is_ascii: bool = True
    actions: Counter[str] = field(default_factory=Counter)
    costs: Counter[str] = field(default_factory=Counter)
    remarks: Counter[str] = field(default_factory=Counter)

    def add(self, table: pd.DataFrame, weights: Floats | None) -> None:
        table.isetitem(0, pd.array(as_text(table.iloc[:, 0].to_numpy()).tolist(), "str"))
        content, header = csv_bytes(table), csv_bytes(table.iloc[:0])
        self.draft.write(content.removeprefix(header) if self.draft.tell() else content)
        self.is_ascii &= content.isascii()
        ids, columns = table.iloc[:, 0], table.iloc[:, 1:]
        self.actions.update(columns["action"].tolist())
        if "cost" in columns:
            spent = columns["cost"] * (1 if weights is None else weights)
            self.costs.update(
                {str(arm): own.sum() for arm, own in spent.groupby(columns["action"])}
            )
        self.remarks.update(
            unstable=(columns["stability"] < 1).sum(),
            marked=(columns["caution"] != "").sum(),
            guarded=ids.str.match(NEEDS_GUARD).sum(),
        )

    def summary(self, output: Path, policy: Policy) -> Iterator[str]:
        n_rows = self.actions.total()
        n_treated = n_rows - self.actions["control"]
        yield f"Wrote {output}: treat {n_treated:,} of {n_rows:,} rows, by {policy.source}."
        for arm in policy.offers if len(policy.offers) > 1 else ():
            yield f"  {arm}: {counted(self.actions[arm], 'row')}, costing {self.costs[arm]:,.2f}."
        if self.costs:
            yield f"The total cost is {self.costs.total():,.2f}."
        yield from (text.format(n) for name, text in REMARKS.items() if (n := self.remarks[name]))


@contextmanager
def writing_list(output: Path) -> Iterator[ListFile]:
    """Excel garbles all but ASCII without a byte-order mark, though some programs trip on one."""
    with explaining_failure(output), tempfile.TemporaryFile(dir=output.parent) as draft:
        yield (listed := ListFile(draft))
        with replacing(output.resolve()) as file:
            file.write(b"" if listed.is_ascii else codecs.BOM_UTF8)
            draft.seek(0)
            shutil.copyfileobj(draft, file)
