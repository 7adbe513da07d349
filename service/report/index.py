"""The front page: a form that trains, and the stored models by name."""

from service.actions.context import Context
from service.report import life
from service.report.call import Caller, example_call
from service.report.templating import fill
from service.store.models import Listing

# Drift needs a compiled model, so the names after these have theirs in their reports alone.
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
        drifts={own.name: life.drift_of(context, own.name) for own in lives[:_DRIFTS]},
        unnamed=[life.side_by_side([listing])[0] for listing in by_name.get(None, [])],
        name=name,
        is_first=before is None,
        older=older and {"limit": limit, "before": older} | ({"name": name} if name else {}),
        call=example_call(caller),
    )
