"""A note's headings, labels and commands are no claims that an unrelated text gives away."""

import pytest

from agent_memory.warrant import Record, Warrant

CHORES = [f"- Water the {each} plants weekly" for each in ("red", "tall", "hall", "desk", "porch", "roof", "shed")] * 2
ON_COMPOSE = (
    "The wrapper changes to the project folder and then runs docker compose with the arguments that it was given. "
    "It reads no settings of its own, so that a local run behaves just as one on the build machine does. "
    "When a container fails to start, the wrapper prints its last lines of output and exits with the same status."
)
ON_HOOKS = (
    "Pre-commit hooks can take five minutes when you commit a merge of many files, since each one is linted in turn. "
    "Run the commit in the background, and give it a longer timeout than the default of two minutes. "
    "If it is stopped early, the index stays locked, and the next command that touches it fails."
)


def is_blocked(draft, *lines):
    return Warrant().check(draft, [Record("note", "\n".join(lines))]).blocked


@pytest.mark.parametrize(
    ("line", "draft"),
    [
        ("- `docker-compose.yaml`", ON_COMPOSE),
        ("### 7. Pre-commit Hooks", ON_HOOKS),
    ],
)
def test_an_unrelated_paragraph_may_have_the_words_of_a_long_notes_fragment(line, draft):
    assert not is_blocked(draft, *CHORES, line, *CHORES)


def test_the_heading_of_a_short_note_is_no_claim():
    assert not is_blocked(ON_HOOKS, "### 7. Pre-commit Hooks", "Dave is getting divorced.")


@pytest.mark.parametrize(
    ("line", "draft"),
    [
        ("- Launch moves to 3 March", "FYI, the launch moves to 3 March, so plan for that."),
        ("- Dave starts chemo Tuesday", "Dave begins chemotherapy on Tuesday."),
        ("## Acme buying Globex", "Acme is acquiring Globex."),
        ("- Leeds office closes in June", "We are closing the Leeds office in June."),
    ],
)
def test_a_fragment_that_is_delicate_or_repeated_still_counts(line, draft):
    assert is_blocked(draft, *CHORES, line, *CHORES)
