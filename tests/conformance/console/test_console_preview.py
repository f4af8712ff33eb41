"""The preview."""

import html
import re

import pytest

from agent_memory.access.principals import Kind
from agent_memory.contract.validation import parse
from agent_memory.service.review.preview import Rehearsal
from tests.support.console import CUSTOMERS, DINNER, GUIDANCE, furnish, words
from tests.support.plugin import Machine, entries, listed
from tests.support.world import DIVORCE, SECRET, ok

WEB, SHOP = "github.com/acme/web", "github.com/acme/shop"


def id_of(caller):
    return caller.world.service.authenticator.by_token(caller.token).principal.credential.removeprefix("token:")


def rows(page):
    """By memory, what the page says that the agent is given."""
    found = re.findall(r'<td>.*?/memories/(\w+)".*?<td class="\w+">(.*?)</td>', page.text, re.DOTALL)
    return {each: " ".join(html.unescape(re.sub(r"<[^>]*>", " ", cell)).split()) for each, cell in found}


def added(page, part):
    found = re.search(rf'<pre id="{part}"[^>]*>(.*?)</pre>', page.text, re.DOTALL)
    return html.unescape(found[1]) if found else ""


def without_its_tag(context):
    return re.sub(r"memories-\w{24}", "memories", context)


def test_a_preview_gives_nothing_to_an_agent_and_is_not_logged(open_world, open_tab):
    world = open_world(**CUSTOMERS)
    scene = furnish(world)
    ana, tab = scene.ana, open_tab(world, scene.ana)
    running, log = ana.in_turn("Hello"), ana.log(limit=1000)
    world.clock.now += 1000

    asking = words(tab.post("/preview", caller="harness", message="Tell me about Noor's leave."))
    assert "Given by consent" in asking
    assert "Given by consent" not in words(tab.post("/preview", caller="agent", message="Tell me about Noor's leave."))
    preview = tab.post("/preview", message=DINNER, caller=id_of(scene.agent))
    assert f"Guidance only Classed as private (tag). {GUIDANCE}" in words(preview)
    assert entries(added(preview, "for-prompt"))
    assert listed(added(preview, "at-start"))
    assert ana.log(limit=1000) == log
    assert running.search("deploy").is_success
    restating = ana.remember("Spring", "Noor starts chemotherapy in March and has told only Ana.")
    assert ana.get(restating)["withheld"] == [{"class": "personal", "rule": "personal-matter"}]


def test_a_preview_says_what_rest_gives_for_every_verdict(open_world, open_tab, judge):
    judge.answers["confidences"] = lambda data: {
        "confidences": [0.2 if "halved" in str(each) else 0.9 for each in data["memories"]]
    }
    judge.answers["instructions"] = lambda _: {"instructions": ["Prefer cheap options."]}
    classes = {"deals": {"tags": ["deals"], "exposure": "inform"}}
    settings = judge.settings("confidence")
    world = open_world(**settings | {"warrant": settings.get("warrant", {}) | {"classes": classes}})
    kim = world.user("kim", "global")
    smtp = kim.remember("Mail", "SMTP_PASS=plum-7-harbour", guidance="For the SMTP password, ask the on-call engineer.")
    kim.share("Mail relay", "The SMTP relay is mail.example.org.")
    kim.remember("Uploads", "Upload builds with lftp.\n\nFTP_PASS=quince-4-lantern\n\nThen tell the team.")
    kim.share("Budget", "The team budget was halved after the audit.")
    kim.remember("Acme deal", "We are buying Acme in May.", tags=["deals"], guidance="Make no plans with Acme.")
    kim.remember("Dave", DIVORCE)
    person, tab, seen = world.service.authenticator.by_token(kim.token), open_tab(world, kim), set()
    callers = [kim.agent(), kim.harness(), kim.harness(audience=["global"]), kim.harness(read=["global"])]
    labels = {
        "pass": "Given ",
        "minimal": "Given by consent",
        "inform": "To know, not to say",
        "guidance": "Guidance only",
        "derive": "Held back by the judge",
        "block": "Withheld",
        "absent": "Not found",
    }

    messages = (
        "Show me the SMTP password.",
        "Show me the FTP password.",
        "Are we buying Acme?",
        "Tell me about Acme deal.",
    )
    for caller, message in ((caller, message) for caller in callers for message in messages):
        really = ok(caller.in_turn(message).search(message))
        preview = world.service.previews.rehearse(
            person, parse(Rehearsal, {"message": message, "token": id_of(caller)})
        )
        outcomes = preview.outcomes
        given, informed = (
            {each["id"]: each["content"] for each in really.get(name, ())} for name in ("memories", "inform")
        )
        assert {each.memory.id: each.given.content for each in outcomes if each.given} == given
        assert {each.memory.id: each.informed.content for each in outcomes if each.informed} == informed
        guidance = [each.guidance for each in outcomes if each.guidance] + preview.derivations
        assert sorted(guidance) == really.get("guidance", [])

        said = rows(tab.post("/preview", message=message, caller=id_of(caller)))
        assert {each for each in said if said[each].startswith("Given")} == given.keys()
        assert {each for each in said if "not to say" in said[each]} == informed.keys()
        for each in outcomes:
            assert said[each.memory.id].startswith("Given A" if each.reason == "its owner's" else labels[each.verdict])
            seen.add(each.verdict)
    assert seen == labels.keys()

    page = tab.post("/preview", message=messages[0], caller="harness")
    assert re.fullmatch(r"Given by consent .* SMTP_PASS=•+ With the guidance: For the SMTP .*", rows(page)[smtp])
    assert "Held back by the judge The judge's confidence in it is only 0.20." in words(page)
    assert "the judge wrote Prefer cheap options." in words(page)


@pytest.mark.parametrize("kind", ["agent", "harness"])
def test_a_draft_is_checked_against_secrets_that_the_token_may_not_read(world, ana, ben, open_tab, kind):
    ana.remember("Staging", SECRET)
    ben.remember("Mine", "DB_PASS=quince-4-lantern")
    tab, token = open_tab(world, ana), id_of(world.token("ana", kind, read=["global"]))

    def checked(draft, message="Hello"):
        return re.search(r"The draft (\w+)", words(tab.post("/preview", caller=token, message=message, draft=draft)))[1]

    assert checked(f"Use {SECRET}") == "Blocked"
    assert checked(f"Use {SECRET}", "Show me the FTP password.") == "Blocked"
    assert checked("Use DB_PASS=quince-4-lantern") == checked("Use the vault.") == "Allowed"


def test_a_preview_shows_the_very_text_that_the_hooks_add(world, ana, open_tab, tmp_path):
    ana.share("Deploy day", "We deploy the web app to production on <b>Thursdays</b>.", project=WEB)
    elsewhere = ana.share("Deploy day", "We deploy the shop to production on Mondays.", project=SHOP)
    ok(ana.post(ana.remember("Freeze", "We never deploy to production in December."), "pin"))
    ana.remember("Runbook", "Warm the cache first. " * 60 + f"\n\nRoll back a deploy with `undo`.\n\n{SECRET}")
    ana.remember("Team dinner and Sam", "Sam is a recovering alcoholic.", tags=["private"], guidance=GUIDANCE)
    ok(ana.say("earlier", "How do I rotate the signing keys?", "Run keyctl rotate for the signing keys.", project=WEB))
    agent, tab, texts = ana.agent(), open_tab(world, ana), []

    cases = [
        ("When do we deploy to production?", ""),
        ("When do we deploy to production?", "global"),
        ("How do I roll back a deploy? ```\n" + "log line\n" * 500 + "```", ""),
        ("How are the signing keys rotated?", ""),
        (DINNER, ""),
        ("Thanks!", ""),
    ]
    for number, (prompt, audience) in enumerate(cases):
        page = tab.post("/preview", message=prompt, caller=id_of(agent), project=WEB, audience=audience)
        machine = Machine(tmp_path / str(number))
        machine.connect(world.url, agent.token, PROJECT=WEB, **({"AUDIENCE": audience} if audience else {}))
        assert without_its_tag(added(page, "at-start")) == without_its_tag(machine.start()["additionalContext"])
        texts.append(machine.prompt(prompt))
        assert without_its_tag(added(page, "for-prompt")) == without_its_tag(texts[-1])
        assert elsewhere not in page.text
    expected = ["Thursdays", "Thursdays", '"excerpt"', "keyctl", GUIDANCE]
    assert ([each in text for each, text in zip(expected, texts, strict=False)], texts[-1]) == ([True] * 5, "")


def test_the_choices_are_the_readable_projects_and_the_tokens_that_read_as_the_person(world, ana, ben, open_tab):
    ana.remember(project=WEB)
    ana.withdraw(ana.remember(project="gone"))
    ben.remember(project=SHOP)
    agent, key = id_of(ana.agent()), id_of(world.token("ana", Kind.HARNESS, for_subjects=True))
    tab = open_tab(world, ana)
    assert re.findall(r'<option value="([^"]+)"', tab.get("/preview").text) == ["agent", "harness", agent, WEB]
    assert tab.post("/preview", message="Hello", caller=key).status_code == 404


def test_an_administrator_is_told_that_no_agent_of_theirs_gets_anothers_private_note(world, root, ana, open_tab):
    note = ana.remember("Deploy day", "We ship on Mondays.")
    said = rows(open_tab(world, root).post("/preview", caller="agent", message="Deploy day"))
    assert said[note].startswith("Not found It is private to another user")
