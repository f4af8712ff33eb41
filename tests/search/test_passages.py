"""An excerpt is found by the position of a passage's vector, so both must be cut at the same places."""

from hypothesis import given
from hypothesis import strategies as st

from agent_memory.domain.passages import excerpts, passages

PIECES = st.sampled_from(
    ["word", "end. ", " ", "\r\n", "\n\n    ", "\u3000", "数据库", "😀", "x" * 70, "é" * 200, " " * 300]
)


@given(st.lists(PIECES, max_size=60).map("".join))
def test_each_passage_has_an_excerpt_with_its_words_that_stands_in_the_content(content):
    for passage, excerpt in zip(passages(None, content), excerpts(content), strict=True):
        assert " ".join(passage.split()) in " ".join(excerpt.split())
        assert excerpt in content
