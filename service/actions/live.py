"""The drift of what a model has scored lately, from its live counts."""

from pydantic import BaseModel, Field

from core.inspect.drift import FEW_ROWS, FeatureDrift, ScoreDrift, Verdict, drift, rows_counted
from service.actions.context import Context


class LiveDrift(BaseModel):
    """What `POST /drift` gives for the same rows, except that too few rows give no figures."""

    rows: int
    verdict: Verdict | None = Field(None, description=f"Null under {FEW_ROWS} rows.")
    summary: str
    score: ScoreDrift | None = None
    features: list[FeatureDrift] = Field([], description="Worst first.")
    model_id: str
    warnings: list[str]


def live_drift(context: Context, ref: str, hours: int = 24) -> LiveDrift:
    model_id = context.models.resolve(ref)
    off = "This server does not count the rows that it scores (STUMPBOOST_LIVE_COUNTS)."
    warnings, rows = [] if context.settings.live_counts else [off], 0
    if (counts := context.live.total(model_id, hours)) is not None:
        scorer = context.registry.get(model_id).scorer
        if (rows := rows_counted(scorer, counts)) >= FEW_ROWS:
            return LiveDrift(**dict(drift(scorer, counts)), model_id=model_id, warnings=warnings)
    summary = f"Drift needs {FEW_ROWS} scored rows, and that time has {rows}."
    return LiveDrift(rows=rows, summary=summary, model_id=model_id, warnings=warnings)
