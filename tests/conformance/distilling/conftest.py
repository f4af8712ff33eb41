import pytest

from tests.support.distilling import settings


@pytest.fixture
def world(open_world, judge):
    return open_world(**settings(judge))
