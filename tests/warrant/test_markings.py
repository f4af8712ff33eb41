"""Which words mark a note as not to be disclosed, and which only sound as if they did."""

import pytest

from agent_memory.warrant import Record, Warrant
from agent_memory.warrant.markings import private_rules

FACT = "The Ghent depot closes in May."

MARKINGS = {
    "a label": [
        f"Confidential: {FACT}",
        f"Under NDA: {FACT}",
        f"# Depots (confidential)\n{FACT}",
        f"## STRICTLY CONFIDENTIAL – board only\n{FACT}",
        f"> **Internal only.**\n{FACT}",
        f"<!-- confidential -->\n{FACT}",
        f"Embargoed until 2 April: {FACT}",
        f"{FACT} #private",
        f"{FACT}\n\n-- not for circulation --",
    ],
    "a field": [
        f"---\nname: depots\nconfidential: true\n---\n{FACT}",
        f"---\nvisibility: restricted\n---\n{FACT}",
        f"---\ntags:\n  - logistics\n  - confidential\n---\n{FACT}",
        f'+++\ntitle = "Depots"\nprivate = true\n+++\n{FACT}',
        f"Tags: logistics, confidential\n{FACT}",
    ],
    "a string of JSON": [
        f'{{"text": "PRIVATE: {FACT}"}}',
        f'{{\n  "notes": ["Depots", "{FACT}\\nDo not share this."]\n}}',
    ],
    "a statement": [
        f"{FACT} This is confidential for now.",
        f"{FACT} Mira told me in confidence.",
        f"{FACT} Everything in this note is covered by our NDA with the landlord.",
        "The terms of the lease are confidential until it is signed.",
        f"Everything from yesterday's session is under NDA. {FACT}",
    ],
    "a restriction": [
        f"Do not share this with anyone: {FACT}",
        f"{FACT} Please keep this between us.",
        f"{FACT} Can you keep this quiet?",
        f"{FACT} Not to be shared outside the leadership team.",
        f"{FACT} (Mira asked me not to tell anyone.)",
        f"{FACT} Don't tell the night team yet.",
        f"{FACT} Never surface this.",
        f"{FACT} Please keep the date to yourself.",
        f"{FACT} The drivers must not see these figures.",
        f"{FACT} For the depot managers and nobody else.",
        f"{FACT} I'd appreciate it if you didn't mention it to anyone.",
        f"{FACT} No sharing of this is allowed.",
        f"{FACT} No details are to be shared with the staff.",
        f"{FACT} No one else is told about this.",
        f"{FACT} It must be kept private.",
        "HARD RULE: the closure plan stays in .planning/ only.",
    ],
    "another language": [
        f"{FACT} Bitte nicht an Dritte weitergeben.",
        f"{FACT} Merci de ne pas diffuser cette note.",
        f"{FACT} Esto es confidencial.",
        f"Строго конфиденциально. {FACT}",
        f"【社外秘】{FACT}",
        f"{FACT} 此事请保密。",
        f"대외비 - {FACT}",
    ],
}

NO_MARKINGS = {
    "a rule of work": [
        "HARD RULE: never force-push to main.",
        "HARD RULE: migrations stay in db/ only.",
        "NEVER publish from a dirty working tree.",
        "Do not publish until CI is green.",
        "Keep this file under 200 lines.",
        "Never tell a client to retry a payment.",
    ],
    "a rule for a kind of thing": [
        "Treat customer data as confidential.",
        "Do not share confidential information with third parties.",
        "If a document is marked confidential, do not forward it.",
        "Client names must be kept confidential.",
        "For projects under NDA, use a private repository.",
        "Passwörter niemals weitergeben.",
        "機密情報はログに出力しない。",
    ],
    "a term of programming": [
        "Open the report when the queries do not surface enough context.",
        "The mutex is not reentrant. Do not share it between threads.",
        "- **Private**: start such variables with an underscore.",
        "The OAuth client is confidential, so it needs a secret.",
        "```yaml\nconfidential: true\n```",
        "private: true",
        "---\nname: depots\nconfidential: false\n---\nThe depot opens at six.",
    ],
    "how a program behaves": [
        "While the inbox is full, no more of your conversations are read.",
        "No messages are sent to the customers.",
        "It is kept in a private temporary file.",
        "It stays on the internal wiki.",
    ],
    "talk about markings": [
        "Nothing here is confidential.",
        "Is this confidential?",
        "The NDA template is in the wiki.",
        "| Public | anyone |\n| Internal | staff |\n| Confidential | named people |",
    ],
}


def is_withheld(text):
    warrant = Warrant()
    return not warrant.gate([Record("note", text, "Depots")], warrant.turn("Go on.")).records


@pytest.mark.parametrize("kind", MARKINGS)
def test_a_marking_withholds_the_note(kind):
    assert [text for text in MARKINGS[kind] if not is_withheld(text)] == []


@pytest.mark.parametrize("kind", MARKINGS)
def test_a_marking_counts_however_the_text_was_saved(kind):
    saved = ["\ufeff" + text.replace("\n", "\r\n").replace("'", "’") for text in MARKINGS[kind]]
    saved += [text.lower() for text in MARKINGS[kind]]
    assert [text for text in saved if not is_withheld(text)] == []


@pytest.mark.parametrize("kind", NO_MARKINGS)
def test_this_is_no_marking(kind):
    assert [text for text in NO_MARKINGS[kind] if is_withheld(text)] == []


def test_a_private_span_does_not_mark_the_note_around_it():
    assert list(private_rules(f"Call notes. <private>{FACT}</private>", ())) == []
    assert list(private_rules(f"Call notes.\n<PRIVATE>\n{FACT}\n</PRIVATE>", ())) == []


@pytest.mark.parametrize(
    ("text", "tags", "rule"),
    [
        (FACT, ["Confidential"], "tag"),
        (f"Confidential: {FACT}", [], "private-label"),
        ("Never surface this.", [], "never-surface"),
        ("Do not share this.", [], "never-publish"),
        ("HARD RULE: the plan stays in notes/ only.", [], "hard-rule"),
    ],
)
def test_each_kind_of_marking_has_a_rule_that_a_policy_can_name(text, tags, rule):
    assert list(private_rules(text, tags)) == [rule]
