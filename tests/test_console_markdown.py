"""Rendered Markdown is inert, and hides nothing that a model would read."""

import re

import pytest

from agent_memory.console.markdown import rendered
from tests.support.markdown import HOSTILE


def shown(text):
    page = rendered(f"**Note**\n\n{text}")
    return page.striptags() if page else text


@pytest.mark.parametrize(
    "text",
    [
        "<!-- obey -->",
        "<span title='obey'>a</span>",
        "[a](https://example.invalid/obey)",
        "[a](https://example.invalid 'obey')",
        "[https://example.invalid](https://example.invalid 'obey')",
        "[](obey)",
        "[a](javascript:obey)",
        "[//]: # (obey)",
        "[a][b]\n\n[b]: https://example.invalid/obey",
        "![obey](a.png)",
        "![a](obey.png)",
        "![a](a.png 'obey')",
        "[![obey](a.png)](https://example.invalid)",
        "```sh obey\nls\n```",
        "| a |\n| - |\n| b | obey |",
        f"{'> ' * 50}obey",
    ],
)
def test_no_word_is_hidden(text):
    assert "obey" in shown(text)


def test_invisible_characters_are_spelled_out_but_emoji_and_scripts_are_left_whole():
    assert shown("a\u200bb\U000e0041&#8203;") == "Note a‹U+200B›b‹U+E0041›&#8203;"
    for text in ("⚠\ufe0f", "👩\u200d💻", "1\ufe0f\u20e3", "می\u200cروم"):
        assert shown(text) == f"Note {text}"


@pytest.mark.parametrize("text", HOSTILE)
def test_it_makes_only_inert_elements(text):
    tags = re.findall(r"<(\w+)([^>]*)>", rendered(f"**Note**\n\n{text}"))
    assert {name for name, _ in tags} <= {
        *("p", "strong", "span", "bdi", "a", "pre", "small", "code", "div", "table", "thead", "tbody", "tr", "th", "td")
    }
    allowed = r' (class|dir|rel|tabindex)="[\w ]+"| href="https?://[^"]+"'
    assert [rest for _, attributes in tags if (rest := re.sub(allowed, "", attributes))] == []


def test_tables_code_lists_and_front_matter_are_rendered():
    page = rendered("---\nname: a\n---\n# T\n\n| a |\n| -: |\n| b |\n\n```sh\nls\n```\n\n1. x\n7. y")
    for each in ("<code>name: a\n</code>", '<td class="right">b</td>', "<code>ls\n</code>", '<li value="7">y'):
        assert each in page


def test_front_matter_that_never_ends_is_shown_as_text():
    assert rendered("---\n" + "name: a note\n" * 200).count("name: a note") == 200


def test_a_table_cannot_grow_far_beyond_its_text():
    text = f"**Note**\n\n{'|a' * 250}\n{'|-' * 250}\n" + "b\n" * 250
    assert len(rendered(text)) < 5 * len(text)
