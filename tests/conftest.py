import gc
import os
from collections import defaultdict
from contextlib import ExitStack
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from agent_memory.service import open_services
from agent_memory.store.postgres import PostgreSQL
from agent_memory.store.sqlite import SQLite

pytest.register_assert_rewrite("tests.support")

from tests.support import shortcuts  # noqa: E402
from tests.support.console import Tab, plain_client  # noqa: E402
from tests.support.postgres import ENGINES, Postgres  # noqa: E402
from tests.support.processes import Command  # noqa: E402
from tests.support.stand_ins import ChatEndpoint, Embeddings  # noqa: E402
from tests.support.world import World  # noqa: E402

CONFORMANCE = Path(__file__).with_name("conformance")
# A test that uses one of these needs PostgreSQL, a browser, curl or real processes, so `make test` leaves it out.
SLOW_FIXTURES = {"postgres", "browser", "curl", "site", "laptop"}

settings.register_profile("seeded", derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
settings.load_profile("seeded")


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    """What is imported stays for good, so the garbage collector need not look through it, now or later."""
    gc.disable()
    try:
        return (yield)
    finally:
        gc.freeze()
        gc.enable()


def pytest_generate_tests(metafunc):
    if "engine" in metafunc.fixturenames:
        path = metafunc.definition.path
        runs_on_both = path.is_relative_to(CONFORMANCE) or path.name == "test_store.py"
        metafunc.parametrize("engine", ENGINES if runs_on_both else ["sqlite"], indirect=True)


def pytest_itemcollected(item):
    if SLOW_FIXTURES.intersection(item.fixturenames):
        item.add_marker("slow")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome = "failed"
    return report


@pytest.fixture(scope="session", autouse=True)
def _shortcuts():
    with pytest.MonkeyPatch.context() as patch:
        shortcuts.take_all(patch)
        yield


@pytest.fixture(autouse=True)
def _no_settings_of_the_developer(monkeypatch, tmp_path):
    for name in [name for name in os.environ if name.startswith(("AGENT_MEMORY_", "CLAUDE_PROJECT_DIR"))]:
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
def command(request, tmp_path):
    """The `agent-memory` command. A slow test starts the installed program; a quick one calls it in this process."""
    with Command(tmp_path / "home", in_process=not request.node.get_closest_marker("slow")) as installed:
        yield installed
