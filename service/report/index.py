"""The front page: the stored models, newest first."""

from service.report.call import Caller
from service.report.templating import fill
from service.store.models import Listing, ModelStore


def index_page(store: ModelStore, limit: int, before: int | None, caller: Caller) -> str:
    listings, older = store.listings(limit, before)
    return fill(
        "index.html",
        models=list(map(Listing.model_validate_json, listings)),
        is_first=before is None,
        older=older and f"/?limit={limit}&before={older}",
        call=caller.curl("/train", "-F file=@examples/penguins.csv -F target=species"),
    )
