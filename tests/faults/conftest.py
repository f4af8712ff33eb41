import sys

import pytest

from tests.support.faults import Site


@pytest.fixture
def site(command):
    if sys.platform != "linux":
        pytest.skip("needs Linux, to limit and to measure another process")
    return Site(command)
