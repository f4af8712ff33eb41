"""Finds customers' names, hosts and addresses in text. No name is ever put in an error."""

import json
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from ipaddress import IPv4Network, IPv6Network, ip_address, ip_network
from itertools import chain, takewhile
from pathlib import Path
from typing import Annotated, Any, Self

import regex
from pydantic import AfterValidator, Field, model_validator

from agent_memory.access.labels import is_flag_label, is_label
from agent_memory.common.config import Section
from agent_memory.common.files import read_text
from agent_memory.common.terms import UNSPACED, normalized
from agent_memory.errors import BadSetting, InvalidInput

# With this bound, walking the names from each word of a text takes time linear in the text.
_MAX_NAME_WORDS = 32
_MAX_HOST_PARTS = 16
_WORD = regex.compile(rf"{UNSPACED}|[[\p{{L}}\p{{N}}\p{{M}}]--{UNSPACED}]+", regex.V1)
_INVISIBLE = regex.compile(r"[\p{Cf}\p{Variation_Selector}]")
_HOST_PART = rf"[[\p{{L}}\p{{N}}\p{{M}}_\-]--{UNSPACED}]+"
_HOST = regex.compile(rf"{_HOST_PART}(?:\.{_HOST_PART})*", regex.V1)
_ADDRESS = regex.compile(
    r"(?<!\d)(?<!\d\.)\d{1,3}(?:\.\d{1,3}){3}(?!\.?\d)|(?<![a-z\d])(?:[\da-f]{0,4}:){2,7}[\da-f]{0,4}(?![a-z\d])",
    regex.ASCII,
)
_SETTING = "customerContentCheck.patterns"
_ORGS = " "
"""The key under which a node of the trie of names keeps the labels of the names that end there."""

_Mention = list[list[str]]
"""For one place in a text, the labels of each pattern that matches there. The most specific pattern comes first."""


def _folded(text: str) -> str:
    return normalized("NFKC", _INVISIBLE.sub("", normalized("NFKC", text)).casefold())


def words_of(name: str) -> list[str]:
    return _WORD.findall(_folded(name))


def _label(label: str) -> str:
    if not is_flag_label(label):
        raise ValueError("expected a name of 1 to 128 characters, such as cloud-host or customer:acme")
    return label


def _host(host: str) -> str:
    host = _folded(host).strip().removesuffix(".")
    if not _HOST.fullmatch(host.removeprefix("*.")) or host.count(".") >= _MAX_HOST_PARTS:
        raise ValueError("expected a host name with no scheme or port, or *. and a domain")
    return host


def _cidr(cidr: str) -> str:
    with suppress(ValueError):
        return str(ip_network(cidr.strip(), strict=False))
    raise ValueError("expected a range, such as 10.1.0.0/16")


def _absolute(path: Path) -> Path:
    if not path.is_absolute():
        raise ValueError("expected an absolute path")
    return path


class HostRule(Section):
    label: Annotated[str, AfterValidator(_label)]
    host: Annotated[str, AfterValidator(_host)] | None = None
    cidr: Annotated[str, AfterValidator(_cidr)] | None = None

    @model_validator(mode="after")
    def _has_one(self) -> Self:
        if (self.host is None) == (self.cidr is None):
            raise ValueError("give either host or cidr")
        return self


class CustomerPatterns(Section):
    names_file: Annotated[Path, AfterValidator(_absolute)] | None = None
    names_secret: Annotated[str, Field(pattern=r"^\w+$")] | None = None
    hosts: tuple[HostRule, ...] = Field((), max_length=256, repr=False)


class Customers:
    def __init__(self, patterns: CustomerPatterns, more: Iterable[tuple[str, list[str]]] = ()) -> None:
        """Indexes the names and hosts. `more` adds (label, words of a name) pairs. Raises `BadSetting`."""
        self._names: dict[str, Any] = {}
        for label, words in [*_names(patterns), *more]:
            node = self._names
            for word in words:
                node = node.setdefault(word, {})
            node.setdefault(_ORGS, []).append(label)
        self._hosts: dict[str, list[str]] = {}
        for rule in patterns.hosts:
            if rule.host:
                self._hosts.setdefault(rule.host, []).append(rule.label)
        self._ranges: dict[IPv4Network | IPv6Network, list[str]] = {}
        ranges = [(ip_network(rule.cidr), rule.label) for rule in patterns.hosts if rule.cidr]
        for network, label in sorted(ranges, key=lambda each: each[0].num_addresses):
            self._ranges.setdefault(network, []).append(label)

    def named_in(self, texts: Iterable[str], besides: Iterable[str] = ()) -> tuple[str, ...]:
        """The sorted labels of the customers whose name, host or address is in any of the texts.

        A mention of one of the customers `besides` counts for nobody: "Acme Labs" then does not name Acme.
        """
        own = {label.casefold() for label in besides}

        def is_foreign(labels: list[str]) -> bool:
            return own.isdisjoint(map(str.casefold, labels))

        found: set[str] = set()
        for text in map(_folded, texts):
            for mention in chain(self._by_name(text), self._by_host(text), self._by_address(text)):
                found.update(*takewhile(is_foreign, mention))
        return tuple(sorted(found))

    def _by_name(self, text: str) -> Iterator[_Mention]:
        words = _WORD.findall(text)
        # The names found so far that reach the current word, each with the place where it ends.
        around: list[tuple[int, list[str]]] = []
        for start, first in enumerate(words):
            node, end, here = self._names.get(first), start + 1, []
            while node:
                here += [(end, node[_ORGS])] if _ORGS in node else []
                node, end = node.get(words[end]) if end < len(words) else None, end + 1
            if here:
                around = [*(each for each in around if each[0] > start), *reversed(here)]
                for end, _ in here:
                    yield [labels for until, labels in around if until >= end]

    def _by_host(self, text: str) -> Iterator[_Mention]:
        for found in set(_HOST.findall(text)) if self._hosts else ():
            host = found.strip("_-")
            parents = host.rsplit(".", _MAX_HOST_PARTS)[1:]
            rules = (host, *(".".join(["*", *parents[at:]]) for at in range(len(parents))))
            yield [self._hosts[rule] for rule in rules if rule in self._hosts]

    def _by_address(self, text: str) -> Iterator[_Mention]:
        for found in set(_ADDRESS.findall(text, overlapped=True)) if self._ranges else ():
            with suppress(ValueError):
                address = ip_address(re.sub(r"(?<!:):$", "", found))
                yield [labels for network, labels in self._ranges.items() if address in network]


def _names(patterns: CustomerPatterns) -> Iterator[tuple[str, list[str]]]:
    if patterns.names_file:
        try:
            yield from listed_names(read_text(patterns.names_file), f"{_SETTING}.namesFile")
        except InvalidInput as error:
            raise _bad(f"{_SETTING}.namesFile", error.message) from None
    if variable := patterns.names_secret:
        if variable not in os.environ:
            raise _bad(f"{_SETTING}.namesSecret", "that environment variable is not set")
        yield from listed_names(os.environ[variable], f"{_SETTING}.namesSecret")


def listed_names(text: str, key: str) -> Iterator[tuple[str, list[str]]]:
    form = 'expected JSON such as {"acme": ["Acme", "Acme Corp"]}'
    try:
        # Parse into pairs, so that an organization which is listed twice keeps the names of both entries.
        entries = json.loads(text, object_pairs_hook=tuple)
    except (ValueError, RecursionError) as error:
        raise _bad(key, f"line {getattr(error, 'lineno', 1)}: {form}") from None
    if not isinstance(entries, tuple):
        raise _bad(key, form)
    for number, (org, names) in enumerate(entries, start=1):
        # The key of a list may be an organization's full name, whose label then has hyphens for the spaces.
        slug = "-".join(org.split()) if isinstance(names, list) else org.strip()
        if not is_label(label := f"customer:{slug.removeprefix('customer:')}"):
            raise _bad(key, f"entry {number}: the key must fit in a label, with no white space or '*'")
        for name in names if isinstance(names, list) else [names]:
            words = words_of(name) if isinstance(name, str) else []
            if not 0 < len(words) <= _MAX_NAME_WORDS:
                raise _bad(key, f"entry {number}: a name is text of 1 to {_MAX_NAME_WORDS} words")
            yield label, words


def _bad(key: str, cause: str) -> BadSetting:
    return BadSetting(f"{key}: {cause}")
