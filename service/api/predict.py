"""POST /predict."""

import json
from functools import partial

from fastapi import APIRouter, Request, Response

from service.actions.predict import open_table
from service.answers.json_answer import PredictAnswer
from service.answers.media import EXTENSIONS, JSON
from service.api.bodies import respond
from service.api.declarations import UNLABELLED, files, takes_table
from service.api.negotiation import negotiate
from service.api.scoring import score
from service.options.scoring import PredictOptions

router = APIRouter(tags=["Train and predict"])

_OFFERS = (JSON, *EXTENSIONS)
_MAX_HEADER = 3_000


@router.post(
    "/predict",
    response_model=PredictAnswer,
    responses=files(*EXTENSIONS),
    openapi_extra=takes_table(PredictOptions, {"model": "exam", "explain": True, **UNLABELLED}),
)
async def predict(request: Request) -> Response:
    """Score rows with a model. Columns are matched by name. `Accept` picks the format."""
    media_type = negotiate(request.scope["header_map"].get(b"accept", b""), _OFFERS)
    answer = await score(request, partial(open_table, media_type))
    if media_type == JSON:
        return respond(answer.body, JSON)
    warnings = answer.warnings[:]
    while len(listing := json.dumps(warnings)) > _MAX_HEADER:
        warnings.pop()
    headers = {
        "Content-Disposition": f'attachment; filename="predictions.{EXTENSIONS[media_type]}"',
        "Stumpboost-Model-Id": answer.model_id,
        "Stumpboost-Warnings": listing,
    }
    return respond(answer.body, media_type, headers)
