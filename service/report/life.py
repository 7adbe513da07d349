"""A name's life: its versions side by side, which one is live, its history, and live drift."""

from dataclasses import dataclass

from core.model.record import Quality
from service.actions.context import Context
from service.actions.live import LiveDrift, live_drift
from service.report import figures
from service.store.history import Event
from service.store.models import Listing
from service.store.refs import PRODUCTION

HOURS = 24
_EVENTS = 20


@dataclass(frozen=True)
class Version:
    """`basis` names the rows that the figures are on; an edited model has none."""

    model: Listing
    basis: str | None
    quality: Quality | None
    figures: list[figures.Figure]


@dataclass(frozen=True)
class Life:
    """`live` is the version that the bare name means, which is `pinned` if an alias says so."""

    name: str
    versions: list[Version]
    n_versions: int
    live: int
    pinned: bool
    events: list[Event]
    more_events: bool


def life_of(context: Context, name: str, listings: list[Listing], *also: int) -> Life | None:
    """With the versions in `listings`, the live one, and `also` these. None if all are deleted."""
    store = context.models
    if not (numbers := store.versions(name)):
        return None
    pinned = store.aliases(name).get(PRODUCTION)
    live = pinned or max(numbers)
    if absent := {live, *also} - {listing.version for listing in listings}:
        every = map(Listing.model_validate_json, store.listings(len(numbers), None, name)[0])
        listings = listings + [listing for listing in every if listing.version in absent]
    listings = sorted(listings, key=lambda listing: -(listing.version or 0))
    events, more = store.history(name, _EVENTS, None)
    return Life(name, side_by_side(listings), len(numbers), live, bool(pinned), events, bool(more))


def side_by_side(listings: list[Listing]) -> list[Version]:
    """All on the best kind of unseen rows that all have; failing that, each on its own best."""
    bases = [list(figures.qualities(listing)) for listing in listings]
    unseen = [word for field, word in figures.BASES.items() if field != "training"]
    shared = [word for word in unseen if all(word in own for own in bases if own)]
    chosen = [(shared or own)[0] if own else None for own in bases]
    return [
        Version(
            listing,
            basis,
            figures.qualities(listing).get(basis or ""),
            figures.leading(listing, basis),
        )
        for listing, basis in zip(listings, chosen, strict=True)
    ]


def drift_of(context: Context, ref: str) -> LiveDrift | None:
    """None if the server does not count what it scores."""
    return live_drift(context, ref, HOURS) if context.settings.live_counts else None
