"""POST /predict."""

import asyncio
import json
from functools import lru_cache, partial

from fastapi import APIRouter, Request, Response

from service.actions import predict as scoring
from service.actions.predict import ARROW, CSV, JSON, Answer, TooHeavyError
from service.answers.json_answer import PredictAnswer
from service.api.bodies import receive_payload, respond
from service.api.openapi import files
from service.api.state import State
from service.formats.request import Payload, open_request
from service.options.scoring import PredictOptions

router = APIRouter(tags=["Train and predict"])

# An answer of more numbers than this takes over a few milliseconds, and goes to a helper.
INLINE_CELLS = 60_000
_SMALL_BYTES = 4_096
_BATCHABLE = {"model", "strict"}
_MAX_HEADER = 3_000


class _JsonBytes(Response):
    """Starlette's constructor takes longer to work these two headers out than to send them."""

    status_code, background = 200, None

    def __init__(self, body: bytes) -> None:
        self.body = body
        self.raw_headers = [
            (b"content-length", b"%d" % len(body)),
            (b"content-type", b"application/json"),
        ]


@router.post("/predict", response_model=PredictAnswer, responses=files(CSV, ARROW))
async def predict(request: Request) -> Response:
    """Score rows with a model. Columns are matched by name. `Accept` picks JSON, CSV or Arrow."""
    state: State = request.scope["stumpboost"]
    media_type = _media_type(request.scope["header_map"].get(b"accept", b""))
    payload = await receive_payload(request, state.settings.limits.body_bytes)
    try:
        answer = await _answer_here(state, payload, media_type) if payload.is_light() else None
        answer = answer or await state.helpers.run(scoring.predict, payload, media_type)
    finally:
        payload.close()
    state.telemetry.scored(answer.model_id, answer.rows)
    if media_type == JSON:
        return (
            _JsonBytes(answer.body)
            if isinstance(answer.body, bytes)
            else respond(answer.body, JSON, {})
        )
    warnings = answer.warnings[:]
    while len(listing := json.dumps(warnings)) > _MAX_HEADER:
        warnings.pop()
    headers = {"Stumpboost-Model-Id": answer.model_id, "Stumpboost-Warnings": listing}
    return respond(answer.body, media_type, headers)


async def _answer_here(state: State, payload: Payload, media_type: str) -> Answer | None:
    """Score in this process, unless that turns out to be too much work for it."""
    limits = state.settings.limits
    upload, options = open_request(payload, PredictOptions, limits)
    compiled = await state.model(options.model)
    as_json = upload.json and media_type == JSON
    try:
        if as_json and len(upload.file) < _SMALL_BYTES and options.model_fields_set <= _BATCHABLE:
            table = upload.table(compiled.encoder.wanted(options, limits))
            rows = scoring.read(compiled, table, options, limits, INLINE_CELLS)
            predictions = await state.batcher.predictions(compiled, rows.values)
            body = compiled.writer.document(predictions, rows.warnings)
            return Answer(body, compiled.model.id, table.n_rows, rows.warnings)
        work = partial(scoring.answer, compiled, upload, options, media_type, limits, INLINE_CELLS)
        # Other formats load their libraries on first use, and a model cut short is compiled anew.
        return work() if as_json and not options.n_estimators else await asyncio.to_thread(work)
    except TooHeavyError:
        return None


@lru_cache(64)
def _media_type(accept: bytes) -> str:
    """The caller's favourite among ours; JSON if it names none of them."""
    best, chosen = 0.0, JSON
    for item in accept.decode("latin-1").lower().replace(" ", "").split(","):
        name, _, weight = item.partition(";q=")
        name = name.partition(";")[0].replace(".arrow.file", ".arrow.stream")
        quality = float(weight) if weight.replace(".", "", 1).isdecimal() else 1.0
        if name in (JSON, CSV, ARROW) and quality > best:
            best, chosen = quality, name
    return chosen
