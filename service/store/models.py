"""Stored models, their versions and their aliases."""

from collections.abc import Sequence
from typing import Any

import orjson
import sqlalchemy as sa

from core.errors import ConflictError, InvalidInputError, listed, quoted
from core.model.document import FORMAT_VERSION, Model, Summary
from service.options.aliases import AliasOptions
from service.store.aliases import Alias, move, remove
from service.store.database import Database
from service.store.documents import read_document
from service.store.history import Event, record
from service.store.paging import page
from service.store.refs import announce, no_model, resolve
from service.store.schema import aliases, changes, history, models, names


class Listing(Summary):
    """A model's summary, and the aliases that point to it now."""

    aliases: list[str]


class ModelStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, model: Model, request_id: str | None = None) -> tuple[Model, bool]:
        """The model as stored, with its version, and whether it is new."""
        with self._database.exclusive() as connection:
            return insert(connection, model, request_id)

    def resolve(self, ref: str) -> str:
        """The id of the model that `ref` means now."""
        with self._database.transaction() as connection:
            return resolve(connection, ref)

    def document(self, ref: str) -> str:
        with self._database.transaction() as connection:
            query = sa.select(models.c.document).where(models.c.id == resolve(connection, ref))
            document: str | None = connection.scalar(query)
        if document is None:
            raise no_model(ref)
        return document

    def listings(
        self, limit: int, before: int | None, name: str | None = None
    ) -> tuple[list[bytes], int | None]:
        """A page of `Listing`s as JSON, newest first, and the `before` of the next page."""
        query = sa.select(models.c.seq, models.c.id, models.c.summary)
        if name is not None:
            query = query.where(models.c.name == name)
        with self._database.transaction() as connection:
            rows, before = page(connection, query, limit, before)
            holders = _aliases_of(connection, [row.id for row in rows])
        items = [
            orjson.dumps(orjson.loads(row.summary) | {"aliases": holders[row.id]}) for row in rows
        ]
        return items, before

    def versions(self, name: str) -> list[int]:
        query = sa.select(models.c.version).filter_by(name=name).order_by(models.c.version)
        with self._database.transaction() as connection:
            return list(connection.scalars(query))

    def ids(self) -> set[str]:
        with self._database.transaction() as connection:
            return set(connection.scalars(sa.select(models.c.id)))

    def delete(self, ref: str, request_id: str | None = None) -> None:
        with self._database.exclusive() as connection:
            model_id = resolve(connection, ref)
            if ref != model_id and not ref.partition("@")[2].isdecimal():
                raise InvalidInputError(
                    f"Deleting needs an id or name@version, since {quoted(ref)} can change meaning."
                )
            if holders := _aliases_of(connection, [model_id])[model_id]:
                raise ConflictError(
                    f"The alias {listed(holders)} points to this model; move or delete it first."
                )
            query = sa.select(models.c.name, models.c.version).filter_by(id=model_id)
            name, version = connection.execute(query).one()
            record(connection, "deleted", name, version, model_id, request_id)
            connection.execute(models.delete().where(models.c.id == model_id))
            announce(connection, model_id, name)

    def aliases(self, name: str) -> dict[str, int]:
        query = (
            sa.select(aliases.c.alias, models.c.version).join(models).where(aliases.c.name == name)
        )
        with self._database.transaction() as connection:
            resolve(connection, f"{name}@latest")
            return {row.alias: row.version for row in connection.execute(query)}

    def all_aliases(self) -> list[tuple[str, str, str]]:
        """Every name, alias and the id that it points to."""
        with self._database.transaction() as connection:
            return [(a.name, a.alias, a.model_id) for a in connection.execute(sa.select(aliases))]

    def set_alias(
        self, name: str, alias: str, to: AliasOptions, request_id: str | None = None
    ) -> Alias:
        with self._database.exclusive() as connection:
            return move(connection, name, alias, to, request_id)

    def delete_alias(
        self, name: str, alias: str, force: bool = False, request_id: str | None = None
    ) -> None:
        with self._database.exclusive() as connection:
            remove(connection, name, alias, force, request_id)

    def history(self, name: str, limit: int, before: int | None) -> tuple[list[Event], int | None]:
        """A page of events, newest first. A name's history outlives its models."""
        with self._database.transaction() as connection:
            if not connection.scalar(sa.select(names.c.name).filter_by(name=name)):
                raise no_model(name)
            rows, before = page(connection, sa.select(history).filter_by(name=name), limit, before)
        return [Event(**row._mapping) for row in rows], before

    def changes_since(self, seen: int) -> Sequence[tuple[int, str]]:
        """Numbers and subjects from `seen` itself on; just the newest if `seen` is gone."""
        query = sa.select(changes.c.seq, changes.c.subject)
        with self._database.transaction() as connection:
            rows = connection.execute(query.where(changes.c.seq >= seen).order_by("seq")).all()
            if not rows or rows[0].seq != seen:
                rows = connection.execute(query.order_by(changes.c.seq.desc()).limit(1)).all()
        return [(row.seq, row.subject) for row in rows]


def insert(connection: sa.Connection, model: Model, request_id: str | None) -> tuple[Model, bool]:
    """`ModelStore.add`, within an exclusive transaction."""
    if document := connection.scalar(sa.select(models.c.document).filter_by(id=model.id)):
        stored = read_document(document)
        if _content(stored) != _content(model):
            raise ConflictError(f"A different model is stored under the id {quoted(model.id)}.")
        return stored, False
    # An id wins over a name, so a clash would let one model stand in for another.
    if (
        model.id == model.name
        or connection.scalar(sa.select(names.c.name).where(names.c.name == model.id))
        or connection.scalar(sa.select(models.c.id).where(models.c.id == (model.name or "")))
    ):
        raise ConflictError("One word cannot be both a model's id and a name; change either.")
    model = model.model_copy(
        update={"version": model.name and _next_version(connection, model.name)}
    )
    connection.execute(
        models.insert().values(
            id=model.id, name=model.name, version=model.version, **written(model)
        )
    )
    record(connection, "created", model.name, model.version, model.id, request_id)
    announce(connection, model.id, model.name)
    return model, True


def written(model: Model) -> dict[str, Any]:
    """The columns that hold a model's text."""
    return {
        "summary": model.summary().model_dump_json(),
        "document": model.model_dump_json(),
        "format_version": FORMAT_VERSION,
    }


def _content(model: Model) -> str:
    """All of a model but its version, which each server gives for itself."""
    return model.model_dump_json(exclude={"version"})


def _aliases_of(connection: sa.Connection, ids: list[str]) -> dict[str, list[str]]:
    holders: dict[str, list[str]] = {model_id: [] for model_id in ids}
    query = sa.select(aliases).where(aliases.c.model_id.in_(ids)).order_by(aliases.c.alias)
    for row in connection.execute(query):
        holders[row.model_id].append(row.alias)
    return holders


def _next_version(connection: sa.Connection, name: str) -> int:
    last: int = connection.scalar(sa.select(names.c.last_version).filter_by(name=name)) or 0
    write = names.update().filter_by(name=name) if last else names.insert()
    connection.execute(write.values(name=name, last_version=last + 1))
    return last + 1
