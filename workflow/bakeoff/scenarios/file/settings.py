"""A file scenario's keys in the config."""

from collections.abc import Iterator
from typing import Any, Self

from pydantic import Field, field_validator, model_validator

from bakeoff.errors import SettingError
from bakeoff.limits import MAX_ARMS
from bakeoff.parts import InputPath, by_arm, number_or_column
from bakeoff.tables.notation import Notation

_ABOUT_TREATMENT = ("treated", "control", "true_effect", "randomised", "assignment_probability")
_COLUMN_KEYS = (
    "assignment_probability", "weight", "cluster", "true_effect", "id", "treatment", "outcome",
)  # fmt: skip


class FileSettings(Notation):
    """Which file to read, and the role of each column."""

    file: InputPath = Field(
        description="A CSV, Excel, Parquet, JSON Lines, Stata or SAS file, or a Parquet folder."
    )
    test_file: InputPath | None = Field(
        None, description="Rows to judge the models on. Without it, each fold takes a turn."
    )
    outcome: str = Field(description="The outcome's column: numbers, or true and false.")
    positive: str | None = Field(None, description="The value of a text outcome that counts as 1.")
    treatment: str | None = Field(
        None, description="The treatment's column. Without it, models only predict the outcome."
    )
    treated: str | tuple[str, ...] | None = Field(
        None,
        description="The treated arm, or a list of several. Not needed for 0 and 1, or true and "
        "false.",
    )
    control: str | None = Field(
        None, description="The control arm. Rows in any other arm are left out, and counted."
    )
    covariates: tuple[str, ...] | None = Field(
        None,
        description="Columns that were fixed before treatment. "
        "Without a treatment, the default is every other column.",
    )
    categorical: tuple[str, ...] = Field(
        (), description="Covariates that are labels, though they look like numbers or dates."
    )
    id: str | None = Field(None, description="The column that names each unit. Never a covariate.")
    true_effect: str | None = Field(
        None, description="A benchmark's column of true effects. No model sees it."
    )
    randomised: bool = Field(
        False, description="Every row had the same chance of treatment. This is checked."
    )
    assignment_probability: float | str | dict[str, float | str] | None = Field(
        None,
        description="The chance of treatment within the compared arms: a number or a column, or "
        "one for each arm. It implies `randomised`, whose default is each file's own shares.",
    )
    cluster: str | None = Field(
        None, description="A column that groups rows assigned together, or not independent."
    )
    weight: str | None = Field(None, description="A column of how many units each row stands for.")
    folds: int = Field(5, ge=3, le=20, description="The number of folds for cross-fitting.")
    edges: tuple[tuple[str, str], ...] | None = Field(
        None,
        description="A causal graph, as `cause -> effect` or `[cause, effect]`. "
        "Models then adjust for a valid set of the covariates.",
    )
    hidden: tuple[str, ...] = Field((), description="Nodes of `edges` that no model may see.")

    @field_validator("control", "positive", mode="before")
    @classmethod
    def _truth_as_text(cls, value: Any) -> Any:
        return str(value).lower() if isinstance(value, bool) else value

    @field_validator("treated", mode="before")
    @classmethod
    def _one_or_several(cls, given: Any) -> Any:
        if given is None:
            return None
        arms = given if isinstance(given, list | tuple) else [given]
        if not 0 < len(arms) < MAX_ARMS or not all(isinstance(a, str | int | float) for a in arms):
            raise SettingError(f"name an arm, or list 1 to {MAX_ARMS - 1} of them.")
        names = sorted((str(cls._truth_as_text(arm)) for arm in arms), key=str.casefold)
        if len(names) > 1 and "control" in map(str.casefold, names):
            raise SettingError("in a decision list, 'control' means no offer. Rename that arm.")
        return tuple(names) if len(names) > 1 else names[0]

    @field_validator("assignment_probability", mode="before")
    @classmethod
    def _chances(cls, given: Any) -> Any:
        return None if given is None else by_arm(given, _chance_or_column)

    @field_validator("edges", mode="before")
    @classmethod
    def _split_arrows(cls, edges: Any) -> Any:
        if not isinstance(edges, list | tuple):
            return edges
        return [[end.strip() for end in e.split("->")] if isinstance(e, str) else e for e in edges]

    @field_validator("covariates", "categorical", "hidden", "edges")
    @classmethod
    def _canonical_order(cls, items: tuple[Any, ...] | None) -> tuple[Any, ...] | None:
        return None if items is None else tuple(sorted(set(items)))

    @model_validator(mode="after")
    def _one_role_each(self) -> Self:
        for key in (*_ABOUT_TREATMENT, "edges"):
            if self.treatment is None and getattr(self, key):
                raise SettingError(f"`{key}` needs a `treatment`.", key)
        for name, key in self._named_columns():
            if self.roles[name] != key:
                raise SettingError(f"'{name}' is already the {self.roles[name]}.", key)
        if isinstance(self.treated, tuple):
            if isinstance(self.assignment_probability, float | str):
                example = ", ".join(f"{arm}: ..." for arm in self.treated)
                cure = f"give a chance for each arm, as in {{{example}}}."
                raise SettingError(f"with several treated arms, {cure}", "assignment_probability")
            if self.true_effect:
                raise SettingError("this is one arm's effect. Treat only that arm.", "true_effect")
        for name in self.covariates or ():
            if name in self.roles or name in self.hidden:
                role = f"the {self.roles[name]}" if name in self.roles else "hidden"
                raise SettingError(f"'{name}' is {role}, not a covariate. Remove it.", "covariates")
        if self.hidden and self.edges is None:
            raise SettingError("`hidden` names nodes of `edges`, and there are none.", "hidden")
        if self.test_file == self.file:
            raise SettingError("models can't be tested on their training file.", "test_file")
        return self

    @property
    def roles(self) -> dict[str, str]:
        """The columns that can't be covariates, each with the key that names it."""
        return dict(self._named_columns())

    def _named_columns(self) -> Iterator[tuple[str, str]]:
        for key in _COLUMN_KEYS:
            names = given.values() if isinstance(given := getattr(self, key), dict) else [given]
            yield from ((name, key) for name in names if isinstance(name, str))

    @property
    def named_covariates(self) -> tuple[str, ...] | None:
        """A graph, too, says which columns came before treatment."""
        if self.covariates is not None or self.edges is None:
            return self.covariates
        nodes = {node for edge in self.edges for node in edge}
        return tuple(sorted(nodes - {*self.roles, *self.hidden}))


def _chance_or_column(given: Any) -> float | str:
    if isinstance(chance := number_or_column(given), float) and not 0 < chance < 1:
        raise SettingError(f"a chance must be above 0 and below 1, but this is {given}.")
    return chance
