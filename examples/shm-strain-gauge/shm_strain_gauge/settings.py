"""The [sensor.strain-gauge] table."""

from itertools import pairwise
from typing import Literal, Self

from pydantic import Field, model_validator

from shm_core.settings import InputFile, Length, Size, Table


class StrainGaugeSettings(Table):
    loaded: InputFile = Field(description="the logger's scans under load", examples=["loaded.csv"])
    gauge_length: Size = Field(description="over which one reading averages", examples=[2.6])
    unloaded: InputFile | None = Field(
        default=None, description="its scans with no load, unless it was zeroed", examples=["unloaded.csv"]
    )
    gauges: InputFile | None = Field(
        default=None, description="for gauges: a table of name, x, y and angle", examples=["gauges.csv"]
    )
    route: tuple[tuple[Length, Length], ...] | None = Field(
        default=None,
        min_length=2,
        description="for a fibre: the x and y of its bonded length's ends and corners",
        examples=[[[0, -40], [0, 40]]],
    )
    start: Length = Field(default=0.0, description="the distance along the fibre at which its route starts")
    distance_unit: Literal["mm", "m"] = Field(default="mm", description="of a fibre log's first column")
    unit: Literal["microstrain", "strain", "percent"] = Field(default="microstrain", description="of the readings")

    @model_validator(mode="after")
    def _is_placed(self) -> Self:
        if (self.gauges is None) == (self.route is None):
            raise ValueError("give either 'gauges', for a table of gauges, or 'route', for a fibre")
        if any(before == after for before, after in pairwise(self.route or ())):
            raise ValueError("'route' gives the same point twice in a row")
        if self.unloaded and self.unloaded.samefile(self.loaded):
            raise ValueError("'loaded' and 'unloaded' are the same file")
        return self
