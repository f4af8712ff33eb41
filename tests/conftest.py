import os
from collections import defaultdict
from contextlib import ExitStack

import pytest
from hypothesis import HealthCheck, settings

from agent_memory.service import open_services
from agent_memory.store.postgres import PostgreSQL
from agent_memory.store.sqlite import SQLite

pytest.register_assert_rewrite("tests.support")

from tests.support.console import Tab, plain_client  # noqa: E402
from tests.support.postgres import Postgres  # noqa: E402
from tests.support.processes import Command  # noqa: E402
from tests.support.stand_ins import ChatEndpoint, Embeddings  # noqa: E402
from tests.support.world import World  # noqa: E402

settings.register_profile("seeded", derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
settings.load_profile("seeded")


def pytest_generate_tests(metafunc):
    if "engine" in metafunc.fixturenames:
        is_conformance = metafunc.definition.path.parent.name == "conformance" or metafunc.module.__name__.endswith(
            "test_store"
        )
        metafunc.parametrize("engine", ["sqlite", "postgres"] if is_conformance else ["sqlite"], indirect=True)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome = "failed"
    return report


@pytest.fixture(autouse=True)
def _no_settings_of_the_developer(monkeypatch, tmp_path):
    for name in [name for name in os.environ if name.startswith("AGENT_MEMORY_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("AGENT_MEMORY_HOME", str(tmp_path / "home"))
    monkeypatch.setattr("agent_memory.common.connection.env_file", lambda: tmp_path / ".config/agent-memory/env")


@pytest.fixture(autouse=True)
def _no_store_left_open():
    before = open_services[:]
    yield
    for service in [each for each in open_services if each not in before]:
        service.close()


@pytest.fixture(scope="session")
def postgres():
    with Postgres() as server:
        yield server


@pytest.fixture
def engine(request):
    """How to open the database that belongs to a data folder."""
    if request.param == "sqlite":
        yield lambda home: SQLite(home / "memory.db")
        return
    server = request.getfixturevalue("postgres")
    urls = defaultdict(server.store)
    yield lambda home: PostgreSQL(urls[home])
    for url in urls.values():
        server.drop(url)


@pytest.fixture
def open_world(engine, tmp_path_factory):
    """Starts servers, each on a store of its own, with the given settings."""
    with ExitStack() as stack:
        yield lambda **config: stack.enter_context(World(tmp_path_factory.mktemp("world"), engine, config))


@pytest.fixture
def world(open_world):
    return open_world()


@pytest.fixture
def ana(world):
    return world.user("ana", "global", "team:web")


@pytest.fixture
def ben(world):
    return world.user("ben", "global", "team:web")


@pytest.fixture
def eve(world):
    """A colleague outside the team."""
    return world.user("eve", "global")


@pytest.fixture
def root(world):
    return world.user("root", role="super_user")


@pytest.fixture
def open_tab():
    """Opens the console of a server, and logs a caller in if one is given."""
    with ExitStack() as stack:

        def opened(world, caller=None):
            tab = Tab(world.url, stack.enter_context(plain_client()))
            return tab.log_in(caller) if caller else tab

        yield opened


@pytest.fixture
def embeddings():
    with Embeddings() as endpoint:
        yield endpoint


@pytest.fixture
def judge():
    with ChatEndpoint() as endpoint:
        yield endpoint


@pytest.fixture
def command(tmp_path):
    with Command(tmp_path / "home") as installed:
        yield installed
