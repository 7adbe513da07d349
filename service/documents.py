"""Reads a model document, from the store or from a caller."""

from pydantic import ValidationError

from core.ensemble import FORMAT_VERSION, Model
from core.errors import InvalidInputError
from service.options import describe
from service.settings import Settings


def read_document(text: str | bytes) -> Model:
    try:
        return Model.model_validate_json(text, strict=True)
    except ValidationError as invalid:
        errors = invalid.errors(include_url=False)
    for error in errors:
        found = error["input"]
        if error["loc"] == ("format_version",) and type(found) is int and found > FORMAT_VERSION:
            raise InvalidInputError(
                f"The document has format_version {found}, from a newer stumpboost; "
                f"this release reads up to {FORMAT_VERSION}, so upgrade it."
            )
    raise InvalidInputError(describe(errors[0], "The model document"))


def check_limits(model: Model, settings: Settings) -> None:
    """Hold a caller's document to the limits that training is held to."""
    settings.check("max_columns", len(model.columns), "features")
    settings.check("max_classes", len(model.classes or ()), "classes")
    most = max(len(feature.categories) for feature in model.columns)
    settings.check("max_categories", most, "categories in a feature")
    slots = sum(len(feature.shares) + 2 for feature in model.columns)
    settings.check("max_model_bytes", slots * model.n_outputs * 8, "bytes of lookup tables")
