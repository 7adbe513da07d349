"""Reads a model document, from the store or from a caller."""

import orjson
from pydantic import BaseModel, ValidationError

from core.errors import InvalidInputError, quoted
from core.model.compile import Compiler
from core.model.document import FORMAT_VERSION, Model
from core.model.record import Metrics
from core.model.stumps import PairVote
from core.model.upgrade import upgrade
from service.limits import Limits
from service.options.parsing import describe

_EDITED = "This model was edited after training, so its figures were dropped; evaluate it again."


class _Versioned(BaseModel):
    format_version: int


def read_document(text: str | bytes) -> Model:
    """A document from the store, in today's format."""
    model = _parse(text)
    if model.fingerprint:
        return model
    return model.model_copy(update={"fingerprint": Compiler(model).fingerprint()})


def accept_document(text: str | bytes, limits: Limits) -> Model:
    """A caller's document. If its predictor was edited, it loses the record of the original."""
    model = _parse(text)
    _check_limits(model, limits)
    _check_missing_sides(model)
    fingerprint = Compiler(model).fingerprint()
    update: dict[str, object] = {"fingerprint": fingerprint}
    if model.fingerprint not in ("", fingerprint):
        update |= dict.fromkeys(("diagnostics", "score_shares", "residuals"))
        update |= {
            "metrics": Metrics(held_out=None, training=None, baseline=model.metrics.baseline),
            "learning_curve": [],
            "warnings": list(dict.fromkeys([_EDITED, *model.warnings])),
            "edited": True,
        }
    return model.model_copy(update=update)


def _parse(text: str | bytes) -> Model:
    try:
        found = _Versioned.model_validate_json(text, strict=True).format_version
        if found > FORMAT_VERSION:
            raise InvalidInputError(
                f"The document has format_version {found}, from a newer stumpboost; "
                f"this release reads up to {FORMAT_VERSION}, so upgrade it."
            )
        if 0 < found < FORMAT_VERSION:
            text = orjson.dumps(upgrade(orjson.loads(text)))
        return Model.model_validate_json(text, strict=True)
    except ValidationError as invalid:
        error = invalid.errors(include_url=False)[0]
        raise InvalidInputError(describe(error, "The model document")) from None
    except (orjson.JSONDecodeError, orjson.JSONEncodeError):
        raise InvalidInputError("The model document is not strict JSON.") from None


def _check_limits(model: Model, limits: Limits) -> None:
    """Hold a caller's document to the limits that training is held to."""
    limits.columns.check(len(model.columns), "features")
    limits.classes.check(len(model.classes or ()), "classes")
    most = max(len(feature.categories) for feature in model.columns)
    limits.categories.check(most, "categories in a feature")
    entries = sum(len(bins.shares) + 2 for f in model.columns for _, bins in f.distributions())
    entries += sum(len(grid.weights) * len(grid.weights[0]) for grid in model.grids)
    limits.model_bytes.check(entries * model.n_outputs * 8, "bytes of lookup tables")


def _check_missing_sides(model: Model) -> None:
    """Where training had no missing values, they get the average, whatever a stump says."""
    complete = {feature.name for feature in model.columns if not feature.missing_share}
    for index, stump in enumerate(model.stumps):
        for split in stump.splits if isinstance(stump, PairVote) else [stump]:
            if split.missing and split.feature in complete:
                raise InvalidInputError(
                    f"Stump {index} gives missing values a side, but {quoted(split.feature)} had "
                    "none in training; set missing to null, or give the feature a missing_share."
                )
