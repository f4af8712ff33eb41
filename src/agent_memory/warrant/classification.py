"""How sensitive a memory is, and why."""

import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import regex

from agent_memory.warrant.credentials import credential_rules
from agent_memory.warrant.decision import Sensitivity
from agent_memory.warrant.markings import private_rules

_INVISIBLE = regex.compile(r"\p{Cf}")


@dataclass(frozen=True, slots=True)
class Reason:
    """One cause of being sensitive. `rule` is a fixed name, never the text that matched."""

    class_name: str | None
    rule: str
    source_id: str | None = None


@dataclass(frozen=True, slots=True)
class Classification:
    declared: Sensitivity = Sensitivity.INTERNAL
    declared_classes: tuple[str, ...] = ()
    detected: tuple[Reason, ...] = ()
    inherited: tuple[Reason, ...] = ()
    """Kept even when the source is cleaned or no longer cited: what was copied from it is still here."""
    released: tuple[Reason, ...] = ()

    @property
    def reasons(self) -> tuple[Reason, ...]:
        """Every cause in force. With none, the memory is not sensitive."""
        unnamed = (None,) if self.declared is Sensitivity.SENSITIVE else ()
        if not (unnamed or self.declared_classes or self.detected or self.inherited):
            return ()
        by_author = (Reason(name, "author") for name in self.declared_classes or unnamed)
        return (*by_author, *(reason for reason in self.detected + self.inherited if reason not in self.released))

    @property
    def sensitivity(self) -> Sensitivity:
        return Sensitivity.SENSITIVE if self.reasons else self.declared

    @property
    def classes(self) -> tuple[str, ...]:
        return tuple(sorted({reason.class_name for reason in self.reasons if reason.class_name}))

    def inheriting(self, source_id: str, source: "Classification") -> "Classification":
        passed_on = (Reason(reason.class_name, "inherited", source_id) for reason in source.reasons)
        return replace(self, inherited=tuple(dict.fromkeys([*self.inherited, *passed_on])))

    def keeping(self, earlier: "Classification") -> "Classification":
        """At least as restricted as `earlier`, whatever the rules now find."""
        if not earlier.reasons:
            return self
        classes = tuple(sorted({*self.declared_classes, *earlier.classes}))
        return replace(self, declared=Sensitivity.SENSITIVE, declared_classes=classes)

    def release(self) -> "Classification":
        """Freed from every cause that is known now, and from none that comes later."""
        declared = Sensitivity.INTERNAL if self.declared is Sensitivity.SENSITIVE else self.declared
        return replace(self, declared=declared, declared_classes=(), released=self.detected + self.inherited)

    def for_new_text(self) -> "Classification":
        """A release was for the old text. What a source still passes on must be inherited afresh."""
        inherited = tuple(reason for reason in self.inherited if reason not in self.released)
        return replace(self, inherited=inherited, released=())


def detect(texts: Iterable[str], tags: Sequence[str], source: str | None) -> tuple[Reason, ...]:
    """Apply the built-in classes to every field of a record."""
    text = _plain("\n\n".join([*texts, *tags, source or ""]))
    return (
        *(Reason("credentials", rule) for rule in credential_rules(text, source)),
        *(Reason("private", rule) for rule in private_rules(text, map(_plain, tags))),
    )


def _plain(text: str) -> str:
    """Without the invisible characters, full-width forms and carriage returns that would slip past a pattern."""
    return _INVISIBLE.sub("", unicodedata.normalize("NFKC", text)).replace("\r\n", "\n").replace("\r", "\n")
