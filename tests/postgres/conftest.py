import pytest

from agent_memory.store.postgres import PostgreSQL
from tests.support.world import World


@pytest.fixture
def url(postgres):
    yield (url := postgres.store())
    postgres.drop(url)


@pytest.fixture
def world(tmp_path, url):
    with World(tmp_path, lambda _: PostgreSQL(url), {}) as world:
        yield world
