"""What a caller may ask of a plot or a page."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from service.options.reading import ReadOptions

Kind = Literal["boundary", "shape", "importance", "learning-curve"]
Format = Literal["svg", "png"]


class NoOptions(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class BoundaryOptions(NoOptions):
    format: Format | None = Field(None, description="`svg`, unless `Accept` asks for `image/png`.")
    x: str | None = Field(None, description="Boundary: across; by default the top feature.")
    y: str | None = Field(None, description="Boundary: upwards; by default the next one.")
    n_estimators: int | None = Field(
        None, ge=1, description="AdaBoost: only the first stumps. Not for the learning curve."
    )


class PlotOptions(BoundaryOptions):
    feature: str | None = Field(None, description="Shape: by default the most important feature.")
    class_name: str | None = Field(
        None, description="Shape, many classes: just this one, instead of the most affected."
    )


class PointsOptions(ReadOptions, BoundaryOptions):
    """Which boundary to draw, and how to read the table whose rows go on top."""
