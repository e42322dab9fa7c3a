"""A file scenario's keys in the config."""

from typing import Any, Self

from pydantic import Field, field_validator, model_validator

from bakeoff.errors import SettingError
from bakeoff.parts import InputPath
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
    treated: str | None = Field(
        None, description="The treated arm. Not needed for 0 and 1, or true and false."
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
    assignment_probability: float | str | None = Field(
        None,
        description="The chance of treatment within the two compared arms: a number, or a column "
        "with each row's. It implies `randomised`, whose default is each file's treated share.",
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

    @field_validator("treated", "control", "positive", mode="before")
    @classmethod
    def _truth_as_text(cls, value: Any) -> Any:
        return str(value).lower() if isinstance(value, bool) else value

    @field_validator("assignment_probability", mode="before")
    @classmethod
    def _chance_or_column(cls, given: Any) -> Any:
        try:
            chance = float(given)
        except TypeError, ValueError:
            if isinstance(given, str | None):
                return given
            raise SettingError("give a number, or the name of a column.") from None
        if not 0 < chance < 1:
            raise SettingError(f"a chance must be above 0 and below 1, but this is {given}.")
        return chance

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
        for key in _COLUMN_KEYS:
            if isinstance(name := getattr(self, key), str) and self.roles[name] != key:
                raise SettingError(f"'{name}' is already the {self.roles[name]}.", key)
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
        named = {key: getattr(self, key) for key in _COLUMN_KEYS}
        return {name: key for key, name in named.items() if isinstance(name, str)}

    @property
    def named_covariates(self) -> tuple[str, ...] | None:
        """A graph, too, says which columns came before treatment."""
        if self.covariates is not None or self.edges is None:
            return self.covariates
        nodes = {node for edge in self.edges for node in edge}
        return tuple(sorted(nodes - {*self.roles, *self.hidden}))
