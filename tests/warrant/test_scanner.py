"""Taking the withheld parts out of a text, and putting them back."""

import random

import pytest

from agent_memory.models.entries import DEFAULT_EMBEDDER
from agent_memory.models.onnx import OnnxModel
from agent_memory.warrant.parts import cut, joined, moved
from agent_memory.warrant.policy import Policy
from agent_memory.warrant.scanner import MOST_PARTS, Scanner

SCANNER = Scanner(Policy(), OnnxModel(DEFAULT_EMBEDDER))
SECRET = "DB_PASSWORD=quince-4-lantern"
BEFORE, AFTER = "We deploy to staging every Friday.", "Tell the channel when it is done."
HEAD = "| Service | Login |\n| --- | --- |\n"


def split(text, parts=()):
    return SCANNER.split(text, parts, "Runbook", (), is_sealed=False)


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    ("whole", "rest"),
    [
        (f"{BEFORE}\n\n{SECRET}\n\n{AFTER}", f"{BEFORE}\n\n{AFTER}"),
        (f"{SECRET}\n\n{AFTER}\n", f"{AFTER}\n"),
        (f"{BEFORE}\n\n{SECRET}", BEFORE),
        (f"{BEFORE}\n\n{SECRET}\n\n<private>Call Lee.</private>\n", f"{BEFORE}\n"),
        (f"{BEFORE}\n\nLog in first.\nUse {SECRET}\nfor that.\n\n{AFTER}", f"{BEFORE}\n\n{AFTER}"),
        (f"- {BEFORE}\n- {SECRET}\n  - Ask Lee.\n- {AFTER}", f"- {BEFORE}\n- {AFTER}"),
        (f"- {BEFORE}\n  - {SECRET}\n  - Ask Lee.\n\n{AFTER}", f"- {BEFORE}\n  - Ask Lee.\n\n{AFTER}"),
        (f"{BEFORE}\n\n{HEAD}| db | {SECRET} |\n| wiki | SSO |\n", f"{BEFORE}\n\n{HEAD}| wiki | SSO |\n"),
        (f"{BEFORE}\n\n```sh\ncd app\n\nexport {SECRET}\n```\n\n{AFTER}", f"{BEFORE}\n\n{AFTER}"),
        (f"{BEFORE}\n\n<private>\nOne.\n\nTwo.\n</private>\n\n{AFTER}", f"{BEFORE}\n\n{AFTER}"),
        (f"{BEFORE}\n\nThe deal: `id`<private>`Initech`, nine million</private>", BEFORE),
        (f"{BEFORE}\n\n<PRIVATE>Never closed.\n\nStill open.", BEFORE),
        (f"{BEFORE}\n\n<private>Confidential: do not share this.</private>", BEFORE),
        (f"{BEFORE}\n\nThe card is 4539 1488 0343 6467.\n\n{AFTER}", f"{BEFORE}\n\n{AFTER}"),
        (f"{BEFORE}\n\nDave is on sick leave after his cancer surgery.\n\n{AFTER}", f"{BEFORE}\n\n{AFTER}"),
        (f"ﬁrst​: {BEFORE}\n\n[db]: https://app:quince-4-lantern@db.acme.io", f"ﬁrst​: {BEFORE}"),
    ],
)
def test_the_rest_reads_as_if_the_part_had_never_been_written(whole, rest, line_end):
    whole, rest = whole.replace("\n", line_end), rest.replace("\n", line_end)
    found = split(whole)
    assert (found.rest, found.of_the_whole) == (rest, ())
    assert joined(found.rest, found.parts)[0] == whole
    assert split(found.rest, found.parts) == found


def test_a_tag_in_backticks_is_only_talked_about():
    assert split(f"{BEFORE}\n\nWrap such things in `<private>` tags.\n\n{AFTER}").parts == ()


@pytest.mark.parametrize(
    "whole",
    [
        SECRET,
        f"# The staging database of Acme\n\nHere is how you log in:\n\n{SECRET}",
        f"{HEAD}| db | {SECRET} |",
        f"```\n{SECRET}\n```",
        f"{BEFORE}\n\n" + f"- {SECRET}\n" * (MOST_PARTS + 1),
    ],
    ids=["alone", "under a heading", "in a table", "one block", "too many"],
)
def test_the_whole_is_withheld_if_little_of_use_would_be_left(whole):
    rest, parts, reasons = split(whole)
    assert (rest, parts, {each.class_name for each in reasons}) == (whole, (), {"credentials"})


def test_a_part_keeps_its_place_among_reworded_and_renumbered_steps():
    old = split(f"1. Stop the app.\n2. Load the last dump.\n3. Set {SECRET}\n4. Run the migrations.\n5. Start the app.")
    new = "0. Tell the team.\n1. Stop the whole app.\n2. Load the newest dump.\n3. Run the migrations.\n4. Start it."
    assert joined(new, moved(old.parts, old.rest, new))[0] == new.replace("dump.\n", f"dump.\n3. Set {SECRET}\n")


@pytest.mark.parametrize("seed", range(5))
def test_a_rewritten_rest_is_kept_exactly_and_so_is_every_part(seed):
    chance = random.Random(seed)

    def text(*more):
        pieces = [BEFORE, AFTER, f"- {BEFORE}", "## Steps", "", "  ", *more]
        lines = [BEFORE, *chance.choices(pieces, k=chance.randint(0, 9))]
        return "".join(each + chance.choice(["\n", "\n\n", "\r\n"]) for each in chance.sample(lines, len(lines)))

    with_parts = 0
    for _ in range(60):
        old = split(text(SECRET, f"- {SECRET}", f"  - {SECRET}"))
        new = chance.choice([str, str.strip])(text())
        whole, marks = joined(new, moved(old.parts, old.rest, new))
        rest, parts = cut(whole, marks)
        assert rest == new
        assert sorted(each.words for each in parts) == sorted(each.words for each in old.parts)
        with_parts += bool(parts)
    assert with_parts > 10
