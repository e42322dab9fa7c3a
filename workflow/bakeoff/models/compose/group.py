"""Models that are made of a list of others."""

from abc import abstractmethod

from bakeoff.core.design import Design
from bakeoff.models.base import Model


class Group(Model):
    """Its answers may come from any one of its members."""

    @property
    @abstractmethod
    def members(self) -> tuple[Model, ...]: ...

    def columns(self, design: Design) -> tuple[str, ...]:
        if self.covariates is not None:
            return self.covariates
        return tuple(sorted({name for model in self.members for name in model.columns(design)}))

    def adjusts_for(self, design: Design) -> set[str]:
        inner = self.inner_design(design)
        return set.intersection(*(model.adjusts_for(inner) for model in self.members))

    def withheld_from(self, member: Model, design: Design) -> list[str]:
        """The covariates that a member names, and the group lacks."""
        return sorted(set(member.covariates or ()) - set(self.columns(design)))
