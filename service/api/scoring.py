"""What /predict and /v2 share: an order is filled here or in a helper, by what it will cost."""

from functools import partial

from fastapi import Request

from service.actions import cost
from service.actions import predict as action
from service.actions.predict import Answer, Opener
from service.api.bodies import Reception, unless_abandoned
from service.api.state import State
from service.formats.request import Payload


async def score(request: Request, opener: Opener) -> Answer:
    state: State = request.scope["stumpboost"]
    with Reception(request, state.settings.limits.body_bytes) as reception:
        answer = await _answer(request, state, opener, await reception.payload())
    request.scope["model_id"] = answer.model_id
    state.telemetry.scored(answer.model_id, answer.rows)
    if answer.counts is not None:
        state.context.live.add(answer.model_id, answer.counts)
    return answer


async def _answer(request: Request, state: State, opener: Opener, payload: Payload) -> Answer:
    limits = state.settings.limits
    if (place := cost.place(cost.opening(payload))) != "here":
        work = state.lanes[place].run(action.open_and_fill, opener, payload)
        return await unless_abandoned(request, work)
    order = opener(payload, limits)
    compiled = await state.model(order.options.model)
    size = order.size()
    place = cost.place(cost.scoring(compiled, order.options, size), order.needs_arrow())
    if place != "here":
        return await unless_abandoned(request, state.lanes[place].run(action.fill, order))
    if state.batcher.takes(order, size):
        ((_, rows),) = action.read(compiled, order, limits)
        return await state.batcher.answer(compiled, rows)
    return action.answer(compiled, order, limits, partial(state.counter.add, compiled.scorer))
