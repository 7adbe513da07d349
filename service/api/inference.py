"""The Open Inference Protocol over REST, as KServe and Triton clients speak it."""

import asyncio
from functools import partial
from importlib.metadata import version as installed_version
from typing import Annotated

from fastapi import APIRouter, Header, Path, Request, Response
from pydantic import BaseModel

from core.errors import UnavailableError
from core.model.document import Model
from service.actions.predict import open_tensors
from service.answers.media import JSON
from service.answers.tensor_answer import (
    InferenceAnswer,
    TensorShape,
    input_shapes,
    model_name,
    output_shapes,
)
from service.api import probes
from service.api.bodies import respond
from service.api.declarations import takes_document
from service.api.parameters import Ref
from service.api.scoring import score
from service.api.state import State, StateDep
from service.formats.from_tensors import InferenceRequest

router = APIRouter(prefix="/v2", tags=["Open Inference Protocol"])

_TENSOR = {"name": "rows", "shape": [1, 2], "datatype": "FP64", "data": [7, 8]}
_BODY = takes_document(InferenceRequest, {"inputs": [_TENSOR]})

Version = Annotated[str, Path(openapi_examples={"version": {"value": "1"}})]
JsonLength = Annotated[
    int | None,
    Header(alias="Inference-Header-Content-Length", ge=0, description="If binary tensors follow."),
]


class Live(BaseModel):
    live: bool = True


class Ready(BaseModel):
    ready: bool = True


class ModelReady(Ready):
    name: str


class ServerMetadata(BaseModel):
    name: str
    version: str
    extensions: list[str]


class ModelMetadata(BaseModel):
    name: str
    versions: list[str]
    platform: str
    inputs: list[TensorShape]
    outputs: list[TensorShape]


@router.get("")
async def server_metadata() -> ServerMetadata:
    version = installed_version("stumpboost")
    return ServerMetadata(name="stumpboost", version=version, extensions=["binary_tensor_data"])


@router.get("/health/live")
async def server_live() -> Live:
    return Live()


@router.get("/health/ready")
def server_ready(state: StateDep) -> Ready:
    probes.ready(state)
    return Ready()


@router.get("/models/{ref}")
async def model_metadata(state: StateDep, ref: Ref) -> ModelMetadata:
    model = (await state.model(ref)).model
    versions = await asyncio.to_thread(_versions, state, model)
    return ModelMetadata(
        name=model_name(model),
        versions=list(map(str, versions)),
        platform="stumpboost",
        inputs=input_shapes(model),
        outputs=output_shapes(model),
    )


def _versions(state: State, model: Model) -> list[int]:
    """All that can be asked for; while the store is down, at least the one in hand."""
    if not (model.name and model.version):
        return []
    try:
        return state.context.models.versions(model.name)
    except UnavailableError:
        return [model.version]


@router.get("/models/{ref}/ready")
async def model_ready(state: StateDep, ref: Ref) -> ModelReady:
    return ModelReady(name=model_name((await state.model(ref)).model))


@router.post("/models/{ref}/infer", response_model=InferenceAnswer, openapi_extra=_BODY)
async def infer(request: Request, ref: Ref, json_length: JsonLength = None) -> Response:
    """Takes one [rows, features] tensor, or one tensor for each feature."""
    answer = await score(request, partial(open_tensors, ref, json_length))
    if answer.json_length == len(answer.body):
        return respond(answer.body, JSON)
    headers = {"Inference-Header-Content-Length": str(answer.json_length)}
    return respond(answer.body, "application/octet-stream", headers)


@router.get("/models/{ref}/versions/{version}")
async def version_metadata(state: StateDep, ref: Ref, version: Version) -> ModelMetadata:
    return await model_metadata(state, f"{ref}@{version}")


@router.get("/models/{ref}/versions/{version}/ready")
async def version_ready(state: StateDep, ref: Ref, version: Version) -> ModelReady:
    return await model_ready(state, f"{ref}@{version}")


@router.post(
    "/models/{ref}/versions/{version}/infer", response_model=InferenceAnswer, openapi_extra=_BODY
)
async def infer_version(
    request: Request, ref: Ref, version: Version, json_length: JsonLength = None
) -> Response:
    return await infer(request, f"{ref}@{version}", json_length)
