"""The [registration.image] table."""

from typing import Annotated, Literal

from pydantic import Field

from shm_core.settings import Length, Table

Mark = Annotated[tuple[Length, ...], Field(min_length=4, max_length=5)]
Marks = Annotated[tuple[Mark, ...], Field(min_length=4, max_length=200)]
_CORNERS = [[52, 40, -12.5, 50], [160, 42, 12.5, 50], [158, 470, 12.5, -50], [50, 468, -12.5, -50]]


class ImageSettings(Table):
    marks: Marks | None = Field(
        None, description="[column, row, x or arc, y]; left out, the outline is used", examples=[_CORNERS]
    )
    inner_marks: Marks | None = Field(None, description="the same for a panel's inner face", examples=[_CORNERS])
    mark_error: float = Field(1.0, gt=0, le=20, description="standard deviation of a mark, in pixels")
    y_axis: Literal["up", "down", "left", "right"] | None = Field(
        None, description="where the twin's y points in the image, for the outline", examples=["up"]
    )
    focal_length: float | None = Field(
        None, ge=100, description="in pixels: the lens's, over the detector's pitch", examples=[1667]
    )
    mirrored: bool = Field(False, description="filmed through a mirror, or saved transposed")
