"""LogitBoost and regression, through HTTP, against the plain reference."""

import numpy as np
import pytest

from tests.client import as_body, mixed_table
from tests.core import reference


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("loss", ["log_loss", "squared"])
def test_newton_boosting_follows_its_formulas(client, loss, seed):
    table = mixed_table(200, seed, "two" if loss == "log_loss" else "amount")
    *columns, y = zip(*as_body(table)["rows"], strict=True)
    targets = [label == "yes" for label in y] if loss == "log_loss" else y
    task = "classification" if loss == "log_loss" else "regression"
    model = client.train(table, algorithm="logitboost", task=task, n_estimators=4)
    found = np.multiply(client.scores(model, table), 2 if loss == "log_loss" else 1)
    # The document merges steps that differ by under 0.004, in each of two ordered features.
    assert found == pytest.approx(reference.scores(columns, targets, loss, 4), abs=0.006)
