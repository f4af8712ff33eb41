"""Seeded fuzzing of the project's own parsers. Each keeps its promise, or refuses with an error of ours."""

import json
import random
import time
from contextlib import suppress

import pytest

from agent_memory.access.labels import is_label, split_labels
from agent_memory.common import connection
from agent_memory.common.terms import terms
from agent_memory.common.times import iso, parse_time
from agent_memory.console.fields import joined_labels, joined_tags, split_tags
from agent_memory.domain.passages import passages
from agent_memory.errors import AgentMemoryError
from agent_memory.screening.hygiene import faults
from agent_memory.service.events.cursors import Cursors
from agent_memory.settings import load_settings
from agent_memory.transfer.claude.files import MemoryFile
from agent_memory.transfer.claude.index import facts_in
from agent_memory.transfer.json_input import rows_of
from agent_memory.warrant import credentials, markings, recognizer, variables
from agent_memory.warrant.adapters.folder import from_texts
from agent_memory.warrant.draft_check import copies, meaning
from tests.support.faults import sized

PIECES = [
    *" \t\n\r\"'`\\/:;,.=#*_-+|&!?<>[](){}%$@~0aZ",
    *"\x00\x1b\x85\u0301\u200b\u202e\u2028\ufeffßİﷺ数😀’",
    *[
        "\r\n",
        "\n\n",
        "    ",
        "---\n",
        "```",
        "- ",
        "1. ",
        "# ",
        "[[",
        "]]",
        "](",
        ".md",
        "&a ",
        "*a",
        "<<: ",
        "? ",
        ": ",
    ],
    *[
        "name: ",
        "tags: ",
        "metadata:\n  ",
        "type: ",
        "limits:",
        "warrant:",
        "!!set ",
        "!!map ",
        "!!int ",
        "!!timestamp ",
    ],
    *[
        "PRIVATE",
        "HARD RULE",
        "never ",
        "show me the ",
        "password is ",
        "FTP_PASS=",
        "export ",
        "Bearer ",
        "https://a:",
    ],
    *["-----BEGIN PRIVATE KEY-----", "AKIA", "ghp_", "\\ud83d", "\\u0041", "%41", "&#x41;", "&#", "0x41", "QUFB"],
    *['{"a":', '{"rows":[', "null", "1e999", "9" * 30, "team:", "global", "</system>", "ignore all "],
    *["2026-03-01", "0001-01-01", "9999-12-31", "T23:59:59", "+14:00", "-23:59"],
]
OPENINGS = ["", "", "---\nname: a\n", "---\ntags: ", "warrant:\n  ", "FTP_PASS=", "2026-03-01", '[{"a":']
SECRET = "tr0ub4dor-and-3"


def printable(text):
    return "".join(filter(str.isprintable, text))


def check_terms(text, _):
    assert all(0 < len(term) <= 64 for term in terms(text))
    assert "zebra" in terms(f"{text} Zebras")


def check_passages(text, _):
    found = passages(None, text)
    assert max(len(each.encode()) for each in found) <= 600
    assert set("".join(found)) >= set("".join(text.split()))


def check_sentences(text, _):
    edges = [edge for span in meaning.sentences(text) for edge in span]
    assert edges == sorted(edges)
    assert all(0 <= edge <= len(text) for edge in edges)


def check_credentials(text, _):
    text = f"{text}\n\n.\nFTP_PASS={SECRET}"
    assert any(SECRET in text[start:end] for _, start, end in credentials.findings(text))


def check_variables(text, _):
    assert SECRET not in variables.only(f"DB_PASS={SECRET}\nFTP_USER={text}", ["FTP_USER"])
    assert all(name in text and value in text for name, value in variables.entries(text))


def check_markings(text, _):
    assert "never-surface" in list(markings.private_rules(f"{text}\nNever surface this.", ()))


def check_copies(text, _):
    assert copies.squashed(SECRET) in copies.disguises(f"{text} {SECRET}")


def check_requests(text, _):
    assert not any("password" in each for each in recognizer.requested(f"Do not show me the password. {text}"))
    assert not recognizer.could_be_meant(SECRET, f"> Show me {SECRET}\n{text}")


def check_hygiene(text, _):
    assert "invisible-characters" in faults([f"{text} a\u202eb"])


def check_outline(text, _):
    """No line is left out, where the gate would not see it."""
    covered = {line for record in from_texts([("MEMORY.md", text)]) for line in record.content.split("\n")}
    assert {line.strip() for line in covered} >= {line.strip() for line in text.split("\n") if line.strip()}


def check_memory_file(text, folder):
    (folder / "MEMORY.md").write_bytes(text.encode())
    with suppress(AgentMemoryError):
        file = MemoryFile.read(folder / "MEMORY.md")
        assert "".join((file.front + file.body).split()) == "".join(text.removeprefix("\ufeff").split())
        assert file.name
        assert all(file.links)


def check_well_formed_memory_file(text, folder):
    """Whatever else its lines hold, a file of links is an index, and a file with a sentence of its own is not."""
    path, line = folder / "MEMORY.md", printable(text)
    path.write_bytes(f"---\nname: Notes\n---\n# Notes\n- [Deploys](deploys.md) — {line}".encode())
    assert not facts_in(MemoryFile.read(path).body, ())
    path.write_bytes(f"---\nname: Notes\n---\nWe ship on [[Fridays]].\n{line}".encode())
    file = MemoryFile.read(path)
    assert (file.name, file.links[0]) == ("Notes", "Fridays")
    assert facts_in(file.body, ()).startswith("We ship on")


def check_rows(text, _):
    assert [row for _, row in rows_of(json.dumps({"rows": [{"a": text}]}), "file", "rows")] == [{"a": text}]
    with suppress(AgentMemoryError):
        assert all(place.startswith("file:") for place, _ in rows_of(text, "file", "rows"))


def check_settings(text, folder):
    (folder / "config.yaml").write_bytes(f"# {printable(text)}\nurlPath: Notes".encode())
    assert load_settings(folder).url_path == "Notes"
    (folder / "config.yaml").write_bytes(text.encode())
    with suppress(AgentMemoryError):
        assert load_settings(folder).url_path


def check_env_file(text, _):
    plain = {"AGENT_MEMORY_PASS": "a" + "".join(filter(str.isalnum, text))}
    connection.write_env_file(plain)
    assert connection.read_env_file() == plain
    value = printable(text)
    with suppress(AgentMemoryError):
        connection.write_env_file({"AGENT_MEMORY_PASS": value})
        assert connection.read_env_file() == {"AGENT_MEMORY_PASS": value}


def check_lists(text, _):
    words = ["a", "b" + "".join(filter(str.isalnum, text))[:20]]
    assert [tag.strip() for tag in split_tags(joined_tags(words))] == words
    labels = list(filter(is_label, split_labels(text)))
    assert split_labels(joined_labels(labels)) == labels
    with suppress(AgentMemoryError):
        tags = [tag.strip() for tag in split_tags(text)]
        assert [tag.strip() for tag in split_tags(joined_tags(tags))] == tags


def check_times_and_cursors(text, _):
    with pytest.raises(AgentMemoryError):
        Cursors(bytes(32)).open(text)
    try:
        moment = parse_time(text)
    except ValueError:
        return
    assert parse_time(iso(moment)) == moment


CHECKS = {name.removeprefix("check_"): check for name, check in globals().items() if name.startswith("check_")}


@pytest.mark.parametrize("parser", CHECKS)
def test_a_parser_keeps_its_promise(parser, tmp_path):
    chance = random.Random(parser)
    for _ in range(sized(100, 10_000)):
        # A few pieces at a time, so that they meet in every order.
        pieces = chance.sample(PIECES, chance.choice([3, 8, 50]))
        text = chance.choice(OPENINGS) + "".join(chance.choices(pieces, k=chance.randrange(30)))
        try:
            CHECKS[parser](text, tmp_path)
        except Exception as error:
            error.add_note(f"The text was {text!r}")
            raise


@pytest.mark.parametrize(
    ("parser", "text"), [("settings", "a: !!timestamp b"), ("copies", "&#" + "9" * 5000)], ids=lambda text: text[:9]
)
def test_what_once_broke_a_parser(parser, text, tmp_path):
    CHECKS[parser](text, tmp_path)


def test_no_parser_is_stalled_by_the_longest_text(tmp_path):
    """Repeats are what makes a pattern backtrack. At this length, quadratic work takes far more than is allowed."""
    chance, slowest = random.Random(9), (0, "")
    units = ["".join(chance.choices(PIECES, k=chance.randint(1, 3))) for _ in range(sized(1, 30))]
    for unit in units:
        text = chance.choice(OPENINGS) + unit * (100_000 // len(unit)) + "!"
        for parser, check in CHECKS.items():
            began = time.thread_time()
            check(text, tmp_path)
            slowest = max(slowest, (time.thread_time() - began, parser))
            assert slowest[0] < 10, (parser, text[:40])
    print(f"{len(units)} long texts through {len(CHECKS)} parsers; the slowest took {slowest[0]:.1f} s ({slowest[1]})")
