import pytest

from tests.client import mixed_table


@pytest.fixture(scope="session")
def models(client):
    """A model of each kind, on numbers with gaps and a category."""
    return {
        "two": client.train(mixed_table()),
        "three": client.train(mixed_table(task="three"), algorithm="logitboost", n_estimators=5),
        "amount": client.train(mixed_table(task="amount"), task="regression", n_estimators=5),
    }
