"""The list of memories."""

import html
import re

import pytest

from agent_memory.common.times import DAY
from tests.support.world import row


def listed(page):
    return re.findall(r'<h2><a href="/console/memories/([\w-]+)"', page.text)


@pytest.mark.parametrize("recent_rows", [5, 1000])
def test_paging_finds_each_memory_once(world, root, eve, open_tab, monkeypatch, recent_rows):
    monkeypatch.setattr("agent_memory.store.tables.memories._RECENT_ROWS", recent_rows)
    rows = [row(createdAt=f"2029-01-0{1 + at // 30}", scopes=["team:web" if at % 3 else "global"]) for at in range(66)]
    rows = [each | {"tags": ["even"] * (1 - at % 2)} for at, each in enumerate(rows)]
    root.import_rows(*rows)
    for caller, first, wanted in (
        (eve, "/memories", rows[::3]),
        (root, "/memories", rows),
        (root, "/memories?tag=even", rows[::2]),
    ):
        tab, found, path = open_tab(world, caller), [], [first]
        while path:
            page = tab.get(html.unescape(path[0]))
            found += listed(page)
            path = re.findall(r'href="/console([^"]+)">Older', page.text)
        assert found == [each["id"] for each in reversed(wanted)]


def test_a_search_ranks_as_the_api_does(open_world, open_tab):
    world = open_world(rerank=True)
    kim = world.user("kim")
    kim.remember("Billing", "Which database should billing use?")
    kim.remember("Answer", "We went with the elephant one.")
    for topic in ("search", "orders", "reports", "sessions", "invoices", "payments"):
        world.clock.now += DAY
        kim.remember(topic, f"The {topic} database is backed up nightly.")
    page = open_tab(world, kim).get("/memories", q="billing database")
    assert listed(page) == [each["id"] for each in kim.recall("billing database", limit=20)]
