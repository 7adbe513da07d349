"""The front page: the stored models, newest first."""

from core.ensemble import Summary
from service.report.call import Caller
from service.report.templating import fill
from service.store.models import ModelStore


def index_page(store: ModelStore, limit: int, before: int | None, caller: Caller) -> str:
    summaries, older = store.summaries(limit, before)
    return fill(
        "index.html",
        models=[Summary.model_validate_json(summary) for summary in summaries],
        is_first=before is None,
        older=older and f"/?limit={limit}&before={older}",
        call=caller.curl("/train", "-F file=@examples/penguins.csv -F target=species"),
    )
