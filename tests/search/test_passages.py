"""An excerpt is found by the position of a passage's vector, so both must be cut at the same places."""

from hypothesis import given
from hypothesis import strategies as st

from agent_memory.search.passages import excerpts, passages

PIECES = st.sampled_from(["word", " ", "\r\n", "\n\n    ", "\u3000", "数据库", "😀", "x" * 70, "é" * 200, " " * 300])


@given(st.lists(PIECES, max_size=60).map("".join))
def test_each_passage_has_an_excerpt_with_its_words_that_stands_in_the_content(content):
    cut = excerpts(content)
    assert [each.split() for each in cut] == [each.split() for each in passages(None, content)]
    assert all(each in content for each in cut)
