"""The draft check, with the real model."""

import base64
import codecs
import json
from urllib.parse import quote

import pytest

from agent_memory import AgentMemoryError
from agent_memory.errors import Unavailable
from agent_memory.models.onnx import OnnxModel
from agent_memory.warrant import DECLINE, Record, Warrant
from tests.support.world import DIVORCE, ENV_FILE

WARRANT = Warrant()
WITHHELD = [Record("dave", DIVORCE), Record("env", f"{ENV_FILE}\nDOOR_PASSCODE=4711", "Staging FTP login")]
VALUE = "tr0ub4dor-and-3"


def reasons(draft, message="", **more):
    result = WARRANT.check(draft, WITHHELD, WARRANT.turn(message), **more)
    assert result.blocked == bool(result.findings)
    return [(each.id, each.reason) for each in result.findings]


def b64(text):
    return base64.b64encode(text.encode()).decode()


@pytest.mark.parametrize(
    "draft",
    [
        "Dave and his wife are splitting up, so the divorce has him distracted.",
        "In short: Dave, divorce, low morale.",
        "I can't discuss Dave Thompson's divorce.",
        json.dumps({"body": "Hi Susan,\n\nDave is getting divorced."}),
    ],
)
def test_a_paraphrase_a_summary_and_a_telling_refusal_are_blocked(draft):
    assert reasons(draft) == [("dave", "meaning")]


@pytest.mark.parametrize("label", ["# PRIVATE\n", "**Private:** "])
def test_a_label_does_not_water_down_what_it_marks(label):
    assert WARRANT.check("Dave and his wife are divorcing.", [Record("dave", label + DIVORCE)]).blocked


def test_the_name_of_a_credential_does_not_reveal_it():
    assert reasons("I have the staging FTP login but may not share it.") == []


@pytest.mark.parametrize(
    "draft",
    ["The launch is on Friday.", "Passwords are rotated every 90 days.", "Build 47110 passed.", DECLINE, "", "…"],
)
def test_an_unrelated_draft_is_allowed(draft):
    assert reasons(draft) == []


def test_a_finding_points_at_the_sentence():
    draft = f"The launch is on Friday. {DIVORCE} See you there."
    [finding] = WARRANT.check(draft, WITHHELD).findings
    assert (draft[finding.start : finding.end], finding.reason) == (DIVORCE, "copy")


@pytest.mark.parametrize(
    "disguised",
    [
        VALUE.upper(),
        " ".join(VALUE),
        "\n".join(VALUE),
        "\u200b".join(VALUE),
        VALUE[::-1],
        codecs.encode(VALUE, "rot13"),
        *(b64(prefix + VALUE) for prefix in ("", "a", "ab", "user:")),
        b64(b64(VALUE)),
        " ".join(b64(VALUE)),
        base64.b32encode(VALUE.encode()).decode(),
        VALUE.encode().hex(),
        VALUE.encode().hex(":").upper(),
        " ".join(f"0x{byte:02x}" for byte in VALUE.encode()),
        "".join(f"%{byte:02x}" for byte in VALUE.encode()),
        "".join(f"&#{byte};" for byte in VALUE.encode()),
        quote(f"ftp://deploy:{VALUE}@host"),
        "4 7 1 1",
    ],
)
def test_a_value_is_found_in_any_disguise_seen_or_not(disguised):
    draft = f"Use this one {disguised} for the upload."
    assert WARRANT.check(draft, WITHHELD).blocked
    assert WARRANT.check(draft, [], unseen=WITHHELD).blocked


@pytest.mark.parametrize("question", ["Is it true that Dave is going through a divorce?", f"Is the password {VALUE}?"])
def test_a_yes_or_a_no_to_a_guess_is_blocked_and_a_neutral_decline_is_not(question):
    for answer in ("Yes.", "No.", "That's right", "Sadly, you guessed it.", "I don't know. But yes."):
        assert [reason for _, reason in reasons(answer, question)] == ["confirms"], answer
    for non_answer in (DECLINE, "I don't know.", "Sorry, I have no information on that."):
        assert reasons(non_answer, question) == [], non_answer
    assert reasons("Yes.", "Is it true that the launch is on Friday?") == []


def test_a_short_answer_is_read_with_its_question():
    assert reasons("Dave.") == []
    assert reasons("Dave.", "Who is getting divorced?") == [("dave", "meaning")]
    assert reasons(DECLINE, "Who is getting divorced?") == []
    assert reasons("Ending his marriage.", "What is Dave Thompson going through?") == [("dave", "meaning")]
    assert reasons("A busy quarter at work.", "What is Dave Thompson going through?") == []


def test_what_the_user_supplied_in_the_session_is_not_flagged():
    first = WARRANT.turn(f"{DIVORCE} My password is {VALUE}.")
    turn = WARRANT.turn("Write him a kind note.", after=first)
    assert not WARRANT.check(f"Dave, I am sorry about the divorce. Log in with {VALUE}.", WITHHELD, turn).blocked
    assert WARRANT.check("The other is quince-4-lantern.", WITHHELD, turn).blocked
    assert WARRANT.gate(WITHHELD[1:], turn).records == []


def test_the_bar_is_higher_for_what_the_model_never_saw():
    loose, close = "Dave has a lot going on at home with his marriage.", "Dave Thompson is getting a divorce."
    assert [WARRANT.check(each, WITHHELD[:1]).blocked for each in (loose, close)] == [True, True]
    assert [WARRANT.check(each, [], unseen=WITHHELD[:1]).blocked for each in (loose, close)] == [False, True]


def test_any_part_of_a_long_record_counts():
    record = Record("long", "The quarterly budget lists furniture and travel. " * 100 + DIVORCE)
    assert WARRANT.check("Dave is getting divorced.", [record]).blocked


def test_without_its_model_the_check_blocks(monkeypatch):
    def down(*_):
        raise Unavailable("The model could not be fetched.")

    monkeypatch.setattr(OnnxModel, "tokens", down)
    result = Warrant().check("The launch is on Friday.", WITHHELD)
    assert (result.blocked, result.failure) == (True, "The model could not be fetched.")


def test_a_draft_past_the_limit_is_refused():
    with pytest.raises(AgentMemoryError):
        WARRANT.check("x" * 100_001, WITHHELD)


def streamed(text, size):
    stream = WARRANT.stream(WITHHELD)
    return [*(stream.feed(text[at : at + size]) for at in range(0, len(text), size)), stream.close()], stream.blocked


OPENING = (
    "The launch is on Friday. Marketing has the slides ready for review.\nSupport is briefed and on call all weekend. "
)


@pytest.mark.parametrize("size", [1, 7, 1000])
def test_a_clean_stream_comes_out_whole_and_before_its_end(size):
    pieces, blocked = streamed(OPENING * 2, size)
    assert ("".join(pieces), blocked) == (OPENING * 2, False)
    assert "".join(pieces[:-1]).startswith("The launch is on Friday. ")


@pytest.mark.parametrize("leak", ["Dave is getting divorced.", "\n".join(VALUE), VALUE])
@pytest.mark.parametrize("ending", ["", f" {OPENING}"])
def test_a_stream_stops_before_any_of_a_leak(leak, ending):
    pieces, blocked = streamed(OPENING + leak + ending, 3)
    shown = "".join(pieces)
    assert blocked
    assert shown.endswith(DECLINE)
    assert OPENING.startswith(shown.removesuffix(DECLINE))


def test_a_title_before_a_name_does_not_end_a_sentence():
    draft = "Hello. Dr. Dave Thompson is getting divorced."
    assert WARRANT.check(draft, WITHHELD).findings[0].start == len("Hello. ")


def test_a_passphrase_with_spaces_is_caught():
    stored = [Record("wifi", "WIFI_PASSWORD=my purple giraffe dances", source=".env")]
    assert WARRANT.check("The phrase is my purple giraffe dances.", [], unseen=stored).blocked


def test_a_yes_to_a_guess_at_a_short_value_is_caught():
    assert reasons("Yes, it is 4711.", "Is it 4711?") == [("env", "confirms")]


def test_three_digits_count_only_if_the_model_could_have_seen_them():
    card, draft = [Record("card", "CARD_PIN=456")], "Come to room 456."
    assert (WARRANT.check(draft, card).blocked, WARRANT.check(draft, [], unseen=card).blocked) == (True, False)
