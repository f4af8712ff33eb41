from contextlib import ExitStack

import pytest

from tests.support.console import Tab, plain_client


@pytest.fixture
def open_tab():
    """Opens the console of a server, and logs a caller in if one is given."""
    with ExitStack() as stack:

        def opened(world, caller=None):
            tab = Tab(world.url, stack.enter_context(plain_client()))
            return tab.log_in(caller) if caller else tab

        yield opened
