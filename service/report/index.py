"""The front page: a form that trains, and the stored models by name."""

from contextlib import suppress

from core.errors import NotFoundError
from service.actions.context import Context
from service.actions.live import LiveDrift
from service.report import life
from service.report.call import Caller, example_call
from service.report.templating import fill
from service.store.models import Listing

# The drift of a model that has scored rows needs it compiled, so a page shows only so many.
_DRIFTS = 10


def index_page(
    context: Context, name: str | None, limit: int, before: int | None, caller: Caller
) -> str:
    """A page of models, newest first; with a `name`, of its versions."""
    found, older = context.models.listings(limit, before, name)
    by_name: dict[str | None, list[Listing]] = {}
    for listing in map(Listing.model_validate_json, found):
        by_name.setdefault(listing.name, []).append(listing)
    lives = [own for key in by_name if key and (own := life.life_of(context, key, by_name[key]))]
    return fill(
        "index.html",
        caller,
        links=caller.root,
        lives=lives,
        drifts=_drifts(context, lives),
        unnamed=[life.side_by_side([listing])[0] for listing in by_name.get(None, [])],
        counts_rows=context.settings.live_counts,
        name=name,
        is_first=before is None,
        older=older and {"limit": limit, "before": older} | ({"name": name} if name else {}),
        call=example_call(caller),
    )


def _drifts(context: Context, lives: list[life.Life]) -> dict[str, LiveDrift]:
    """Of each name's live version, unless that has just been deleted."""
    found: dict[str, LiveDrift] = {}
    for own in lives:
        if sum(drift.rows > 0 for drift in found.values()) == _DRIFTS:
            break
        with suppress(NotFoundError):
            if drift := life.drift_of(context, f"{own.name}@{own.live}"):
                found[own.name] = drift
    return found
