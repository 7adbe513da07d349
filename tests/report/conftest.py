import pytest

from tests.client import mixed_table
from tests.report.samples import shop_table


@pytest.fixture(scope="session")
def models(client):
    """A model of each kind, on numbers with gaps and a category."""
    return {
        "two": client.train(mixed_table(), pairs=0),
        "three": client.train(mixed_table(task="three"), algorithm="logitboost", n_estimators=5),
        "amount": client.train(mixed_table(task="amount"), task="regression", n_estimators=5),
    }


@pytest.fixture(scope="session")
def shop(client):
    """A log link, an exposure, a special value, a calendar, and pairs."""
    return client.train(
        shop_table(),
        task="regression",
        exposure="hours",
        special={"price": [999]},
        pairs=[["day (weekday)", "shop"], ["price", "shop"]],
    )


@pytest.fixture
def page(browser):
    """A phone's window. Nothing may go wrong in it but a refusal."""
    with browser.new_context(viewport={"width": 390, "height": 800}) as context:
        opened, faults = context.new_page(), []
        opened.on("console", lambda message: faults.append(message.text))
        opened.on("pageerror", lambda error: faults.append(str(error)))
        yield opened
    assert [fault for fault in faults if "responded with a status of 4" not in fault] == []
