"""Reads a model document, from the store or from a caller."""

from pydantic import ValidationError

from core.errors import InvalidInputError
from core.model.document import FORMAT_VERSION, Model
from service.limits import Limits
from service.options.parsing import describe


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


def check_limits(model: Model, limits: Limits) -> None:
    """Hold a caller's document to the limits that training is held to."""
    limits.columns.check(len(model.columns), "features")
    limits.classes.check(len(model.classes or ()), "classes")
    most = max(len(feature.categories) for feature in model.columns)
    limits.categories.check(most, "categories in a feature")
    slots = sum(len(feature.shares) + 2 for feature in model.columns)
    limits.model_bytes.check(slots * model.n_outputs * 8, "bytes of lookup tables")
