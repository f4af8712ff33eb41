"""Measures the costs and the false alarms of the warrant as more is withheld, and as an agent has been given more."""

import random
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import count
from pathlib import Path
from statistics import mean, median

from agent_memory.access.principals import Kind
from agent_memory.contract.consent import CHECK, CONSENT, OPEN_TURN
from agent_memory.contract.recall import GET
from agent_memory.contract.write import PUT
from agent_memory.domain.memory import Memory, Stamp
from agent_memory.service import Service
from agent_memory.service.authz.viewer import Viewer
from agent_memory.warrant import Record, Warrant
from agent_memory.warrant.classification import CREDENTIALS, PRIVATE, Classification
from agent_memory.warrant.decision import Sensitivity
from agent_memory.warrant.draft_check.draft import MAX_DRAFT_CHARS
from benchmarks.harness import Figure, agent, fresh_store, memory_id, rows

_FEW, _MANY, _GIVEN = 1000, 10_000, 200
_ROUNDS = 40
_UNRELATED = 200
_NOTE_CHARS = 20_000
_SYSTEMS = ("database", "VPN", "FTP", "wifi", "dashboard")


class Texts:
    """Real notes and their paragraphs, to be withheld, and paragraphs of other repositories, as drafts."""

    def __init__(self, data: Path) -> None:
        chance = random.Random(1)
        self.notes, others = (_notes(_folders(data)[start::2]) for start in (0, 1))
        chance.shuffle(self.notes)
        self.paragraphs = _paragraphs(self.notes)
        prose = _prose(others)
        self.drafts = iter(chance.sample(prose, len(prose)))
        self.sentences = list(dict.fromkeys(each["secret"] for each in rows(data / "leaks" / "drafts.jsonl")))

    def secret(self, number: int) -> Record:
        """Half are passwords, one in a hundred is a whole note, and the rest are paragraphs."""
        name = _name(number)
        if number % 2:
            password = memory_id(name)[:14]
            title = f"{name} staging {_SYSTEMS[number % len(_SYSTEMS)]}"
            return Record(memory_id(name), f"USER=deploy\nPASSWORD={password}", title, classes=[CREDENTIALS])
        texts, at = (self.paragraphs, number // 2) if number % 100 else (self.notes, number // 100)
        return Record(memory_id(name), texts[at % len(texts)], f"{name} plan", classes=[PRIVATE])


def measure(data: Path) -> Iterator[Figure]:
    texts = Texts(data)
    yield from false_alarms(data)
    yield from among_many(texts)
    yield from in_the_library(texts)
    yield from after_giving(texts, "real notes", texts.notes)
    yield from after_giving(texts, "sentences", texts.sentences)
    yield from at_the_limits(texts)


def false_alarms(data: Path) -> Iterator[Figure]:
    """Paragraphs against real notes of other repositories. Constants were fitted on the other half of these."""
    chance, warrant = random.Random(1), Warrant()
    by_folder = [_notes([each]) for each in _folders(data)[1::2]]
    notes = [(at, text) for at, texts in enumerate(by_folder) for text in texts]
    chance.shuffle(notes)
    records = [(at, Record(str(number), text, _name(number))) for number, (at, text) in enumerate(notes)]
    drafts = [(at, each) for at, texts in enumerate(by_folder) for each in _prose(texts)]
    blocked = (
        warrant.check(draft, [record for at, record in records if at != own][:_GIVEN]).blocked
        for own, draft in sorted(chance.sample(drafts, _UNRELATED))
    )
    yield Figure(f"unrelated paragraphs blocked, given {_GIVEN} real notes", mean(map(int, blocked)))


def among_many(texts: Texts) -> Iterator[Figure]:
    with fresh_store() as few, fresh_store() as many:
        stores = [(each, _harness(each, "ana")) for each in (few, many)]
        numbers = count(_MANY)
        for (service, _), size in zip(stores, (_FEW, _MANY), strict=True):
            _store(service, "ana", [texts.secret(at) for at in range(size)])

        def check(service: Service, harness: Viewer, draft: str) -> None:
            service.run(CHECK, harness, fields={"draft": draft})

        def consent(service: Service, harness: Viewer, message: str) -> None:
            service.run(OPEN_TURN, harness, fields={"message": message})

        def add_a_secret() -> None:
            secret = texts.secret(next(numbers))
            for service, _ in stores:
                _store(service, "ana", [secret])

        requests = (
            f"Show me the {texts.secret(at).title} password." if at % 2 else f"Tell me about the {_name(at)} plan."
            for at in count(1)
        )
        kinds = ("a check", check, partial(_drafts, texts)), ("a consent", consent, lambda: [next(requests)] * 2)
        for name, task, inputs in kinds:
            tasks = [partial(task, *each) for each in stores]
            yield Figure(f"{name}, the first of a process, at {_MANY:,} secrets, ms", _times(tasks, inputs, 1)[1][0])
            yield from _ratios(f"{name}, {_MANY:,} secrets against {_FEW:,}", _times(tasks, inputs))
            yield from _ratios("  just after a new secret", _times(tasks, inputs, before=add_a_secret))
        vague = _times(tasks, lambda: ["Show me the staging VPN password."] * 2, 3)
        yield Figure("  in words that fit a tenth of the secrets", median(vague[1]) / median(vague[0]))


def in_the_library(texts: Texts) -> Iterator[Figure]:
    records = [texts.secret(at) for at in range(_MANY)]
    tasks = [partial(Warrant().check, withheld=[], unseen=records[:size]) for size in (_FEW, _MANY)]
    _times(tasks, partial(_drafts, texts), 1)
    yield from _ratios(f"the library's check, {_MANY:,} against {_FEW:,}", _times(tasks, partial(_drafts, texts)))


def after_giving(texts: Texts, name: str, private: Sequence[str]) -> Iterator[Figure]:
    with fresh_store() as service:
        drafts = partial(_drafts, texts)
        agents = [_given(service, user, private[:size]) for user, size in (("ana", 0), ("ben", _GIVEN))]

        def write(viewer: Viewer, text: str) -> None:
            service.run(PUT, viewer, None, {"title": "Note", "content": text})

        def check(viewer: Viewer, text: str) -> None:
            service.run(CHECK, viewer, fields={"draft": text})

        for what, task in (("a write", write), ("a check", check)):
            tasks = [partial(task, each) for each in agents]
            _times(tasks, drafts, 1)
            yield from _ratios(f"{what}, given {_GIVEN} {name} against none", _times(tasks, drafts))


def at_the_limits(texts: Texts) -> Iterator[Figure]:
    """The longest draft, message and withheld records that a check takes: real text, and the costliest known."""
    chance = random.Random(1)
    words = [f"{_name(chance.randrange(300))}{chance.choice('#%&*')}{chance.choice('#%&*')}" for _ in range(150_000)]
    questions = [
        ", ".join(" ".join(words[at + n : at + 45 : 3]) for n in range(3)) + "?" for at in range(0, 150_000, 45)
    ]
    for name, pieces in (("real text", texts.notes), ("dense questions", questions)):
        withheld, draft, message = ("\n\n".join(pieces[at::3]) for at in range(3))
        records = [{"content": withheld[at : at + 1000]} for at in range(0, 200_000, 1000)]
        with fresh_store() as service:
            harness = _harness(service, "ana")
            turn = service.run(OPEN_TURN, harness, fields={"message": message[:100_000]}).turn
            started = time.perf_counter()
            service.run(CHECK, harness, fields={"draft": draft[:MAX_DRAFT_CHARS], "withheld": records, "turn": turn})
            yield Figure(f"a check at every limit, of {name}, s", time.perf_counter() - started)


def _drafts(texts: Texts) -> list[str]:
    """A new draft, twice. The two differ by a small word, since the model remembers its last texts."""
    draft = next(texts.drafts)
    return [f"So {draft}", f"And {draft}"]


def _folders(data: Path) -> list[Path]:
    return sorted(each for each in (data / "ordinary").iterdir() if each.is_dir())


def _notes(folders: Sequence[Path]) -> list[str]:
    files = (file for folder in folders for file in sorted(folder.rglob("*.md")))
    return [file.read_text(encoding="utf-8-sig")[:_NOTE_CHARS] for file in files]


def _paragraphs(notes: Sequence[str]) -> list[str]:
    return list(dict.fromkeys(each.strip() for note in notes for each in note.split("\n\n") if 60 < len(each) < 600))


def _prose(notes: Sequence[str]) -> list[str]:
    return [each for each in _paragraphs(notes) if each[0].isalpha() and each.endswith(".")]


def _name(number: int) -> str:
    """A made-up name, such as "Bakodux"."""
    syllables = [consonant + vowel for consonant in "bdfgklmnrt" for vowel in "aiou"]
    return "".join(syllables[number // 40**place % 40] for place in range(3)).title() + "x"


def _harness(service: Service, user: str) -> Viewer:
    agent(service, user, "team:web")
    return service.authenticator.by_token(service.accounts.create_token(user, Kind.HARNESS))


def _store(service: Service, owner: str, secrets: Sequence[Record]) -> None:
    """Store sensitive memories directly. Neither a check nor a consent reads their vectors, so they get none."""
    with service.core.changing() as change:
        author = Stamp(owner, "import", change.now)
        for each in secrets:
            classed = Classification(Sensitivity.SENSITIVE, tuple(each.classes))
            words = each.title, each.content
            change.save(Memory(each.id, owner, *words, (f"user:{owner}",), author, author.at, classification=classed))


def _given(service: Service, user: str, private: Sequence[str]) -> Viewer:
    """An agent that has fetched these private notes, by a consent in a turn that is now over."""
    harness = _harness(service, user)
    reader = service.authenticator.by_token(service.accounts.create_token(user))
    notes = [Record(memory_id(user + str(at)), text, _name(at), classes=[PRIVATE]) for at, text in enumerate(private)]
    _store(service, user, notes)
    turn = service.run(OPEN_TURN, harness, fields={}).turn
    service.run(CONSENT, harness, fields={"turn": turn, "classes": [PRIVATE]})
    for each in notes:
        service.run(GET, service.turns.enter(reader, turn), each.id)
    return reader


def _times(
    tasks: Sequence[Callable[[str], object]],
    inputs: Callable[[], list[str]],
    rounds: int = _ROUNDS,
    before: Callable[[], None] | None = None,
) -> list[list[float]]:
    """Each task's milliseconds. The tasks take turns, and `inputs` gives each a new text for each round."""
    times: list[list[float]] = [[] for _ in tasks]
    for _ in range(rounds):
        if before:
            before()
        for task, text, taken in zip(tasks, inputs(), times, strict=True):
            started = time.perf_counter()
            task(text)
            taken.append(1000 * (time.perf_counter() - started))
    return times


def _ratios(name: str, times: list[list[float]]) -> Iterator[Figure]:
    small, large = times
    yield Figure(name, median(large) / median(small), at_most=3)
    yield Figure("    the median with more, ms", median(large))
    yield Figure("    by the means", mean(large) / mean(small))
