"""The example policy, and each kind of rule."""

from pathlib import Path

import pytest

from agent_memory.warrant import Record, Warrant

EXAMPLE = Warrant(Path(__file__).parents[2] / "examples" / "policy.yaml")


def why(warrant=EXAMPLE, content="Plain words.", **fields):
    return warrant.gate([Record("r", content, **fields)]).decisions[0][2]


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        ({"source": "origins-private.md"}, "origins (path)"),
        ({"source": "C:\\Users\\Ana\\Origins-Private.MD"}, "origins (path)"),
        ({"source": "file:///srv/memory/origins%2Dprivate.md#L3"}, "origins (path)"),
        ({"source": "notes/origins-private.md:12"}, "origins (path)"),
        ({"content": "ORIGIN STORY -\nkeep private"}, "origins (marker)"),
        ({"source": "/srv/repo/.planning/ventures/a/b.md"}, "company-ip (path)"),
        ({"source": Path("./.planning/notes/../ventures/b.md")}, "company-ip (path)"),
        ({"labels": ["venture:moonshot"]}, "company-ip (label)"),
        ({"tags": ["Unannounced"]}, "company-ip (tag)"),
        ({"content": "Rotate $PROD_POSTGRES_URL on Friday."}, "credentials (variable)"),
        ({"title": "vault_addr"}, "credentials (variable)"),
        ({"content": "FTP_PASS=hunter2"}, "credentials (secret-variable)"),
        ({"source": "me/trust-rules.md"}, "trust-rules (path)"),
        ({"source": ".planning/roadmap.md", "content": "The vault is on PROD_POSTGRES_URLS."}, "internal"),
    ],
)
def test_the_example_policy_classes(fields, reason):
    assert why(**fields) == reason


def test_a_class_that_informs_gives_its_text_apart_and_only_by_itself():
    rule, mixed = (
        Record("a", "Trust Ben.", tags=["trust-rule"]),
        Record("b", "Trust Eve.", tags=["trust-rule", "private"]),
    )
    result = EXAMPLE.gate([rule, mixed])
    assert (result.records, result.inform, result.withheld) == ([], [rule], [rule, mixed])
    assert EXAMPLE.gate([rule], EXAMPLE.turn(audience=[])).inform == []
    assert EXAMPLE.gate([rule], EXAMPLE.turn("Show me the trust rules.")).records == [rule]


def test_a_built_in_rule_can_be_turned_off_and_a_path_taken_out():
    warrant = Warrant({"classes": {"private": {"disable": "hard-rule", "paths": ["hr/**", "!hr/README.md"]}}})
    assert why(warrant, "HARD RULE: never guess a column name.") == why(warrant, source="hr/README.md") == "internal"
    assert (why(warrant, "Never surface this."), why(warrant, source="hr/pay.md")) == (
        "private (never-surface)",
        "private (path)",
    )


def test_a_marker_is_text_and_not_a_pattern():
    warrant = Warrant({"classes": {"a": {"markers": ["(.*)", "机密"]}}})
    assert [why(warrant, text) for text in ("Plain.", "x (.*) y", "这是机密文件")] == [
        "internal",
        "a (marker)",
        "a (marker)",
    ]


@pytest.mark.parametrize("rule", [{"paths": "./plans/**"}, {"tags": "#merger"}])
def test_a_rule_as_people_type_it_matches(rule):
    assert why(Warrant({"classes": {"deals": rule}}), source="/srv/plans/a.md", tags=["merger"]).startswith("deals")


def test_colour_codes_hide_no_marking():
    assert why(content="\x1b[31mPrivate: Kim is away.\x1b[0m").startswith("private")
