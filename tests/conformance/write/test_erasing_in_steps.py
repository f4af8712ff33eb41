"""An erasure does its searching before it takes the write lock, and erases many memories a few at a time."""

from types import SimpleNamespace

from agent_memory.domain.quotations import Quotations
from agent_memory.service import pacing
from agent_memory.service.write.erasure import Eraser
from agent_memory.service.write.quoting import QuotationCutter
from agent_memory.store.schema import turns
from tests.conformance.write.test_history import erase_where
from tests.support.world import new_id, ok, refusal

TEXT = "Zanzibar holds the quince ledger."


def test_under_the_lock_only_new_and_quoting_messages_are_searched(world, ana, monkeypatch):
    note, searched = ana.remember(content=TEXT), []
    ana.harness().in_turn("Good morning.")
    look_ahead, cut_from = QuotationCutter.look_ahead, Quotations.cut_from

    def then_a_turn(*arguments):
        found = look_ahead(*arguments)
        ana.harness().in_turn(f"Late: {TEXT}")
        searched.clear()
        return found

    monkeypatch.setattr(QuotationCutter, "look_ahead", then_a_turn)
    monkeypatch.setattr(Quotations, "cut_from", lambda self, text: searched.append(text) or cut_from(self, text))
    ok(ana.post(note, "erase"))

    assert searched == [f"Late: {TEXT}"]
    assert "quince" not in str(world.query(turns.select()))


def test_a_quotation_is_cut_from_more_messages_than_one_transaction_takes(world, ana):
    note = ana.remember(content=TEXT)
    for number in range(2 * pacing.STEP + 3):
        ana.harness().in_turn(f"{TEXT} Message {number}.")
    ok(ana.post(note, "erase"))
    stored = str(world.query(turns.select()))
    assert ("quince" in stored, stored.count("Message")) == (False, 2 * pacing.STEP + 3)


def test_a_superseded_note_does_not_come_back_between_two_steps(world, root, monkeypatch):
    monkeypatch.setattr(pacing, "STEP", 1)
    old = root.remember(scopes=["customer:acme"])
    new = root.remember(scopes=["customer:acme"], supersedes=[old])
    world.clock.now += 1000
    root.revise(new, content="Edited last.")
    cursor = root.events()["cursor"]

    erase_where(world, root, scopes=["customer:acme"])

    assert "restored" not in [each["kind"] for each in root.events(cursor)["events"]]
    assert [root.get(each)["erased"] for each in (old, new)] == [True, True]


def between_steps(monkeypatch, action):
    monkeypatch.setattr(pacing, "STEP", 1)
    monkeypatch.setattr(pacing, "time", SimpleNamespace(monotonic=float, sleep=lambda _: action()))


def test_a_message_that_arrives_during_the_erasure_of_its_conversation_is_erased_too(ana, monkeypatch):
    ok(ana.say("chat", TEXT, "Noted."))
    late = [f"As I said: {TEXT}"]
    between_steps(monkeypatch, lambda: late and ok(ana.say("chat", late.pop())))
    assert ok(ana.request("DELETE", "/Conversations/chat"))["erased"] == 3
    assert ana.conversations() == []


def test_a_message_that_arrives_while_the_files_are_cleared_is_erased_too(ana, monkeypatch):
    ok(ana.say("chat", TEXT))
    late, finish = [f"As I said: {TEXT}"], Eraser.finish
    monkeypatch.setattr(Eraser, "finish", lambda self: (late and ok(ana.say("chat", late.pop())), finish(self)))
    assert ok(ana.request("DELETE", "/Conversations/chat"))["erased"] == 2
    assert ana.conversations() == []


def test_the_erasure_of_a_conversation_that_keeps_growing_says_that_it_is_incomplete(ana, monkeypatch):
    ok(ana.say("chat", TEXT))
    between_steps(monkeypatch, lambda: ok(ana.say("chat", {"role": "user", "content": "And more.", "id": new_id()})))
    assert refusal(ana.request("DELETE", "/Conversations/chat")) == (409, "erasure_incomplete")
    assert ana.said("chat") == ["And more."]
