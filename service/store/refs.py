"""Which model a ref means, and the log that tells every replica when that changes."""

import re

import sqlalchemy as sa

from core.errors import NotFoundError, quoted
from core.model.document import NAME_PATTERN
from service.store.schema import aliases, changes, models

LATEST, PRODUCTION = "latest", "production"
# Aliases start with a letter, so that they cannot be taken for versions.
ALIAS_PATTERN = r"^[A-Za-z][A-Za-z0-9_.-]{0,99}$"
_REF = re.compile(rf"({NAME_PATTERN[1:-1]})(?:@(?:([0-9]{{1,18}})|({ALIAS_PATTERN[1:-1]})))?")
_CHANGES_KEPT = 10_000


def resolve(connection: sa.Connection, ref: str) -> str:
    """The id of the model that `ref` means now."""
    if not (parts := _REF.fullmatch(ref)):
        raise no_model(ref)
    name, version, alias = parts.groups()
    of_name = sa.select(models.c.id).where(models.c.name == name)
    latest = of_name.order_by(models.c.version.desc()).limit(1)
    aliased = sa.select(aliases.c.model_id).filter_by(name=name, alias=alias or PRODUCTION)
    if version:
        queries = [of_name.where(models.c.version == int(version))]
    elif alias:
        queries = [latest if alias == LATEST else aliased]
    else:
        queries = [sa.select(models.c.id).where(models.c.id == name), aliased, latest]
    for query in queries:
        if model_id := connection.scalar(query):
            return str(model_id)
    raise no_model(ref)


def announce(connection: sa.Connection, *subjects: str | None) -> None:
    """Note, within an exclusive transaction, that these ids and names mean something else now."""
    last = connection.scalar(sa.select(sa.func.max(changes.c.seq))) or 0
    numbered = enumerate(filter(None, subjects), last + 1)
    connection.execute(changes.insert(), [{"seq": seq, "subject": s} for seq, s in numbered])
    connection.execute(changes.delete().where(changes.c.seq < last - _CHANGES_KEPT))


def no_model(ref: str) -> NotFoundError:
    return NotFoundError(f"There is no model {quoted(ref)}; GET /models lists those there are.")
