"""What a caller may ask of a plot."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from service.options.reading import ReadOptions

Kind = Literal[
    "boundary", "shape", "pair", "importance", "learning-curve", "calibration", "roc", "gains"
]
Format = Literal["svg", "png"]

# The options of each kind, beside `format`. Any other kind has none.
OPTIONS: dict[Kind, tuple[str, ...]] = {
    "boundary": ("x", "y", "n_estimators"),
    "shape": ("feature", "class_name", "n_estimators"),
    "pair": ("x", "y", "class_name", "n_estimators"),
    "importance": ("n_estimators",),
}


class BoundaryOptions(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    x: str | None = Field(None, description="Boundary and pair: the feature that runs across.")
    y: str | None = Field(None, description="Boundary and pair: the feature that runs upwards.")
    format: Format | None = Field(None, description="`svg`, unless `Accept` asks for `image/png`.")
    n_estimators: int | None = Field(None, ge=1, description="AdaBoost: only the first stumps.")


class PlotOptions(BoundaryOptions):
    feature: str | None = Field(None, description="Shape: by default the most important feature.")
    class_name: str | None = Field(
        None, description="Shape and pair, many classes: this one, instead of the most affected."
    )


class PointsOptions(ReadOptions, BoundaryOptions):
    """Which boundary to draw, and how to read the table whose rows go on top."""
