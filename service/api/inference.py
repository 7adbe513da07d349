"""The Open Inference Protocol over REST, as KServe and Triton clients speak it."""

import asyncio
from contextlib import suppress
from importlib.metadata import version as installed_version
from typing import Annotated

from fastapi import APIRouter, Header, Path, Response
from pydantic import BaseModel

from service.actions import predict as scoring
from service.actions.predict import JSON, TooHeavyError
from service.answers.tensors import (
    InferenceAnswer,
    TensorShape,
    input_shapes,
    model_name,
    output_shapes,
)
from service.api import probes
from service.api.bodies import PayloadDep, respond
from service.api.parameters import Ref
from service.api.predict import INLINE_CELLS
from service.api.state import StateDep

router = APIRouter(prefix="/v2", tags=["Open Inference Protocol"])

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
    return ModelMetadata(
        name=model_name(model),
        versions=[str(model.version)] if model.version else [],
        platform="stumpboost",
        inputs=input_shapes(model),
        outputs=output_shapes(model),
    )


@router.get("/models/{ref}/ready")
async def model_ready(state: StateDep, ref: Ref) -> ModelReady:
    return ModelReady(name=model_name((await state.model(ref)).model))


@router.post("/models/{ref}/infer", response_model=InferenceAnswer)
async def infer(
    state: StateDep, ref: Ref, payload: PayloadDep, json_length: JsonLength = None
) -> Response:
    """Takes one [rows, features] tensor, or one tensor for each feature."""
    result = None
    if payload.is_light():
        with suppress(TooHeavyError):
            result = await asyncio.to_thread(
                scoring.infer, state.context, payload, ref, json_length, INLINE_CELLS
            )
    answer, head = result or await state.helpers.run(scoring.infer, payload, ref, json_length)
    state.telemetry.scored(answer.model_id, answer.rows)
    if head == len(answer.body):
        return respond(answer.body, JSON, {})
    headers = {"Inference-Header-Content-Length": str(head)}
    return respond(answer.body, "application/octet-stream", headers)


@router.get("/models/{ref}/versions/{version}")
async def version_metadata(state: StateDep, ref: Ref, version: Version) -> ModelMetadata:
    return await model_metadata(state, f"{ref}@{version}")


@router.get("/models/{ref}/versions/{version}/ready")
async def version_ready(state: StateDep, ref: Ref, version: Version) -> ModelReady:
    return await model_ready(state, f"{ref}@{version}")


@router.post("/models/{ref}/versions/{version}/infer", response_model=InferenceAnswer)
async def infer_version(
    state: StateDep, ref: Ref, version: Version, payload: PayloadDep, json_length: JsonLength = None
) -> Response:
    return await infer(state, f"{ref}@{version}", payload, json_length)
