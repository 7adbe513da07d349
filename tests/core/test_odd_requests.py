"""Whatever the table and the options, training is refused in words or keeps every promise."""

from functools import cache

import numpy as np
import orjson
import pytest

from core.errors import InvalidInputError
from core.fit.learning import row_weights
from core.inspect import drift
from core.inspect.contributions import Explainer
from core.inspect.explanation import shapes
from core.inspect.scorecard import scorecard, why_no_scorecard
from core.model.losses import Target
from core.model.scorer import Scorer
from service.actions import train
from service.formats.request import Payload
from service.limits import Limits
from service.store.documents import accept_document
from tests.client import as_body
from tests.core.odd_requests import odd_request

# Constant amounts, groups with test rows, and a class that the early rows lack.
RARE_CASES = [181, 225, 2020, 2262, 6006]


@cache
def trained(seed):
    """The model and the rows that it learnt from, or None if the request is refused."""
    table, options = odd_request(seed)
    try:
        payload = Payload(orjson.dumps(as_body(table) | options), [])
        upload, options = train.open_training(payload, Limits())
        prepared = train.read(upload, options, Limits())
        model, data = train.learn(prepared, options, lambda share: None).model, prepared.dataset
    except InvalidInputError:
        return None
    return model, data if data.test is None else data.take(np.flatnonzero(~data.test))


def check_promises(model, data):
    assert accept_document(model.model_dump_json(), Limits()).model_dump() == model.model_dump()
    scorer = Scorer(model)
    values = [column.read() for column in data.columns] + [data.exposure] * bool(model.exposure)
    scored, weights = scorer.predict(np.array(values)), row_weights(data, model.recipe)
    check_figures(scorer, scored, Target(data.target, weights, scorer.loss, data.exposure))
    check_explanations(scorer, scored, data.weights)
    for term in scorer.terms[: len(model.columns)]:
        check_shape(model.recipe, term)


def check_figures(scorer, scored, target):
    metrics, metric = scorer.model.metrics, scorer.loss.metric
    slack = 1e-9 * (1 if scorer.model.classes else np.abs(target.values).max() + (metric != "rmse"))
    assert target.mean_loss(scorer.logits(scored.scores)) == pytest.approx(
        getattr(metrics.training, metric), rel=1e-6, abs=slack
    )
    counts = drift.no_counts(scorer)
    drift.count(scorer, scored.slots, scored.scores, counts)
    assert drift.drift(scorer, counts).verdict == "stable"


def check_explanations(scorer, scored, weights):
    explainer = Explainer(scorer)
    contributions = np.array(explainer.contributions(scored.slots))
    assert (contributions.sum(axis=1).T + scorer.baseline == scored.scores).all()
    means = np.average(contributions, axis=2, weights=weights)
    assert np.abs(means).max() <= 1e-7 * max(np.abs(scorer.table).max(), *abs(scorer.baseline))
    assert len(shapes(explainer).features) == len(scorer.model.features)
    assert why_no_scorecard(scorer) or scorecard(scorer)


def check_shape(recipe, term):
    (side,) = term.sides
    name, ordinary = side.axis.name, slice(side.axis.n_ordinary)
    effects, shares = term.table[side.level_of_bin[ordinary]], side.axis.shares[ordinary]
    direction = (name in recipe.increasing) - (name in recipe.decreasing)
    assert (np.diff(effects, axis=0) * direction >= 0).all()
    if not shares.any():
        assert not effects.any(), "training had no ordinary value"
    elif name in recipe.cuts:
        assert side.axis.bins.edges == recipe.cuts[name]
    else:
        steps = side.level_of_bin[ordinary]
        if side.axis.categories:
            steps = np.unique(effects, axis=0, return_inverse=True)[1]
        assert steps.max() < (recipe.max_steps or np.inf), "max_steps"
        least = np.bincount(steps, shares).min()
        assert not steps.max() or least >= (recipe.min_share or 0) - 1e-9, "min_share"


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seed", [*range(60), *RARE_CASES])
def test_an_odd_request_is_refused_or_keeps_every_promise(seed):
    if found := trained(seed):
        check_promises(*found)


def test_most_odd_requests_are_accepted():
    assert sum(trained(seed) is not None for seed in range(60)) > 35
