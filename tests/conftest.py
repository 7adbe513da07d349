import os
import shutil

import pytest
from hypothesis import HealthCheck, settings

from tests.client import Client
from tests.postgres import Postgres
from tests.servers import Server

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


def lacking(what):
    if os.environ.get("CI"):
        pytest.fail(f"{what} is not installed, and CI may skip nothing")
    pytest.skip(f"{what} is not installed")


def program(name):
    """The path of a program that a test drives."""
    return shutil.which(name) or shutil.which(name, path="/usr/sbin") or lacking(name)


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("server")) as running:
        yield running


@pytest.fixture(scope="session")
def client(server):
    return Client(server.http)


@pytest.fixture(scope="session")
def postgres():
    if not Postgres.programs():
        lacking("PostgreSQL")
    with Postgres() as running:
        yield running


# Playwright keeps an event loop running, which must not outlast the tests that use it.
@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    chromium = shutil.which("chromium-browser") or program("chromium")
    with sync_playwright() as playwright:
        launched = playwright.chromium.launch(executable_path=chromium)
        yield launched
        launched.close()


@pytest.fixture(params=["sqlite", "postgresql"])
def store_settings(request):
    """The settings of an empty store of each kind."""
    if request.param == "sqlite":
        return {}
    return {"database_url": request.getfixturevalue("postgres").new_database()}
