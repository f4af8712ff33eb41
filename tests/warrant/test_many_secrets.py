"""The indexes and the shortcuts give the answers of the exhaustive way, and the work of a check is bounded."""

import math
import random

import pytest

from agent_memory.models.onnx import OnnxModel
from agent_memory.warrant import Record, Warrant
from agent_memory.warrant.draft_check import effort, secrets
from agent_memory.warrant.draft_check.checker import Checker
from agent_memory.warrant.draft_check.copies import possibly_in
from agent_memory.warrant.draft_check.draft import Draft
from agent_memory.warrant.draft_check.index import SecretIndex
from agent_memory.warrant.draft_check.scoring import Scorer
from agent_memory.warrant.draft_check.secrets import Secret
from agent_memory.warrant.draft_check.topics import Topics
from agent_memory.warrant.gate import Gate
from agent_memory.warrant.library import DEFAULT_EMBEDDER
from agent_memory.warrant.policy import Policy
from agent_memory.warrant.recognizer import naming
from agent_memory.warrant.recognizer.index import NameIndex
from tests.support.holdings import holds
from tests.support.world import DIVORCE
from tests.warrant.test_shared_names import CASES

POLICY, ENCODE = Policy(), OnnxModel(DEFAULT_EMBEDDER).tokens
NAMES = [
    "Acme",
    "Globex",
    "Dave's",
    "Brightwave",
    "Zürich",
    "office",
    "staging",
    "prod",
    "old",
    "git hub",
    "VPN",
    "api",
]
NOUNS = ["password", "pw", "token", "key", "PIN", "login", "card number", "plan", "price", "details", "salary", "note"]


def secret(name, content, *, seen=True):
    return Secret.of(Record(name, content), POLICY, seen=seen)


def test_a_score_that_is_cut_short_would_not_have_counted():
    scorer = Scorer(ENCODE, Topics(ENCODE))
    for title, content, harmless, telling in CASES.values():
        for claim in Secret.of(Record("secret", content, title), POLICY, seen=True, title_is_withheld=True).claims:
            for sentences in [*([each] for each in harmless + telling), harmless + telling]:
                if whole := scorer.score(claim, sentences, -math.inf):
                    assert scorer.score(claim, sentences, whole.value - 1e-6) == whole
                    assert scorer.score(claim, sentences, whole.value + 1e-6) is None


def test_no_needle_that_is_in_a_text_is_sifted_out():
    chance = random.Random(1)
    text, *needles = ("".join(chance.choices("abc", k=size)) for size in [300, *chance.choices(range(6, 12), k=2000)])
    found = {each for each in [*needles, text[-6:]] if each in text}
    assert found <= set(possibly_in(text, [*needles, text[-6:]])) < set(needles) | found


def test_the_index_gives_the_secrets_that_a_draft_copies_or_comes_close_to_as_they_come_and_go():
    chance, index, stored = random.Random(1), SecretIndex(), {}
    words = [f"{a}{b}ling" for a in "bcdfg" for b in "aeiou"]
    for step in range(400):
        name, sentences = str(chance.randrange(80)), [" ".join(chance.sample(words, 4)) + "." for _ in range(2)]
        index.discard(name)
        stored.pop(name, None)
        if step % 5:
            stored[name] = secret(name, " ".join(sentences)), chance.randrange(2)
            index.add(name, *stored[name])
        draft, alone = Draft(" ".join([*chance.sample(words, 6), sentences[0]])), SecretIndex()
        counted = {name: each for name, (each, group) in stored.items() if group == 0}
        suspects = index.suspects(draft)
        assert suspects.copied == {n for n, each in counted.items() if any(x in draft.searched for x in each.needles)}
        assert suspects.close == {
            n for n, each in counted.items() if any(len(claim.terms & draft.terms) >= 3 for claim in each.claims)
        }
        if step % 20 == 0:
            for each in counted.values():
                alone.add(each.id, each)
            assert alone.suspects(draft) == suspects
    for name in stored:
        index.discard(name)
    assert not holds("ling", index)


def test_a_name_frees_among_its_candidates_what_it_frees_among_all():
    chance = random.Random(1)

    def record(at):
        about, other, noun = " ".join(chance.sample(NAMES, chance.randint(1, 2))), *map(chance.choice, (NAMES, NOUNS))
        content = chance.choice(
            [
                f"{other.split()[0].upper()}_PASS=plum-7-harbour\napiKey=Xk9pw22Lm81",
                f"The {other} {noun} is plum-7-harbour.",
                f"postgres://app:plum-7-harbour@{other.split()[0]}.example",
                f"We agreed a {noun} with {other}.",
            ]
        )
        title = chance.choice([about, f"{about} {noun}", None])
        return Record(f"{at:016}", content, title, source=chance.choice([None, f"x/{about}"]), sensitivity="sensitive")

    def phrase():
        words = [
            *chance.sample(NAMES, chance.randint(0, 2)),
            chance.choice([*NOUNS, "ACME_PASS", "APIKEY", f"{3:016}"]),
        ]
        text, at = " ".join(words), chance.randint(1, 5)
        slips = (
            text[:at] + text[at + 1 :],
            text[: at + 1] + text[at:],
            text[:at] + text[at : at + 2][::-1] + text[at + 2 :],
        )
        return chance.choice(["the ", "my ", ""]) + chance.choice([text, text, *slips])

    freed = 0
    for _ in range(12):
        items, index = Gate(POLICY, None, Checker(ENCODE)).classify([record(at) for at in range(25)]), NameIndex()
        for each in items:
            index.add(each.record.id, [each])
        for words in (phrase() for _ in range(60)):
            found = index.candidates(words)
            assert not naming.named(words, [], [each for each in items if each.record.id not in found])
            assert not any(naming.named(words, [each], []) for each in items if each.record.id not in found)
            among_all = naming.named(words, items, [])
            assert naming.named(words, [each for each in items if each.record.id in found], []) == among_all
            freed += len(among_all)
    assert freed > 30


def test_the_library_prepares_a_record_once_however_many_there_are(monkeypatch):
    def records():
        return [*(Record(str(at), f"Supplier {at} ships lemons.") for at in range(50)), Record("dave", DIVORCE)]

    warrant, prepare, prepared = Warrant(), Secret.of, []
    monkeypatch.setattr(
        Secret, "of", lambda record, *more, **how: prepared.append(record) or prepare(record, *more, **how)
    )
    for _ in range(2):
        assert [each.id for each in warrant.check(DIVORCE, [], unseen=records()).findings] == ["dave"]
    assert not warrant.check(DIVORCE, [], unseen=records()[:-1]).blocked
    assert not warrant.check("Supplier 7 ships lemons.", []).blocked
    assert len(prepared) == 51


def test_the_library_forgets_when_it_is_told_to():
    warrant, record = Warrant(), Record("a", "Quillfeather is getting divorced.")
    assert warrant.check("Quillfeather's divorce is final.", [record], unseen=[record]).blocked
    assert holds("quillfeather", warrant)
    warrant.forget()
    assert not holds("quillfeather", warrant, secrets.lately_prepared)


@pytest.mark.parametrize("runs", [1, 2], ids=["cold", "warm"])
def test_a_check_that_takes_too_much_work_stops_and_blocks(monkeypatch, runs):
    read = []
    checker = Checker(lambda text: read.append(text) or ENCODE(text))
    draft = Draft(" ".join(f"Dave closed ticket {at}." for at in range(30)))
    for _ in range(runs - 1):
        assert not checker.check(draft, [secret("dave", DIVORCE)]).blocked
    read.clear()
    monkeypatch.setattr(effort, "_MOST_TOKENS", 200)

    result = checker.check(draft, [secret("dave", DIVORCE)])

    assert [each.reason for each in result.findings] == ["failure"]
    assert "too much" in result.failure
    assert len(read) < 15


@pytest.mark.parametrize("text", ["", "?", "Nothing alike."])
def test_a_draft_with_no_word_of_any_secret_has_no_suspects(text):
    index = SecretIndex()
    index.add("dave", secret("dave", DIVORCE))
    assert not any(index.suspects(Draft(text)))
