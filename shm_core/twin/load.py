"""The load on a part."""

from typing import Self

from pydantic import model_validator

from shm_core.settings import Force, Length, Size, Table


class Load(Table):
    force: Force | None = None
    displacement: Length | None = None  # of the moving grip or the loading nose
    span: Size | None = None  # between the rollers of a beam

    @property
    def amount(self) -> float:
        return self.force or self.displacement or 0.0

    @model_validator(mode="after")
    def _one_amount(self) -> Self:
        if (self.force is None) == (self.displacement is None):
            raise ValueError("give either force or displacement")
        if not self.amount:
            raise ValueError("it is zero, and damage shows only under load")
        return self
