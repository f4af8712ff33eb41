"""The preview."""

import re

from tests.support.console import CUSTOMERS, DINNER, GUIDANCE, furnish, words
from tests.support.world import ok


def test_a_preview_gives_nothing_to_an_agent_and_matches_what_one_gets(open_world, open_tab):
    world = open_world(**CUSTOMERS)
    scene = furnish(world)
    ana, tab = scene.ana, open_tab(world, scene.ana)
    running, log = ana.in_turn("Hello"), ana.log(limit=1000)
    world.clock.now += 1000

    asking = words(tab.post("/preview", caller="harness", message="Tell me about Noor's leave."))
    assert "Given by consent" in asking
    assert "Given by consent" not in words(tab.post("/preview", caller="agent", message="Tell me about Noor's leave."))
    fields = {"message": DINNER, "caller": world.service.accounts.tokens()[2].id}
    preview = tab.post("/preview", fields)
    assert ana.log(limit=1000) == log
    assert running.search("deploy").is_success
    restating = ana.remember("Spring", "Noor starts chemotherapy in March and has told only Ana.")
    assert ana.get(restating)["withheld"] == [{"class": "personal", "rule": "personal-matter"}]
    ana.withdraw(restating)

    really = ok(scene.agent.search(DINNER))
    rows = re.findall(r'<td>.*?/memories/(\w+)".*?<td class="(\w+)"', preview.text, re.DOTALL)
    assert {each for each, tone in rows if tone == "given"} == {each["id"] for each in really["memories"]}
    assert really["guidance"] == [GUIDANCE]
    assert f"Guidance only Classed as private (tag). {GUIDANCE}" in words(preview)


def test_a_preview_shows_what_the_judge_holds_back(open_world, open_tab, judge):
    judge.answers["confidences"] = lambda data: {"confidences": [0.2 for _ in data["memories"]]}
    judge.answers["instructions"] = lambda _: {"instructions": ["Prefer cheap options."]}
    world = open_world(**judge.settings("confidence"))
    kim = world.user("kim")
    kim.remember("Budget", "The team budget was halved after the audit.")
    said = words(open_tab(world, kim).post("/preview", caller="agent", message=DINNER))
    assert "Held back by the judge The judge: confidence 0.20." in said
    assert "the judge wrote Prefer cheap options." in said
