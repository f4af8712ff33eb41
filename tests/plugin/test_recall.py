"""What the hooks give the model as a session starts and at each prompt."""

import json

import pytest

from tests.support.notes import BOILER, DEFROSTED, FRIDGE, burying, handbook
from tests.support.plugin import TOOL, entries, listed
from tests.support.world import DIVORCE, citing, ids, ok, row

WHO_DEFROSTS, WHO_SERVICES = "Who defrosts the fridge?", "Who services the boiler?"


def start(machine, source="startup", **env):
    return machine.start(source, **env)["additionalContext"]


def excerpt(context):
    [entry] = entries(context)
    assert "content" not in entry
    return entry["excerpt"]


def test_a_prompt_gets_at_most_two_memories_framed_and_once_each(connected, ben):
    for number in range(8):
        ben.share(f"Deploy rule {number}", f"Deploys need {number} approvals.")
    first = entries(connected.prompt("deploy approvals"))
    assert len(first) == 2
    assert {key: first[0].get(key) for key in ("author", "scopes", "revision", "review")} == {
        "author": "ben",
        "scopes": ["global"],
        "revision": 1,
        "review": None,
    }
    assert connected.prompt("deploy approvals") == ""
    more = entries(connected.prompt("deploy approvals", AGENT_MEMORY_RECALL_LIMIT="5"))
    assert (len(more), len({*ids(first + more)})) == (3, 5)

    connected.start("compact")
    assert connected.prompt("deploy approvals", AGENT_MEMORY_RECALL="off") == ""
    assert entries(connected.prompt("deploy approvals")) == first


def test_what_the_budget_left_out_is_given_later(connected, ben):
    notes = {ben.share(f"Deploy rule {number}", f"Deploys need {number} approvals.") for number in range(2)}
    small = connected.prompt("deploy approvals", AGENT_MEMORY_RECALL_BUDGET="400")
    assert (len(entries(small)), len(small) <= 400) == (1, True)
    assert sorted(ids(entries(small) + entries(connected.prompt("deploy approvals")))) == sorted(notes)


def test_a_prompt_that_no_memory_bears_on_gets_nothing(connected, ana):
    ana.remember("Approvals", "Say yes, and the job will continue.")
    ana.remember("Handbook", handbook(2000))
    prompts = ["yes", "Continue.", "OK, thanks, go ahead", "What is the capital of Peru?"]
    assert [connected.prompt(each) for each in prompts] == [""] * 4


def test_a_memory_that_may_be_out_of_date_says_so(connected, ana):
    ana.remember("Kitchen", FRIDGE, evidence=citing(source := ana.remember()))
    ana.withdraw(source)
    assert entries(connected.prompt(WHO_DEFROSTS))[0]["review"] == "may be out of date"


def test_each_passage_of_a_long_memory_is_given_once(connected, ana):
    note = ana.remember("Handbook", content := burying(FRIDGE, BOILER))
    context = connected.prompt(WHO_DEFROSTS)
    assert (DEFROSTED in excerpt(context), BOILER in context, "`get`" in context) == (True, False, True)
    assert connected.prompt(WHO_DEFROSTS) == ""
    assert BOILER in excerpt(connected.prompt(WHO_SERVICES))
    assert connected.prompt(WHO_SERVICES) == connected.prompt(WHO_DEFROSTS) == ""

    ana.revise(note, content=f"{content} The end.")
    context = connected.prompt(WHO_DEFROSTS)
    assert (f"{note} was revised" in context, DEFROSTED in excerpt(context)) == (True, True)
    connected.start("compact")
    assert DEFROSTED in excerpt(connected.prompt(WHO_DEFROSTS))


def test_what_a_tool_gave_is_not_given_again(connected, ana):
    def used(tool, **arguments):
        reply = json.dumps(ana.tool(tool, **arguments))
        connected.hook("PostToolUse", tool_name=f"{TOOL}{tool}", tool_input=arguments, tool_response=reply)

    note = ana.remember("Handbook", burying(FRIDGE, BOILER, "Bicycles are parked in the basement."))
    used("recall", q=WHO_DEFROSTS, budget=2000)
    assert connected.prompt(WHO_DEFROSTS) == ""
    assert BOILER in excerpt(connected.prompt(WHO_SERVICES))
    used("get", id=note)
    assert connected.prompt("Where are bicycles parked?") == ""


def test_a_title_alone_never_counts_as_shown(connected, ana):
    short, long = ana.remember("Kitchen", FRIDGE), ana.remember("Handbook", burying(BOILER, apart=5000))
    ok(ana.post(long, "pin"))
    context = start(connected)
    assert (entries(context), listed(context)) == ([], {long: "Handbook", short: "Kitchen"})
    assert connected.prompt(WHO_SERVICES, AGENT_MEMORY_RECALL_BUDGET="400") == ""

    assert entries(connected.prompt(WHO_DEFROSTS))[0]["content"] == FRIDGE
    assert BOILER in excerpt(connected.prompt(WHO_SERVICES))


def test_a_session_starts_with_what_is_pinned_and_then_a_map_with_the_rules_first(connected, ana, ben):
    ok(ana.post(pinned := ben.share("Kitchen", FRIDGE), "pin"))
    rule, fact = ana.remember("Never force-push"), ana.remember("Cellar", BOILER)
    context = start(connected)
    assert [(each["id"], each["content"]) for each in entries(context)] == [(pinned, FRIDGE)]
    assert list(listed(context).items()) == [(rule, "Never force-push"), (fact, "Cellar")]
    assert (BOILER in context, "There are more" in context) == (False, False)
    assert connected.prompt(WHO_DEFROSTS) == ""


@pytest.mark.parametrize(("chars", "is_whole"), [(5000, True), (7400, False), (7950, False), (12_000, False)])
def test_one_long_pinned_note_does_not_empty_the_map(connected, ana, ben, chars, is_whole):
    notes = {ana.remember(f"Note {number}") for number in range(10)}
    ok(ana.post(long := ben.share("Handbook", "Restart the queue.  " * (chars // 20)), "pin"))
    context = start(connected)
    assert (ids(entries(context)), set(listed(context))) == (([long], notes) if is_whole else ([], {long, *notes}))


def test_a_pinned_note_with_no_title_that_does_not_fit_is_named_by_its_start(connected, ana, root):
    root.import_rows(note := row(content=f"{FRIDGE}\n{handbook(1500)}"))
    ok(ana.post(note["id"], "pin"))
    assert listed(start(connected, AGENT_MEMORY_BOOTSTRAP_BUDGET="1000"))[note["id"]].startswith(FRIDGE)


def test_the_start_counts_its_frame_carries_guidance_and_says_that_there_is_more(connected, ana):
    ok(ana.post(ana.remember("Dave", DIVORCE, tags=["private"], guidance="Keep plans light."), "pin"))
    for number in range(40):
        ana.remember(f"Note {number} {'😀' * 100}")
    context = start(connected)
    assert 7600 < len(context.encode("utf-16-le")) // 2 <= 8000
    assert (entries(context), "Dave" in context) == ([{"guidance": "Keep plans light."}], False)
    assert "There are more" in context
