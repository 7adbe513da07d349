import pytest

from tests.exports.engines import Database, Runtime

DIALECTS = ["sqlite", "postgresql", "duckdb"]


@pytest.fixture(scope="session")
def connect(request):
    """Opens one database of each dialect, when it is first asked for."""
    opened = {}

    def database(dialect):
        if dialect not in opened:
            url = dialect == "postgresql" and request.getfixturevalue("postgres").new_database()
            opened[dialect] = Database(dialect, url)
            request.addfinalizer(opened[dialect].connection.close)
        return opened[dialect]

    return database


@pytest.fixture(params=DIALECTS)
def database(request, connect):
    return connect(request.param)


@pytest.fixture(params=["onnx", *DIALECTS])
def engine(request, connect):
    return Runtime() if request.param == "onnx" else connect(request.param)
