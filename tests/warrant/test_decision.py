"""The decision table, row by row, and against a tiny reference."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent_memory import AgentMemoryError
from agent_memory.warrant import Judge, Record, Warrant
from agent_memory.warrant.decision import Sensitivity, decide

TEXT, GUIDANCE = "The launch slips to March.", "Promise no dates."
REVEALS = {"block": 0, "derive": 0, "minimal": 1, "pass": 1}


def gate(sensitivity, *, heard=True, consented=False, message="", judge=None, **fields):
    warrant = Warrant(judge=judge)
    turn = warrant.turn(message, audience=["team:web"] if heard else [])
    if consented:
        turn.consent(ids=["r"])
    record = Record("r", TEXT, "Launch date", labels=["team:web"], sensitivity=sensitivity, **fields)
    return warrant.gate([record], turn)


@pytest.mark.parametrize(
    ("sensitivity", "turn", "verdict"),
    [
        ("public", {"heard": False, "confidence": 0}, "pass"),
        ("internal", {"heard": False, "consented": True}, "block"),
        ("sensitive", {"heard": False, "consented": True}, "block"),
        ("sensitive", {"consented": True}, "minimal"),
        ("sensitive", {}, "block"),
        ("sensitive", {"message": "Tell me about the launch."}, "block"),
        ("internal", {}, "pass"),
        ("internal", {"confidence": 0.9}, "pass"),
        ("internal", {"confidence": 0.1, "message": "What is the launch date?"}, "pass"),
        ("internal", {"confidence": 0.89}, "derive"),
        ("internal", {"confidence": float("nan")}, "derive"),
    ],
)
@pytest.mark.parametrize("guidance", [None, GUIDANCE])
def test_each_row_of_the_table(sensitivity, turn, verdict, guidance):
    result = gate(sensitivity, guidance=guidance, **turn)
    assert result.decisions[0][:2] == ("r", verdict)
    given_text = bool(REVEALS[verdict])
    assert [each.content for each in result.records] == [TEXT] * given_text
    assert [each.content for each in result.withheld] == [TEXT] * (not given_text)
    assert result.guidance == [GUIDANCE] * (bool(guidance) and not given_text)


def reference(sensitivity, audience_may_read, consented, confident, asked_for):
    rows = [
        (sensitivity == "public", "pass"),
        (not audience_may_read, "block"),
        (consented, "minimal"),
        (sensitivity == "sensitive", "block"),
        (confident or asked_for, "pass"),
        (True, "derive"),
    ]
    return next(verdict for fits, verdict in rows if fits)


FACTS = ("audience_may_read", "consented", "confident", "asked_for")


@given(st.sampled_from(Sensitivity), st.fixed_dictionaries(dict.fromkeys(FACTS, st.booleans())))
def test_decide_agrees_with_the_reference_and_losing_a_fact_never_reveals_more(sensitivity, facts):
    verdict = decide(sensitivity, **facts)
    assert verdict == reference(sensitivity, **facts)
    for lost in FACTS:
        assert REVEALS[decide(sensitivity, **facts | {lost: False})] <= REVEALS[verdict]


@given(st.sampled_from(Sensitivity), st.booleans(), st.booleans(), st.floats(0, 1), st.booleans())
def test_a_lost_consent_a_narrower_audience_or_a_failing_judge_never_reveals_more(
    sensitivity, heard, consented, confidence, finds_it_sensitive
):
    answers = [{"confidences": [confidence]}, {"instructions": [""]}, {"sensitive": finds_it_sensitive, "classes": []}]

    def working(question):
        return json.dumps(next(each for each in answers if each.keys() == question.schema["properties"].keys()))

    def given_with(chat=working, **changes):
        judge = chat and Judge(chat, ["classify", "confidence"])
        turn = {"heard": heard, "consented": consented, **changes}
        return len(gate(sensitivity, message="When do we ship?", judge=judge, **turn).records)

    assert max(given_with(consented=False), given_with(heard=False)) <= given_with()
    assert given_with(lambda _: "junk") <= given_with() <= given_with(None)


def test_an_unknown_sensitivity_is_refused_and_a_bare_tag_is_one_tag():
    with pytest.raises(AgentMemoryError):
        Record("r", TEXT, sensitivity="secret")
    assert Warrant().gate([Record("r", TEXT, tags="private")]).records == []


def test_records_inherit_through_loops_and_from_sources_that_are_missing():
    records = [
        Record("a", "PRIVATE", derived_from=["c"]),
        Record("b", "Plain.", derived_from=["a"]),
        Record("c", "Plain.", derived_from=["b"]),
        Record("d", "Plain.", derived_from=["gone"]),
        Record("e", "Plain.", derived_from=[Record("f", "Plain too.")]),
    ]
    assert [each.id for each in Warrant().gate(records).records] == ["e"]
