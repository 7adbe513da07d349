"""Stored models, their versions and their aliases."""

import hashlib
import re
from collections.abc import Sequence

import orjson
import sqlalchemy as sa

from core.errors import ConflictError, InvalidInputError, NotFoundError, listed, quoted
from core.model.document import NAME_PATTERN, Model, Summary
from service.store.database import Database
from service.store.schema import aliases, changes, models, names

# Aliases start with a letter, so that they cannot be taken for versions.
ALIAS_PATTERN = r"^[A-Za-z][A-Za-z0-9_.-]{0,99}$"
_REF = re.compile(rf"({NAME_PATTERN[1:-1]})(?:@(?:([0-9]{{1,18}})|({ALIAS_PATTERN[1:-1]})))?")
_CHANGES_KEPT = 10_000


class Listing(Summary):
    """A model's summary, and the aliases that point to it now."""

    aliases: list[str]


class ModelStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, model: Model) -> tuple[Model, bool]:
        """The model as stored, with its version, and whether it is new."""
        with self._database.exclusive() as connection:
            return insert(connection, model)

    def resolve(self, ref: str) -> str:
        """The id of the model that `ref` means now."""
        with self._database.transaction() as connection:
            return _resolve(connection, ref)

    def document(self, ref: str) -> str:
        with self._database.transaction() as connection:
            query = sa.select(models.c.document).where(models.c.id == _resolve(connection, ref))
            document: str | None = connection.scalar(query)
        if document is None:
            raise _no_model(ref)
        return document

    def listings(
        self, limit: int, before: int | None, name: str | None = None
    ) -> tuple[list[bytes], int | None]:
        """A page of `Listing`s as JSON, newest first, and the `before` of the next page."""
        query = sa.select(models.c.seq, models.c.id, models.c.summary).order_by(models.c.seq.desc())
        if before is not None:
            query = query.where(models.c.seq < before)
        if name is not None:
            query = query.where(models.c.name == name)
        with self._database.transaction() as connection:
            rows = connection.execute(query.limit(limit + 1)).all()
            holders = _aliases_of(connection, [row.id for row in rows])
        items = [
            orjson.dumps(orjson.loads(row.summary) | {"aliases": holders[row.id]})
            for row in rows[:limit]
        ]
        return items, rows[-2].seq if len(rows) > limit else None

    def delete(self, ref: str) -> None:
        with self._database.exclusive() as connection:
            model_id = _resolve(connection, ref)
            if ref != model_id and not ref.partition("@")[2].isdecimal():
                raise InvalidInputError(
                    f"Deleting needs an id or name@version, since {quoted(ref)} can change meaning."
                )
            if holders := _aliases_of(connection, [model_id])[model_id]:
                raise ConflictError(
                    f"The alias {listed(holders)} points to this model; move or delete it first."
                )
            name = connection.scalar(sa.select(models.c.name).where(models.c.id == model_id))
            connection.execute(models.delete().where(models.c.id == model_id))
            _announce(connection, model_id, name)

    def aliases(self, name: str) -> dict[str, int]:
        query = (
            sa.select(aliases.c.alias, models.c.version).join(models).where(aliases.c.name == name)
        )
        with self._database.transaction() as connection:
            _resolve(connection, f"{name}@latest")
            return {row.alias: row.version for row in connection.execute(query)}

    def set_alias(self, name: str, alias: str, version: int) -> str:
        if alias == "latest":
            raise InvalidInputError("'latest' always means the newest version, and cannot be set.")
        with self._database.exclusive() as connection:
            model_id = _resolve(connection, f"{name}@{version}")
            connection.execute(aliases.delete().filter_by(name=name, alias=alias))
            connection.execute(aliases.insert().values(name=name, alias=alias, model_id=model_id))
            _announce(connection, name)
        return model_id

    def delete_alias(self, name: str, alias: str) -> None:
        with self._database.exclusive() as connection:
            if not connection.execute(aliases.delete().filter_by(name=name, alias=alias)).rowcount:
                raise NotFoundError(f"There is no alias {quoted(f'{name}@{alias}')}.")
            _announce(connection, name)

    def changes_since(self, seen: int) -> Sequence[tuple[int, str]]:
        """Numbers and subjects from `seen` itself on; just the newest if `seen` is gone."""
        query = sa.select(changes.c.seq, changes.c.subject)
        with self._database.transaction() as connection:
            rows = connection.execute(query.where(changes.c.seq >= seen).order_by("seq")).all()
            if not rows or rows[0].seq != seen:
                rows = connection.execute(query.order_by(changes.c.seq.desc()).limit(1)).all()
        return [(row.seq, row.subject) for row in rows]


def insert(connection: sa.Connection, model: Model) -> tuple[Model, bool]:
    """`ModelStore.add`, within an exclusive transaction."""
    digest = hashlib.sha256(model.model_dump_json(exclude={"version"}).encode()).hexdigest()
    query = sa.select(models.c.digest, models.c.version).where(models.c.id == model.id)
    if stored := connection.execute(query).first():
        if stored.digest != digest:
            raise ConflictError(f"A different model is stored under the id {quoted(model.id)}.")
        return model.model_copy(update={"version": stored.version}), False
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
            id=model.id,
            name=model.name,
            version=model.version,
            digest=digest,
            summary=model.summary().model_dump_json(),
            document=model.model_dump_json(),
        )
    )
    _announce(connection, model.id, model.name)
    return model, True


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


def _resolve(connection: sa.Connection, ref: str) -> str:
    if not (parts := _REF.fullmatch(ref)):
        raise _no_model(ref)
    name, version, alias = parts.groups()
    of_name = sa.select(models.c.id).where(models.c.name == name)
    latest = of_name.order_by(models.c.version.desc()).limit(1)
    aliased = sa.select(aliases.c.model_id).filter_by(name=name, alias=alias or "production")
    if version:
        queries = [of_name.where(models.c.version == int(version))]
    elif alias:
        queries = [latest if alias == "latest" else aliased]
    else:
        queries = [sa.select(models.c.id).where(models.c.id == name), aliased, latest]
    for query in queries:
        if model_id := connection.scalar(query):
            return str(model_id)
    raise _no_model(ref)


def _announce(connection: sa.Connection, *subjects: str | None) -> None:
    last = connection.scalar(sa.select(sa.func.max(changes.c.seq))) or 0
    numbered = enumerate(filter(None, subjects), last + 1)
    connection.execute(changes.insert(), [{"seq": seq, "subject": s} for seq, s in numbered])
    connection.execute(changes.delete().where(changes.c.seq < last - _CHANGES_KEPT))


def _no_model(ref: str) -> NotFoundError:
    return NotFoundError(f"There is no model {quoted(ref)}; GET /models lists those there are.")
