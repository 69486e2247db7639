"""The [sensor.ir] table."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from shm_core.settings import InputFiles, Table


class IrSettings(Table):
    stress: InputFiles = ()
    temperature: InputFiles = ()
    baseline: InputFiles = ()
    ambient: Annotated[float, Field(gt=200)] | None = None

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if bool(self.stress) == bool(self.temperature):
            raise ValueError("give either 'stress' or 'temperature'")
        if self.temperature and self.ambient is None:
            raise ValueError("a temperature map needs 'ambient'")
        return self
