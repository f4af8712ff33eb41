"""Reads the front matter of a Markdown file, for the folder adapter and the importer alike.

Much front matter is not valid YAML, and a parser would cut a description at ` #`. So the name, title, description and
type are read by line. Only markings are parsed as YAML, and one that cannot be parsed makes the file sensitive.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

import yaml

from agent_memory.errors import InvalidInput
from agent_memory.warrant.adapters.metadata import FLAGS, YES, Pairs, described
from agent_memory.warrant.decision import Sensitivity
from agent_memory.warrant.record import Record

_MARKINGS = ("tags", "labels", "sensitivity", "classes")
_LONGEST_YAML = 20_000

_BLOCK = re.compile(
    r"[\s\ufeff]*+(?:---|\+\+\+).*\n(?s:.*?)(?:^(?:---|\.\.\.|\+\+\+)[ \t]*(?=\r?$)|(?P<unclosed>\Z))", re.M
)
_OPENS_WITH_A_KEY = re.compile(r"""[\s\ufeff]*+---[ \t\r]*\n(?:[ \t\r]*+(?:#.*)?\n)*+[ \t]*+["']?[\w-]+["']?[ \t]*:""")
_FIELD = re.compile(
    r"""^(?P<indent>[ \t]*+) ["']? (?P<key>name|title|description|type) ["']? [ \t]*+ :
        (?P<value> .*+ (?: \n+ (?P=indent) [ \t]++ .*+ )*+ )""",
    re.I | re.M | re.X,
)
# A key at any depth or inside braces, with the rest of its line and the list or text below it.
_ANYWHERE = r"""(?: ^ | ^ [ \t"']*+ (?: metadata [ \t"':=]*+ )? \{{ (?: .* , )? ) [ \t"'-]*+ {key} ["']? [ \t]*+ [:=：]
                (?= ( [^\n\#}}]{{0,200}}+ (?: \n [^\n:=]{{0,200}}+ $ ){{0,20}}+ ) )"""
# Matches a marking's key, or a near miss such as `private: true` that was surely meant as one.
_MARKING = re.compile(
    rf"""(?: ^ | [{{,] ) (?: [^\S\n] | ["'-] )*+
         (?: (?: tags? | labels? | sensitivity | class(?:es)? ) ["']? [ \t]*+ [:=：]
           | (?: {"|".join(FLAGS)} ) [ \t"':=]++ (?: {"|".join(YES)} ) \b )""",
    re.I | re.M | re.X,
)
# YAML reads `tags: #private` as a comment.
_HASH_TAG = re.compile(r"^[ \t]*+(?:tags:|-).*[ \t]#\w", re.I | re.M)


@dataclass(frozen=True, slots=True, repr=False)
class FrontMatter:
    blocks: tuple[str, ...]
    """The closed blocks that the file starts with. A sync tool may have put its own block above the author's."""
    unclosed: str
    """A last block that runs to the end of the file. It is the file's body, but its markings count."""

    @classmethod
    def of(cls, text: str) -> "FrontMatter":
        blocks: list[str] = []
        end = 0
        # Below the first block, a `---` that no key follows is a horizontal rule.
        while (not blocks or _OPENS_WITH_A_KEY.match(text, end)) and (block := _BLOCK.match(text, end)):
            if block["unclosed"] is not None:
                return cls(tuple(blocks), block[0])
            blocks.append(block[0])
            end = block.end()
        return cls(tuple(blocks), "")

    @property
    def text(self) -> str:
        return "".join(self.blocks)

    @property
    def has_keys(self) -> bool:
        """Whether a block opens with a YAML key. If none does, the file may just start with a horizontal rule."""
        return any(map(_OPENS_WITH_A_KEY.match, (*self.blocks, self.unclosed)))

    @property
    def fields(self) -> dict[str, str]:
        """`name`, `title`, `description` and `type`. The first block with one wins, and in it the least indented."""
        return {
            field["key"].lower(): _scalar(field["value"])
            for block in reversed(self.blocks)
            for field in sorted(_FIELD.finditer(block), key=lambda each: -len(each["indent"]))
        }

    def words(self, key: str) -> list[str]:
        """The first word of every value that `key` is given anywhere, in lower case. No value hides another."""
        values = re.findall(_ANYWHERE.format(key=key), self.text + self.unclosed, re.I | re.M | re.X)
        items = (item for value in values for item in re.split(r"[,|/\n]", value))
        return [word[0].lower() for item in items if (word := re.search(r"\w[\w-]*", item))]

    def markings(self, id: str) -> Record:
        """An empty record with the tags, labels, sensitivity and classes of all blocks."""
        marked = [block for block in (*self.blocks, self.unclosed) if _MARKING.search(block)]
        if sum(map(len, marked)) <= _LONGEST_YAML:
            with suppress(yaml.YAMLError, RecursionError, ValueError, InvalidInput):
                return described(id, "", [pair for block in marked for pair in _markings_in(block)])
        return Record(id, "", sensitivity=Sensitivity.SENSITIVE)


def _scalar(raw: str) -> str:
    value = " ".join(re.sub(r"^\s*[>|][+-]?[ \t]*\n", "", raw).split())
    if value.startswith(("'", '"')):
        with suppress(yaml.YAMLError, ValueError, RecursionError):
            if isinstance(unquoted := yaml.load(value, yaml.BaseLoader), str):
                return unquoted.strip()
    return value


def _markings_in(block: str) -> Iterator[tuple[str, object]]:
    """Raises `ValueError` if the block seems to hold a marking that YAML does not give."""
    # YAML aliases are refused, since they can multiply the work without bound.
    if _HASH_TAG.search(block) or any(isinstance(token, yaml.AliasToken) for token in yaml.scan(block)):
        raise ValueError("a hash tag or an alias")
    # Composing nodes, unlike loading, keeps both of two equal keys and leaves every value as text.
    found = _entries(next(yaml.compose_all(block, yaml.BaseLoader), None))
    if len(found) < len(_MARKING.findall(block)):
        raise ValueError("a marking that was not read")
    yield from found
    # `tags: ops private` may be one tag or two.
    yield from ((key, ",".join(value.split())) for key, value in found if key == "tags" and isinstance(value, str))


def _entries(node: yaml.Node | None, nested: bool = False) -> Pairs:
    found: Pairs = []
    for key, value in node.value if isinstance(node, yaml.MappingNode) else ():
        name = key.value.lower() if isinstance(key, yaml.ScalarNode) else None
        if name == "metadata" and not nested:
            found += _entries(value, nested=True)
        elif name in _MARKINGS:
            found.append(
                (name, list(map(_text, value.value)) if isinstance(value, yaml.SequenceNode) else _text(value))
            )
    return found


def _text(node: yaml.Node) -> str:
    if not isinstance(node, yaml.ScalarNode):
        raise ValueError("expected text")
    return str(node.value)
