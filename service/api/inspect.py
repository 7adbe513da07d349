"""A stored model checked against a table."""

from fastapi import APIRouter, Request

from service.actions.evaluate import EvaluateAnswer, evaluate_table
from service.actions.inspect import DriftAnswer, drift_table
from service.api.bodies import PayloadDep, unless_abandoned
from service.api.declarations import LABELLED, UNLABELLED, takes_table
from service.api.parameters import Ref
from service.api.state import StateDep
from service.options.inspecting import EvaluateOptions
from service.options.reading import ReadOptions

router = APIRouter(prefix="/models/{ref}", tags=["Models"])


@router.post("/evaluate", openapi_extra=takes_table(EvaluateOptions, LABELLED))
async def evaluate(
    request: Request, state: StateDep, ref: Ref, payload: PayloadDep
) -> EvaluateAnswer:
    """The model's quality on a labelled table."""
    answer = await unless_abandoned(request, state.helpers.run(evaluate_table, payload, ref))
    request.scope["model_id"] = answer.model_id
    return answer


@router.post("/drift", openapi_extra=takes_table(ReadOptions, UNLABELLED))
async def drift(request: Request, state: StateDep, ref: Ref, payload: PayloadDep) -> DriftAnswer:
    """How far each feature of a table has moved from the training rows."""
    answer = await unless_abandoned(request, state.helpers.run(drift_table, payload, ref))
    request.scope["model_id"] = answer.model_id
    return answer
