"""Looking at a stored model: its shapes, and a table's drift from it."""

from core.inspect.drift import Drift, count, drift, no_counts
from core.inspect.explanation import shapes
from service.actions.context import Context
from service.formats.request import Payload, open_request
from service.formats.table import no_rows
from service.options.reading import ReadOptions


class DriftAnswer(Drift):
    model_id: str
    warnings: list[str]


def shapes_json(context: Context, ref: str) -> str:
    return shapes(context.registry.get(ref).explainer).model_dump_json()


def drift_table(context: Context, payload: Payload, ref: str) -> DriftAnswer:
    compiled, limits = context.registry.get(ref), context.settings.limits
    upload, options = open_request(payload, ReadOptions, limits)
    scorer, counts, notes = compiled.scorer, no_counts(compiled.scorer), []
    for table, rows in compiled.encoder.batches(upload, compiled.encoder.wanted(options, limits)):
        scored, notes = scorer.predict(rows.values), table.notes
        count(scorer, scored.slots, scored.scores, counts)
    if not counts.any():
        raise no_rows()
    return DriftAnswer(**dict(drift(scorer, counts)), model_id=compiled.model.id, warnings=notes)
