"""Stored models: listing, fetching, importing, deleting, aliases, and checks against a table."""

import asyncio
from typing import Annotated

import orjson
from fastapi import APIRouter, Path, Query, Request, Response
from pydantic import BaseModel, Field

from core.errors import InvalidInputError
from core.model.document import NAME_PATTERN, Model
from service.actions import cost
from service.actions import train as training
from service.actions.train import TrainAnswer
from service.answers.media import JSON
from service.api.access import WRITES
from service.api.bodies import PayloadDep, body_within
from service.api.declarations import DOCUMENT, takes_document, takes_file
from service.api.parameters import Before, Limit, Ref, RequestId, next_page
from service.api.state import StateDep
from service.api.train import created
from service.formats.from_json import load_json
from service.formats.request import Payload
from service.options.aliases import AliasOptions
from service.options.parsing import parse_options
from service.store.aliases import Alias
from service.store.history import Event
from service.store.models import Listing
from service.store.refs import ALIAS_PATTERN

router = APIRouter(prefix="/models", tags=["Models"])

NamePart = Annotated[str, Path(pattern=NAME_PATTERN, openapi_examples={"name": {"value": "exam"}})]
AliasPart = Annotated[
    str, Path(pattern=ALIAS_PATTERN, openapi_examples={"alias": {"value": "staging"}})
]
ExactRef = Annotated[str, Path(openapi_examples={"imported": {"value": DOCUMENT["id"]}})]
Force = Annotated[bool, Query(description="Go ahead where the answer would be a 409.")]


class ModelPage(BaseModel):
    items: list[Listing]
    next: str | None = Field(description="The path of the next page, if there is one.")


class HistoryPage(BaseModel):
    items: list[Event]
    next: str | None = Field(description="The path of the next page, if there is one.")


@router.get("", response_model=ModelPage)
def list_models(
    request: Request,
    state: StateDep,
    name: Annotated[
        str | None, Query(pattern=NAME_PATTERN, description="Only its versions.")
    ] = None,
    limit: Limit = 50,
    before: Before = None,
) -> Response:
    """Summaries, newest first."""
    listings, before = state.context.models.listings(limit, before, name)
    page = {"items": list(map(orjson.Fragment, listings)), "next": next_page(request, before)}
    return Response(orjson.dumps(page), media_type=JSON)


@router.post(
    "",
    status_code=201,
    response_model=TrainAnswer,
    responses={200: {"model": TrainAnswer, "description": "It was stored already."}},
    openapi_extra=takes_file(Model, DOCUMENT),
    dependencies=WRITES,
)
async def import_model(
    state: StateDep,
    request_id: RequestId,
    payload: Annotated[Payload, body_within(lambda limits: limits.model_bytes)],
) -> Response:
    """Store a document from `GET /models/{ref}`, under its id and as its name's next version."""
    model = await state.trainers.run(training.import_model, payload, request_id)
    await state.catch_up()
    return created(state, model)


@router.get("/{ref}", response_model=Model)
def get_model(state: StateDep, ref: Ref) -> Response:
    """The whole document, stumps included."""
    return Response(state.context.models.document(ref), media_type=JSON)


@router.delete("/{ref}", status_code=204, dependencies=WRITES)
def delete_model(state: StateDep, ref: ExactRef, request_id: RequestId) -> None:
    """Needs an id or `name@version`, to which no alias points."""
    state.context.models.delete(ref, request_id)
    state.context.registry.refresh()


@router.get("/{name}/history")
def history(
    request: Request, state: StateDep, name: NamePart, limit: Limit = 50, before: Before = None
) -> HistoryPage:
    """Each version made or deleted and each alias moved, newest first."""
    events, before = state.context.models.history(name, limit, before)
    return HistoryPage(items=events, next=next_page(request, before))


@router.get("/{name}/aliases")
def list_aliases(state: StateDep, name: NamePart) -> dict[str, int]:
    """The version that each alias points to."""
    return state.context.models.aliases(name)


@router.put(
    "/{name}/aliases/{alias}",
    dependencies=WRITES,
    openapi_extra=takes_document(AliasOptions, {"version": 1}),
)
async def set_alias(
    state: StateDep,
    name: NamePart,
    alias: AliasPart,
    payload: PayloadDep,
    request_id: RequestId,
    force: Force = False,
) -> Alias:
    """Promote or roll back, on every replica within a second. `production` is the live one."""
    given = (
        load_json(payload.body[:], state.settings.limits)[0]
        if cost.place(cost.opening(payload)) == "here"
        else None
    )
    if not isinstance(given, dict):
        raise InvalidInputError('The body must be like {"version": 3}.')
    to = parse_options(AliasOptions, {"force": force} | given)
    moved = await asyncio.to_thread(state.context.models.set_alias, name, alias, to, request_id)
    await state.catch_up()
    return moved


@router.delete("/{name}/aliases/{alias}", status_code=204, dependencies=WRITES)
def delete_alias(
    state: StateDep, name: NamePart, alias: AliasPart, request_id: RequestId, force: Force = False
) -> None:
    """Without `production`, a bare name means the newest version; if that is another, 409."""
    state.context.models.delete_alias(name, alias, force, request_id)
    state.context.registry.refresh()
