"""Which messages are mere questions."""

import pytest

from agent_memory.common.plugin import plugin_module


@pytest.mark.parametrize(
    ("text", "only_asks"),
    [
        ("When do we ship?", True),
        ("how do i run the tests", True),
        ("OK. Which port does v1.2 use? And why?", True),
        ("Can you check `make test`?!", True),
        ("いつ出荷しますか\uff1f", True),
        ("We ship on Fridays. Can you plan for that?", False),
        ("When we ship, tag the commit", False),
        ("Do not use npm", False),
        ("What we agreed is that the port is 8080.", False),
        ("Use pnpm.", False),
        ("金曜日に出荷します。いいですか\uff1f", False),
    ],
)
def test_a_message_that_also_states_something_is_no_mere_question(text, only_asks):
    assert plugin_module("chatter").only_asks(text) is only_asks
