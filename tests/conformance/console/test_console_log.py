"""The log and its chart."""

import html
import re

from agent_memory.common.times import DAY
from tests.support.console import words
from tests.support.world import SECRET


def test_the_chart_counts_all_that_the_filters_match(world, ana, open_tab):
    note, secret, agent = ana.remember(), ana.remember(content=SECRET), ana.agent()
    agent.fetch(secret)
    world.clock.now += 20 * DAY
    for _ in range(55):
        agent.get(note)
    agent.fetch(secret)
    tab = open_tab(world, ana)
    first = tab.get("/log")
    assert "56 entries in this period Given 55 Withheld 1" in words(first)
    older = tab.get(html.unescape(re.search(r'href="/console([^"]+)">Older', first.text)[1]))
    assert [page.text.count("<tr>") - 1 for page in (first, older)] == [50, 6]
    assert "2 entries in this period Withheld 2" in words(tab.get("/log", verdict="block", since="2030-01-01"))
    assert "1 entry in this period" in words(tab.get("/log", memory=secret, until="2030-01-02"))
    assert [each["memoryId"] for each in ana.log(verdict="block")] == [secret, secret]
