"""Renders a memory's Markdown. The result runs nothing, loads nothing, and shows every word that a model would read."""

import html
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cache

from markdown_it import MarkdownIt
from markdown_it.renderer import RendererHTML
from markdown_it.token import Token
from markdown_it.utils import EnvType, OptionsDict
from markupsafe import Markup

from agent_memory.console.invisibles import without_surprises
from agent_memory.warrant.parts import lines_of

_FRONT_MATTER = re.compile(r"\A---\r?\n((?:[\w-]+:.*\n)(?:[ \t]*\S.*\n)*?)---[ \t]*(?:\r?\n|\Z)")
_LEADS_OUT = re.compile(r"(https?://[^/\\]|mailto:)", re.IGNORECASE)
_PLAIN = frozenset({"paragraph_open", "paragraph_close", "inline", "text", "softbreak"})
_Tokens = Sequence[Token]


class _Parser(MarkdownIt):
    """Keeps each address as it was written. `_Renderer` decides which become links."""

    def validateLink(self, url: str) -> bool:
        return True

    def normalizeLink(self, url: str) -> str:
        return url

    def normalizeLinkText(self, link: str) -> str:
        return link


class _Renderer(RendererHTML):
    def heading_open(self, tokens: _Tokens, idx: int, *_: object) -> str:
        # A note's headings are not the page's, so they stay out of its outline.
        return f'<p class="title {tokens[idx].tag}" dir="auto">'

    def heading_close(self, *_: object) -> str:
        return "</p>\n"

    def paragraph_open(self, tokens: _Tokens, idx: int, *_: object) -> str:
        return "" if tokens[idx].hidden else '<p dir="auto">'

    def list_item_open(self, tokens: _Tokens, idx: int, *_: object) -> str:
        return f'<li value="{tokens[idx].info}">' if tokens[idx].info else "<li>"

    def fence(self, tokens: _Tokens, idx: int, *_: object) -> str:
        label = f"<small>{html.escape(info)}</small>" if (info := tokens[idx].info.strip()) else ""
        return f"<pre>{label}<code>{html.escape(tokens[idx].content)}</code></pre>\n"

    def table_open(self, *_: object) -> str:
        return '<div class="scrolls" tabindex="0"><table>'

    def table_close(self, *_: object) -> str:
        return "</table></div>\n"

    def th_open(self, tokens: _Tokens, idx: int, *_: object) -> str:
        # The library aligns a cell with a style attribute, which the content security policy refuses.
        side = str(tokens[idx].attrs.get("style", "")).partition(":")[2]
        return f'<{tokens[idx].tag} class="{side}">' if side else f"<{tokens[idx].tag}>"

    td_open = th_open

    def link_open(self, tokens: _Tokens, idx: int, _options: OptionsDict, env: EnvType) -> str:
        address = str(tokens[idx].attrs["href"])
        is_link = _LEADS_OUT.match(address)
        is_its_own_text = tokens[idx].markup == "autolink" or tokens[idx + 1].content == address
        target = "" if tokens[idx].markup == "autolink" else _target(tokens[idx], "" if is_its_own_text else address)
        env.setdefault("link_ends", []).append(target + ("</a>" if is_link else "</span>"))
        return f'<a href="{html.escape(address)}" rel="noreferrer nofollow">' if is_link else "<span>"

    def link_close(self, _tokens: _Tokens, _idx: int, _options: OptionsDict, env: EnvType) -> str:
        return str(env["link_ends"].pop())

    def image(self, tokens: _Tokens, idx: int, *_: object) -> str:
        image = tokens[idx]
        return f'<span class="image">{html.escape(image.content)}{_target(image, str(image.attrs["src"]))}</span>'


def _target(token: Token, address: str) -> str:
    said = " ".join(filter(None, [address, str(token.attrs.get("title", ""))]))
    return f' <bdi class="target">({html.escape(said)})</bdi>' if said else ""


@cache
def _parser(*without: str) -> MarkdownIt:
    # Tags, comments, reference definitions and entities all stay text.
    options = {"html": False, "breaks": True, "maxNesting": 20}
    return _Parser("js-default", options, renderer_cls=_Renderer).disable(["reference", "entity", *without])


def _parsed(text: str) -> list[Token]:
    # The parser fills up short rows, so a wide head over many lines would make far more cells than there is text.
    lines = lines_of(text)
    most_cells = len(lines) * max((line.count("|") for line in lines if not line.strip("|-:> \t\r\n")), default=0)
    return (_parser() if most_cells <= len(text) else _parser("table")).parse(text)


def rendered(text: str) -> Markup | None:
    """The text as HTML. None means that it is best shown as written: it has no markup, or rendering would lose some."""
    text = without_surprises(text)
    front = _FRONT_MATTER.match(text)
    tokens = _parsed(text[front.end() :] if front else text)
    if front:
        tokens.insert(0, Token("fence", "code", 0, content=front[1]))
    if all(each.type in _PLAIN for each in _flat(tokens)):
        return None
    page = _parser().renderer.render(tokens, _parser().options, {})
    # The parser drops a row's surplus cells, and what is nested too deeply.
    shown = html.unescape(re.sub(r'<li value="(\d+)">|<[^>]*>', r"\1", page))
    return None if _letters(text) - _letters(shown) - _own_addresses(tokens) else Markup(page)


def _letters(text: str) -> Counter[str]:
    return Counter(filter(str.isalnum, text))


def _own_addresses(tokens: _Tokens) -> Counter[str]:
    """The letters of the addresses that are written twice, as a link's text and as its target, and shown once."""
    flat = list(_flat(tokens))
    links = (at for at, each in enumerate(flat) if each.type == "link_open" and each.markup != "autolink")
    return _letters("".join(flat[at + 1].content for at in links if flat[at + 1].content == flat[at].attrs["href"]))


def _flat(tokens: _Tokens) -> Iterator[Token]:
    for token in tokens:
        yield token
        if token.type == "inline":
            yield from token.children or ()


def openings(text: str) -> dict[int, range]:
    """For each line inside a table or a fenced block, the lines that open it. All are counted from 0."""
    found: dict[int, range] = {}
    for token in _parsed(text):
        if token.map and (size := {"table_open": 2, "fence": 1}.get(token.type)):
            first, end = token.map
            found |= dict.fromkeys(range(first + size, end), range(first, first + size))
    return found


def prose(text: str) -> list[str]:
    """The words of each block, without markup, addresses or front matter."""
    blocks = (
        "".join(each.content or " " * each.type.endswith("break") for each in token.children)
        if token.children
        else token.content
        for token in _parsed(_FRONT_MATTER.sub("", text) or text)
    )
    return [words for each in blocks if (words := " ".join(each.split()))]
