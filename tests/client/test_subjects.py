"""The clients for one subject, over HTTP and in the same process."""

import uuid
from concurrent.futures import ThreadPoolExecutor
from datetime import date

import pytest
from openai.types.chat import ChatCompletionMessage

from agent_memory import AgentMemory
from agent_memory.client import BadSetting, Client, InvalidInput, NotFound
from tests.support.clients import examples_of, run_example
from tests.support.world import SECRET


@pytest.fixture(params=["http", "embedded"])
def memory(request, connect, world, ana):
    if request.param == "http":
        yield connect(ana.application("global"))
    else:
        with AgentMemory(world.home) as embedded:
            yield embedded


def test_two_subjects_interleave_on_one_client(memory):
    names = ["alice", "Alice", " a/b?.. ", ".", "名前\n", 7, uuid.UUID(int=7)]

    def chat(number):
        subject = memory.subject(names[number])
        for step in range(3):
            subject.add(f"Parcel {step} goes to {number} Elm Street.", metadata={"step_id": step})
            assert subject.context("Where should the parcel go?").count(f"to {number} Elm") == step + 1
        hits = subject.recall("parcel", meta={"step_id": {"gte": 1}}, since="2020-01-01")
        return sorted(each.metadata["step_id"] for each in hits), len(subject.export().memories)

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(chat, range(len(names)))) == [([1, 2], 3)] * len(names)
    assert sorted(each.id for each in memory.subjects()) == sorted(map(str, names))
    assert [memory.subject(each).erase() for each in names[1:]] == [3] * (len(names) - 1)
    assert (memory.subject("Alice").context("parcel"), len(memory.export_subject("alice").memories)) == ("", 3)


def test_the_whole_history_can_be_sent_each_time(memory):
    alice, history = memory.subject("alice"), []
    for text in ("I moved.", "To Leeds.", "Last week."):
        history += {"role": "user", "content": text}, {"role": "assistant", "content": "I see."}
        assert alice.add([{"role": "system", "content": "Be kind."}, *history]).added == 2


def test_the_values_of_other_libraries_are_taken(memory):
    alice, its_id = memory.subject("alice"), uuid.UUID(int=1)
    reply = ChatCompletionMessage(role="assistant", content="It is on its way.")
    alice.add([reply], conversation=its_id, metadata={"session": its_id, "day": date(2029, 1, 2)})
    assert alice.messages(str(its_id))[0].metadata == {"session": str(its_id), "day": "2029-01-02"}


def test_mistakes_do_not_reach_another_subject_or_erase_too_much(memory):
    alice = memory.subject("alice")
    note = alice.remember("FTP password", SECRET)
    for wrong in (None, "", True, 1.5, b"alice"):
        with pytest.raises(InvalidInput):
            memory.subject(wrong)
    with pytest.raises(InvalidInput):
        alice.subject("bob")
    with pytest.raises(InvalidInput):
        alice.add("Hello.", conversation=None)
    with pytest.raises(InvalidInput):
        alice.recall(meta={"order": []})
    with pytest.raises(TypeError):
        alice.erase(note.id)
    turn = alice.open_turn("Show me the FTP password.")
    assert SECRET in alice.context("FTP password", turn=turn)
    with pytest.raises(NotFound):
        memory.subject("bob").context("FTP password", turn=turn)
    assert alice.erase_memory(note.id).erased


def test_a_subjects_turn_and_stream_stay_its_own(connect, ana):
    app = connect(ana.application())
    alice, bob = app.subject("alice"), app.subject("bob")
    with alice.stream() as events, alice.turn("Hello.") as turn:
        bob.remember("Bob", "His.")
        assert turn.remember("Alice", "Hers.").id == next(events).id
    alice.close()
    assert app.subject("bob").whoami().subject == "bob"


def test_plain_http_needs_leave_and_a_private_host(monkeypatch):
    private = ["http://memory:9926", "http://10.0.0.5", "http://memory.default.svc", "http://[fd00::1]"]
    for url in private:
        with pytest.raises(BadSetting, match="allow_http"):
            Client(url, "token")
        Client(url, "token", allow_http=True).close()
    monkeypatch.setenv("AGENT_MEMORY_ALLOW_HTTP", "1")
    Client(private[0], "token").close()
    for url in ("http://example.com", "http://8.8.8.8", "http://134744072", "http://user:word@memory"):
        with pytest.raises(BadSetting):
            Client(url, "token")


@pytest.mark.parametrize("code", examples_of("subjects"))
def test_the_manuals_examples_run(code, ana, monkeypatch):
    monkeypatch.setenv("AGENT_MEMORY_HOME", str(ana.world.home))
    run_example(code, ana.application("global"), monkeypatch)
