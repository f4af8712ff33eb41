"""What a check, a consent and a write read and keep of the stored secrets."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from agent_memory.common.times import MINUTE
from agent_memory.contract.consent import CHECK, OPEN_TURN
from agent_memory.models.onnx import OnnxModel
from agent_memory.service.consent import caches, turns
from agent_memory.store.tables import memories
from agent_memory.warrant.draft_check import effort
from agent_memory.warrant.draft_check.secrets import Secret, lately_prepared
from tests.conformance.warrant.test_policy_in_steps import HR, start
from tests.support.holdings import holds
from tests.support.world import DIVORCE, refusal

ASK = "Show me the Acme VPN password."


def test_a_consent_reads_only_the_memories_that_it_could_name(ana, monkeypatch):
    ids = [ana.remember(f"{name} VPN", "The password is plum-7-harbour.") for name in ("Acme", "Globex", "Initech")]
    harness, decode, read = ana.harness(), memories.decode, set()
    harness.in_turn("Show me the wifi password.")
    monkeypatch.setattr(memories, "decode", lambda record: read.add(decode(record).id) or decode(record))
    turn = harness.in_turn(ASK)
    assert read.isdisjoint(ids[1:])
    assert [turn.sees(each) for each in ids] == [True, False, False]


def test_a_consent_follows_memories_that_come_change_and_go(ana, ben):
    harness, first = ana.harness(), ana.remember("Acme VPN", "The password is plum-7-harbour.")
    ben.remember("Acme VPN", "The password is fig-8-island.")
    assert harness.in_turn(ASK).sees(first)
    second = ana.remember("Acme VPN", "The password is quince-4-lantern.")
    assert not any(map(harness.in_turn(ASK).sees, (first, second)))
    ana.revise(first, title="Globex VPN")
    assert harness.in_turn(ASK).sees(second)
    assert harness.in_turn("Show me the Globex VPN password.").sees(first)
    ana.withdraw(second)
    ana.revise(first, title="Acme VPN")
    assert harness.in_turn(ASK).sees(first)


def test_a_consent_to_a_class_looks_past_newer_memories_that_it_cannot_free(ana, monkeypatch):
    monkeypatch.setattr(turns, "_MEMORIES_PER_CONSENT", 2)
    ids = [ana.remember(f"News {at}", DIVORCE, tags=["private"]) for at in range(3)]
    for at in range(3):
        ana.remember(f"Runbook {at}", "Restart the worker when the queue stalls.\n\nDB_PASSWORD=quince-4-lantern")
    turn = ana.harness().in_turn()
    turn.consent(classes=["private"])
    assert [turn.sees(each) for each in ids] == [False, True, True]


@pytest.mark.parametrize("is_erased", [True, False], ids=["erased", "edited"])
def test_nothing_is_kept_of_a_secret_that_another_process_changes(world, ana, is_erased):
    note = ana.remember("Quillfeather", "Quillfeather is getting divorced.", tags=["private"])
    with world.another_node() as node:
        core, harness = node.core, node.authenticator.by_token(ana.harness().token)
        core.secret_caches.keep_up()
        node.run(OPEN_TURN, harness, fields={"message": "Tell me about my Quillfeather note."})
        assert node.run(CHECK, harness, fields={"draft": "Quillfeather is getting divorced soon."}).verdict == "block"
        assert node.run(CHECK, harness, fields={"draft": "Quillfeather got a divorce."})
        caches = core.secret_caches
        kept = caches.prepared, caches.secrets, caches.names, core.current_gate().checker, lately_prepared
        assert all(holds("quillfeath", each) for each in kept)
        ana.post(note, "erase") if is_erased else ana.revise(note, title="News", content="Dave is leaving.")
        caches.keep_up()
        assert not any(holds("quillfeath", each) for each in kept)


def test_a_change_of_policy_does_not_make_the_model_read_a_secret_again(open_world, monkeypatch):
    tokens, read = OnnxModel.tokens, []
    monkeypatch.setattr(OnnxModel, "tokens", lambda model, text: read.append(text) or tokens(model, text))
    world = open_world()
    ana, caches = world.user("ana"), world.service.core.secret_caches
    secret, turn = ana.remember("News", DIVORCE, tags=["private"]), ana.harness().in_turn()
    turn.consent(ids=[secret])
    ana.remember(tags=["hr"])
    caches.keep_up()
    read.clear()
    turn.remember("Releases", "A release goes out on Monday.")
    assert read

    start(world, HR).close()
    caches.keep_up()
    read.clear()
    turn.remember("Releases", "A release goes out on Monday.")
    assert read == []


def test_what_a_slow_request_puts_back_is_dropped_again(world, ana):
    note, caches = ana.remember("News", DIVORCE, tags=["private"]), world.service.core.secret_caches
    viewer = world.service.authenticator.by_token(ana.token)
    caches.keep_up()
    ana.post(note, "erase")
    caches.keep_up()
    caches.prepared.get(viewer, (note,), lambda: "quillfeather", world.clock())
    world.clock.now += 2 * MINUTE
    caches.keep_up()
    assert not holds("quillfeather", caches.prepared)


def test_what_a_consent_frees_is_prepared_once_for_the_writes_of_its_turn(ana, monkeypatch):
    turn, prepare, prepared = ana.harness().in_turn(), Secret.of, []
    turn.consent(ids=[ana.remember("News", DIVORCE, tags=["private"])])
    monkeypatch.setattr(
        Secret, "of", lambda record, *more, **how: prepared.append(record) or prepare(record, *more, **how)
    )
    for day in ("Monday", "Friday"):
        turn.remember("Releases", f"A release goes out on {day}.")
    assert len(prepared) == 1


def test_a_note_that_is_too_much_to_compare_is_withheld(ana, monkeypatch):
    turn = ana.harness().in_turn()
    turn.consent(ids=[ana.remember("News", DIVORCE, tags=["private"])])
    monkeypatch.setattr(effort, "_MOST_TOKENS", 20)
    assert not ana.agent().sees(turn.remember("Releases", "A release goes out on Friday."))


def test_the_titles_and_tags_of_the_records_sent_with_a_check_are_limited(ana):
    records = [{"content": "", "tags": ["x" * 500] * 100}] * 5
    assert refusal(ana.request("POST", "/Warrant/check", {"draft": "Hello.", "withheld": records}))[0] == 400


def while_indexing(monkeypatch, world, title, meanwhile):
    """Has another thread do something to its end, the first time that the index of names reads a memory."""
    nameable, done = caches.nameable, []

    def pausing(memory):
        if memory.title == title and not done:
            done.append(pool := ThreadPoolExecutor(1))
            try:
                pool.submit(meanwhile).result(timeout=20)
            finally:
                pool.shutdown(wait=False)
        return nameable(memory)

    monkeypatch.setattr(caches, "nameable", pausing)
    return done


def many_passwords(user):
    return [user.remember(f"Router {at}", f"The password is plum-{at}-harbour.") for at in range(70)]


def test_a_first_consent_among_many_secrets_keeps_nobody_else_waiting(world, ana, ben, monkeypatch):
    many_passwords(ana)
    note, harness, freed = ben.remember("Acme VPN", "The password is fig-8-island."), ben.harness(), []
    while_indexing(monkeypatch, world, "Router 50", lambda: freed.append(harness.in_turn(ASK).sees(note)))
    ana.harness().in_turn(ASK)
    assert freed == [True]


def test_a_memory_that_changes_while_it_is_being_indexed_is_read_again(world, ana, ben, monkeypatch):
    note, other = many_passwords(ana)[50], ben.harness()
    ben.remember("Wifi", "The password is fig-8-island.")
    done = while_indexing(
        monkeypatch, world, "Router 50", lambda: (ana.revise(note, title="Acme VPN"), other.in_turn(ASK))
    )
    assert ana.harness().in_turn(ASK).sees(note)
    assert done


def test_a_consent_does_not_read_the_new_secrets_of_others(ana, ben, monkeypatch):
    for user in (ana, ben):
        user.remember("Acme VPN", "The password is fig-8-island.")
        user.harness().in_turn(ASK)
    ana.remember("Wifi", "The password is plum-7-harbour.")
    nameable, read = caches.nameable, []
    monkeypatch.setattr(caches, "nameable", lambda memory: read.append(memory.title) or nameable(memory))
    ben.harness().in_turn(ASK)
    assert read == []


def test_many_secrets_with_a_stock_title_do_not_hide_a_leak_of_another(ana):
    for at in range(60):
        ana.remember("Meeting notes", f"Supplier {at} ships lemons.", tags=["private"])
    ana.remember("News", "Dave is getting divorced from Maria in March.", tags=["private"])
    draft = "From the meeting notes: Dave and Maria are getting divorced."
    assert ana.harness().request("POST", "/Warrant/check", {"draft": draft}).json()["verdict"] == "block"
