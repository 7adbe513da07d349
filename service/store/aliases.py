"""Aliases, and the checks that keep a move from breaking the callers of a name."""

from typing import Any

import orjson
import sqlalchemy as sa
from pydantic import BaseModel, Field

from core.errors import ConflictError, InvalidInputError, NotFoundError, listed, quoted
from core.model.document import Summary
from core.model.labels import label_text
from service.options.aliases import AliasOptions
from service.store.history import record
from service.store.refs import LATEST, PRODUCTION, announce, resolve
from service.store.schema import aliases, models

_Row = sa.Row[*tuple[Any, ...]]
# Without the document: parsing a large one would hold up scoring, just as its model goes live.
_VERSIONS = sa.select(models.c.id, models.c.version, models.c.summary)


class Alias(BaseModel):
    name: str
    alias: str
    version: int
    model_id: str
    new_features: list[str] = Field(
        description="Columns that callers must send now, and that the alias did not need before."
    )


def move(
    connection: sa.Connection, name: str, alias: str, to: AliasOptions, request_id: str | None
) -> Alias:
    if alias == LATEST:
        raise InvalidInputError("'latest' always means the newest version, and cannot be set.")
    new, old = _chosen(connection, name, to), _holder(connection, name, alias)
    new_features = []
    if not old or old.id != new.id:
        if old:
            new_features = _compare(_summary(old), _summary(new), to)
        connection.execute(aliases.delete().filter_by(name=name, alias=alias))
        connection.execute(aliases.insert().values(name=name, alias=alias, model_id=new.id))
        previous = old.version if old else None
        record(connection, "alias_set", name, new.version, new.id, request_id, alias, previous)
        announce(connection, name)
    return Alias(
        name=name, alias=alias, version=new.version, model_id=new.id, new_features=new_features
    )


def remove(
    connection: sa.Connection, name: str, alias: str, force: bool, request_id: str | None
) -> None:
    if not (old := _holder(connection, name, alias)):
        raise NotFoundError(f"There is no alias {quoted(f'{name}@{alias}')}.")
    newest = connection.scalar(sa.select(sa.func.max(models.c.version)).filter_by(name=name))
    if alias == PRODUCTION and newest != old.version and not force:
        raise ConflictError(
            f"Without the alias 'production', {quoted(name)} would mean its newest version, "
            f"{newest}, which would go live in place of {old.version}; add force=true if so meant."
        )
    connection.execute(aliases.delete().filter_by(name=name, alias=alias))
    record(connection, "alias_deleted", name, old.version, old.id, request_id, alias)
    announce(connection, name)


def _holder(connection: sa.Connection, name: str, alias: str) -> _Row | None:
    query = _VERSIONS.join(aliases).where(aliases.c.name == name, aliases.c.alias == alias)
    return connection.execute(query).first()


def _chosen(connection: sa.Connection, name: str, to: AliasOptions) -> _Row:
    model_id = to.model_id or resolve(connection, f"{name}@{to.version}")
    model = connection.execute(_VERSIONS.filter_by(id=model_id, name=name)).first()
    if not model:
        raise NotFoundError(f"No version of {quoted(name)} has the id {quoted(model_id)}.")
    if to.version not in (None, model.version):
        raise ConflictError(f"{quoted(model_id)} is version {model.version}, not {to.version}.")
    return model


def _summary(row: _Row) -> Summary:
    return Summary.model_validate_json(row.summary)


def _compare(old: Summary, new: Summary, to: AliasOptions) -> list[str]:
    """The columns that only `new` needs. Raises, unless forced, if it gives other answers."""
    sent = set(old.inputs)
    added = [name for name in new.inputs if name not in sent]
    # As JSON, since to Python `True` is 1.
    alike = orjson.dumps([old.target, old.classes]) == orjson.dumps([new.target, new.classes])
    if not alike and not to.force:
        needs = f", and it also needs {listed(added)}" if added else ""
        raise ConflictError(
            f"Version {new.version} predicts {_prediction(new)}, but the alias's callers get "
            f"{_prediction(old)} from version {old.version}{needs}; add force=true to move it."
        )
    return added


def _prediction(model: Summary) -> str:
    kind = (
        f"the classes {listed([*map(label_text, model.classes)])}" if model.classes else "amounts"
    )
    return f"the target {quoted(model.target)} with {kind}"
