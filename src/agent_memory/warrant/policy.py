"""The never-surface classes, and the settings of the warrant."""

import os
import posixpath
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Annotated, Literal, NamedTuple, Self
from urllib.parse import unquote

from pathspec import GitIgnoreSpec
from pydantic import AfterValidator, Field, StringConstraints, model_validator

from agent_memory.access.labels import Patterns, is_pattern
from agent_memory.common.caching import forgettable
from agent_memory.common.config import Keyword, OneOrMore, Section, checked, read_yaml
from agent_memory.warrant import credentials, identifiers, markings
from agent_memory.warrant.classification import (
    CLASS_NAME,
    CREDENTIALS,
    IDENTIFIERS,
    PERSONAL,
    PERSONAL_MATTER,
    PRIVATE,
    Reason,
    plain,
)
from agent_memory.warrant.markings import spans

Job = Literal["classify", "consent", "confidence", "check"]

EDITION = 3
"""The version of the built-in rules. Raise it when one changes, so that stored memories are classed again."""

_BUILT_IN_RULES = {
    CREDENTIALS: credentials.RULES,
    IDENTIFIERS: identifiers.RULES,
    PERSONAL: (PERSONAL_MATTER.rule,),
    PRIVATE: (*markings.RULES, spans.RULE),
}
_RANDOM = Reason(CREDENTIALS, "random-value")
_BUILT_IN_DESCRIPTIONS = {
    CREDENTIALS: "Passwords, keys, tokens and other values that give access.",
    IDENTIFIERS: "The numbers of payment cards, bank accounts and national identity documents.",
    PERSONAL: "Someone's health, pay, legal or family matters, or standing at work.",
    PRIVATE: "What its author or its subject would not want repeated.",
}


class Found(NamedTuple):
    """A reason, and the span of the text that gave it."""

    reason: Reason
    start: int
    end: int


def _one(entry: str) -> str:
    if re.search(r",\s", entry):
        raise ValueError("put several entries in a list: [one, another]")
    return entry


def _glob(pattern: str) -> str:
    pattern = re.sub(r"^(!?)\./", r"\1", _one(pattern))
    if re.search(r"^!?~|\\\w", pattern):
        raise ValueError("expected a gitignore pattern, with '/' between folders and no '~'")
    try:
        [compiled] = GitIgnoreSpec.from_lines([pattern]).patterns
        if compiled.include is not None:
            return pattern
    except (ValueError, re.error):
        pass
    raise ValueError("expected a gitignore pattern, with '/' between folders")


def _tag(tag: str) -> str:
    return _one(tag).removeprefix("#") or tag


def _label(pattern: str) -> str:
    if not is_pattern(pattern):
        raise ValueError("expected global, namespace:value or namespace:*")
    return pattern


_Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=500)]
_Variable = Annotated[str, StringConstraints(pattern=r"^\*?[A-Za-z_][A-Za-z0-9_.-]*\*?$", max_length=100)]
_Texts = Annotated[tuple[_Text, ...], OneOrMore]


class NeverSurface(Section):
    description: str = Field("", max_length=1000)
    aliases: _Texts = ()
    paths: Annotated[tuple[Annotated[_Text, AfterValidator(_glob)], ...], OneOrMore] = ()
    tags: Annotated[tuple[Annotated[_Text, AfterValidator(_tag)], ...], OneOrMore] = ()
    labels: Annotated[tuple[Annotated[str, AfterValidator(_label)], ...], OneOrMore] = ()
    markers: _Texts = ()
    variables: Annotated[tuple[_Variable, ...], OneOrMore] = ()
    exposure: Annotated[Literal["sealed", "inform"], Keyword] = "sealed"
    disable: _Texts = ()

    @model_validator(mode="before")
    @classmethod
    def _no_rule_is_blank(cls, raw: object) -> object:
        for key in ("paths", "tags", "labels", "markers", "variables"):
            if isinstance(raw, dict) and raw.get(key, ()) is None:
                raise ValueError(f"{key} is blank; YAML reads an unquoted # as a comment")
        return raw

    @model_validator(mode="after")
    def _a_path_can_match(self) -> Self:
        if self.paths and all(pattern.startswith("!") for pattern in self.paths):
            raise ValueError("paths: a pattern with ! only takes away from an earlier one")
        return self

    @property
    def has_rules(self) -> bool:
        return bool(self.paths or self.tags or self.labels or self.markers or self.variables)

    def rules(self, text: str, tags: Sequence[str], labels: Sequence[str], source: str | None) -> Iterator[str]:
        """The names of the rules that match."""
        if source and self.paths and any(map(self._paths.match_file, _path_variants(source))):
            yield "path"
        if {plain(tag).casefold() for tag in self.tags} & {tag.casefold() for tag in tags}:
            yield "tag"
        if Patterns.of(self.labels).covers_any(labels):
            yield "label"
        if self.markers and self._markers.search(text):
            yield "marker"
        if self.names_a_variable(text):
            yield "variable"

    def names_a_variable(self, text: str) -> bool:
        return bool(self.variables and self._variables.search(text))

    @cached_property
    def _paths(self) -> GitIgnoreSpec:
        return GitIgnoreSpec.from_lines(plain(pattern).lower() for pattern in self.paths)

    @cached_property
    def _markers(self) -> re.Pattern[str]:
        return _any_whole(r"\s+".join(map(re.escape, plain(marker).split())) for marker in self.markers)

    @cached_property
    def _variables(self) -> re.Pattern[str]:
        return _any_whole(re.escape(name).replace(r"\*", r"\w{0,80}") for name in self.variables)


def _any_whole(patterns: Iterable[str]) -> re.Pattern[str]:
    return re.compile(rf"(?<![A-Za-z0-9])(?:{'|'.join(patterns)})(?![A-Za-z0-9])", re.IGNORECASE)


def _tag_names(tags: Sequence[str]) -> tuple[str, ...]:
    """The names that each tag could mean: itself, without its `#`, or the items of a list that was sent as one tag."""
    names: list[str] = []
    for whole in (plain(tag).strip() for tag in tags):
        names += [whole, *(part.strip(" \t\n[]\"'") for part in re.split(r"[,;#、]", whole))]
    return tuple(names)


def _fields(texts: Sequence[str | None], tags: Sequence[str], source: str | None) -> list[str]:
    """A record's text besides its title and content."""
    return [plain(each) for each in (*texts, *tags, source) if each]


def _path_variants(source: str) -> Iterator[str]:
    """Every tail of a path, raw and normalized, to match patterns against. The root of the patterns is not known."""
    path = plain(source).lower().replace("\\", "/")
    for reading in dict.fromkeys([path, posixpath.normpath(unquote(re.sub(r"[?#].*|(:\d+)+$", "", path)))]):
        parts = reading.split("/")
        yield from ("/".join(parts[start:]) for start in range(len(parts)))


class JudgeSettings(Section):
    model: str
    jobs: Annotated[tuple[Annotated[Job, Keyword], ...], OneOrMore] = Field(min_length=1)
    timeout_seconds: float = Field(15, gt=0, le=300)
    retries: int = Field(1, ge=0, le=3)


class Policy(Section):
    classes: dict[Annotated[str, StringConstraints(pattern=f"^{CLASS_NAME}$")], NeverSurface] = Field(
        default_factory=dict, max_length=256
    )
    confidence_threshold: float = Field(0.9, ge=0, le=1)
    judge: JudgeSettings | None = None
    log_retention_days: int = Field(90, ge=1, le=36_500)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Policy":
        """Read the `warrant` section of a YAML file, or a file that holds just that section."""
        raw = read_yaml(Path(path))
        return checked(cls, raw.get("warrant", raw) if isinstance(raw, dict) else raw, path)

    @model_validator(mode="after")
    def _is_sound(self) -> Self:
        for name, rules in self.classes.items():
            built_in = _BUILT_IN_RULES.get(name, ())
            if not set(rules.disable) <= set(built_in):
                raise ValueError(f"classes.{name}.disable: its built-in rules are: {', '.join(built_in) or 'none'}")
            if rules.exposure == "inform" and (name == CREDENTIALS or rules.variables):
                raise ValueError(f"classes.{name}.exposure: credentials and variables are always sealed")
        return self

    @property
    def descriptions(self) -> dict[str, str]:
        own = {name: rules.description for name, rules in self.classes.items()}
        return {name: own.get(name) or _BUILT_IN_DESCRIPTIONS.get(name, "") for name in _BUILT_IN_DESCRIPTIONS | own}

    def gives(self, job: Job) -> bool:
        return self.judge is not None and job in self.judge.jobs

    @cached_property
    def informing(self) -> frozenset[str]:
        return frozenset(name for name, rules in self.classes.items() if rules.exposure == "inform")

    def names_a_variable(self, text: str) -> bool:
        return any(rules.names_a_variable(text) for rules in self.classes.values())

    def detect(
        self,
        texts: Iterable[str | None],
        tags: Sequence[str] = (),
        labels: Sequence[str] = (),
        source: str | None = None,
        *,
        title: str | None = None,
        content: str | None = None,
    ) -> tuple[Reason, ...]:
        """Apply every class to every field of a record. `content` is read as standing under `title`."""
        in_content = (each.reason for each in self.found_in(plain(content or ""), plain(title or "")))
        whole = self.of_the_whole(list(texts), tags, labels, source, title=title, content=content)
        return tuple(dict.fromkeys([*in_content, *whole]))

    def found_in(self, text: str, title: str = "") -> list[Found]:
        """What the built-in rules find in a `plain` text, and where. Each withholds only the block that it is in."""
        return [each for each in _found_in(text, title) if not self.disables(each.reason)]

    def of_the_whole(
        self,
        texts: Sequence[str | None],
        tags: Sequence[str],
        labels: Sequence[str],
        source: str | None,
        *,
        title: str | None,
        content: str | None,
    ) -> tuple[Reason, ...]:
        """The reasons that withhold all of a record: all but those that `found_in` gives for its content."""
        own = self.by_own_rules(texts, tags, labels, source, title=title, content=content)
        fields = _fields(texts, tags, source)
        title, content = plain(title or ""), plain(content or "")
        # Each field is scanned apart, so that a word such as "password" in one cannot make a secret of an id or a tag.
        found = [each.reason for each in _found_in(title, "")]
        for field in fields:
            # An id, a tag or a path often looks random, so that alone does not make it a key.
            found += (each.reason for each in _found_in(field, "") if each.reason != _RANDOM or " " in field)
        found += [Reason(CREDENTIALS, credentials.ENV_FILE)] * credentials.is_env_file(source)
        # A marking within a private span is about that span.
        found += _markings("\n\n".join(filter(None, [title, spans.without_spans(content), *fields])), _tag_names(tags))
        return tuple(dict.fromkeys([*(each for each in found if not self.disables(each)), *own]))

    def by_own_rules(
        self,
        texts: Sequence[str | None],
        tags: Sequence[str],
        labels: Sequence[str],
        source: str | None,
        *,
        title: str | None,
        content: str | None,
    ) -> list[Reason]:
        """The reasons that the policy's own rules give. These cost far less than the built-in ones."""
        if not self.classes:
            return []
        text = "\n\n".join(filter(None, [plain(title or ""), plain(content or ""), *_fields(texts, tags, source)]))
        record = text, _tag_names(tags), labels, source
        return [Reason(name, rule) for name, rules in self.classes.items() for rule in rules.rules(*record)]

    @property
    def disabled(self) -> set[Reason]:
        """The built-in rules that are turned off."""
        return {Reason(name, rule) for name, rules in self.classes.items() for rule in rules.disable}

    def disables(self, reason: Reason) -> bool:
        return reason.class_name in self.classes and reason.rule in self.classes[reason.class_name].disable


def is_built_in(reason: Reason) -> bool:
    return reason.rule in _BUILT_IN_RULES.get(reason.class_name or "", ())


# Both are cached, because a write is first tried without the lock, and need not scan its text again under it.
@forgettable
@lru_cache(maxsize=128)
def _found_in(text: str, title: str) -> tuple[Found, ...]:
    by_class = {
        CREDENTIALS: credentials.findings(text, title),
        IDENTIFIERS: identifiers.findings(text),
        PRIVATE: spans.findings(text),
    }
    return tuple(Found(Reason(name, rule), *span) for name, found in by_class.items() for rule, *span in found)


@forgettable
@lru_cache(maxsize=8)
def _markings(text: str, tags: tuple[str, ...]) -> tuple[Reason, ...]:
    return tuple(Reason(PRIVATE, rule) for rule in markings.private_rules(text, tags))
