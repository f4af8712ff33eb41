"""How sensitive a memory is, and why."""

from collections.abc import Container
from dataclasses import dataclass, replace
from functools import lru_cache

import regex

from agent_memory.common.terms import normalized
from agent_memory.warrant.decision import Sensitivity

CREDENTIALS, IDENTIFIERS, PERSONAL, PRIVATE = "credentials", "identifiers", "personal", "private"
CLASS_NAME = r"[a-z0-9][a-z0-9_-]{0,63}"

_MOST_INHERITED, _MOST_SOURCES = 32, 64
_INVISIBLE = regex.compile(r"\p{Cf}|\x1b\[[0-9;]{0,40}m")


@dataclass(frozen=True, slots=True)
class Reason:
    """One cause of being sensitive. `rule` is a fixed name, never the text that matched."""

    class_name: str | None
    rule: str
    source_id: str | None = None


AWAITING_JUDGE = Reason(None, "awaiting-judge")
PERSONAL_MATTER = Reason(PERSONAL, "personal-matter")
UNCHECKED = Reason(PERSONAL, "awaiting-model")
"""Stands for a sentence that may be a personal matter, while the model that could clear it is unavailable."""
_FLOWING_RULES = (PERSONAL_MATTER.rule, UNCHECKED.rule, "inherited")


@lru_cache(maxsize=64)
def _by_the_author(names: tuple[str | None, ...]) -> tuple[Reason, ...]:
    return tuple(Reason(name, "author") for name in names)


@dataclass(frozen=True, slots=True)
class Classification:
    """A memory's reasons for being sensitive, by where they came from, and those that a person has released."""

    declared: Sensitivity = Sensitivity.INTERNAL
    declared_classes: tuple[str, ...] = ()
    detected: tuple[Reason, ...] = ()
    inherited: tuple[Reason, ...] = ()
    """The reasons taken from its sources. They stay if a source is cleaned or uncited, since the copied text stays."""
    released: tuple[Reason, ...] = ()
    judged: tuple[Reason, ...] = ()
    retained: tuple[Reason, ...] = ()
    """What an earlier scan found. It counts until a person edits the title or content, or agrees to let it go."""

    @property
    def reasons(self) -> tuple[Reason, ...]:
        """The reasons that have not been released. With none, the memory is not sensitive."""
        causes = self._causes
        reasons = tuple(reason for reason in causes if reason not in self.released) if self.released else causes
        if len(reasons) > 1 and any(not self._flows(each) and each != AWAITING_JUDGE for each in reasons):
            # A personal matter is what other classes are about. Beside one, it would defeat a consent to that class.
            return tuple(each for each in reasons if each not in (PERSONAL_MATTER, UNCHECKED))
        return reasons

    @property
    def _causes(self) -> tuple[Reason, ...]:
        names = self.declared_classes or ((None,) if self.declared is Sensitivity.SENSITIVE else ())
        found = self.detected + self.inherited + self.judged
        if self.retained:
            found = tuple(dict.fromkeys(found + self.retained))
        return _by_the_author(names) + found if names else found

    @property
    def sensitivity(self) -> Sensitivity:
        if self.reasons:
            return Sensitivity.SENSITIVE
        return Sensitivity.PUBLIC if self.declared is Sensitivity.PUBLIC else Sensitivity.INTERNAL

    @property
    def classes(self) -> tuple[str, ...]:
        reasons = self.reasons
        return tuple(sorted({reason.class_name for reason in reasons if reason.class_name})) if reasons else ()

    @property
    def is_a_credential(self) -> bool:
        """Whether the memory is in the class `credentials`, or holds a variable that the policy names."""
        return any(reason.class_name == CREDENTIALS or reason.rule == "variable" for reason in self.reasons)

    @property
    def flows_to_its_owner(self) -> bool:
        """Whether it is sensitive only as a personal matter that the built-in rule found, here or in a source."""
        reasons = self.reasons
        return bool(reasons) and all(map(self._flows, reasons))

    def _flows(self, reason: Reason) -> bool:
        return reason.class_name == PERSONAL and reason.rule in _FLOWING_RULES and reason not in self.retained

    @property
    def why(self) -> str:
        return ", ".join(
            dict.fromkeys(f"{reason.class_name or 'sensitive'} ({reason.rule})" for reason in self.reasons)
        )

    @property
    def lasting(self) -> tuple[Reason, ...]:
        """The reasons in force, leaving out the temporary one of waiting for the judge."""
        return tuple(reason for reason in self.reasons if reason != AWAITING_JUDGE)

    def is_only_in(self, classes: Container[str]) -> bool:
        """Whether the memory is sensitive only through these classes. Its author's plain `sensitive` is ignored."""
        causes = [reason for reason in self.reasons if reason != Reason(None, "author")]
        return bool(causes) and all(reason.class_name and reason.class_name in classes for reason in causes)

    @property
    def passed_on(self) -> frozenset[str | None]:
        """The classes that a memory derived from this one inherits. `None` stands for a reason with no class."""
        lasting = self.lasting
        # The class alone would let an heir flow to its owner, where this memory does not.
        is_sealed = any(reason.class_name == PERSONAL and not self._flows(reason) for reason in lasting)
        return frozenset([*(reason.class_name for reason in lasting), *[None] * is_sealed])

    def inheriting(self, source_id: str, classes: frozenset[str | None]) -> "Classification":
        """Adds the classes of a source. Each source is recorded, so releasing one does not lift what another gave.

        Past a limit, classes and sources are recorded without a name, so that no consent or source's release lifts
        them.
        """
        inherited, released = list(self.inherited), self.released
        for name in sorted(classes, key=str):
            held = {reason.class_name for reason in inherited if reason not in released}
            kept = name if name in held or len(held) < _MOST_INHERITED or name == CREDENTIALS else None
            reason = Reason(kept, "inherited", source_id)
            if reason not in inherited and kept in held and len(inherited) >= _MOST_SOURCES:
                reason = Reason(kept, "inherited")
                released = tuple(each for each in released if each != reason)
            if reason not in inherited:
                inherited.append(reason)
        return replace(self, inherited=tuple(inherited), released=released)

    def freed_from(self, source_id: str, still_passed_on: frozenset[str | None]) -> "Classification":
        """Removes the classes inherited from a source, except those that the source still has."""
        kept = (each for each in self.inherited if each.source_id != source_id or each.class_name in still_passed_on)
        inherited = tuple(kept)
        gone = set(self.inherited).difference(inherited)
        return replace(self, inherited=inherited, released=tuple(each for each in self.released if each not in gone))

    @property
    def sources(self) -> tuple[str, ...]:
        """The ids of the memories that it inherited from."""
        return tuple(dict.fromkeys(each.source_id for each in self.inherited if each.source_id))

    @property
    def is_only_inherited(self) -> bool:
        """Whether the memory is sensitive only because of its sources."""
        return bool(self.reasons) and all(each in self.inherited for each in self.reasons)

    def keeping(self, earlier: "Classification") -> "Classification":
        """This classification, made at least as strict as `earlier`, whatever the rules now find."""
        if not earlier.lasting or (earlier.flows_to_its_owner and self.flows_to_its_owner):
            return self
        if earlier.flows_to_its_owner:
            return replace(self, inherited=(*self.inherited, Reason(PERSONAL, "inherited")))
        kept = (reason.class_name for reason in earlier.lasting if reason.class_name and reason not in self.reasons)
        classes = tuple(sorted({*self.declared_classes, *kept}))
        lost_any = not set(earlier.lasting) <= set(self.reasons)
        return replace(self, declared=Sensitivity.SENSITIVE if lost_any else self.declared, declared_classes=classes)

    def judged_as(self, found: tuple[Reason, ...]) -> "Classification":
        """Adds the judge's findings. Earlier ones stay, so that text which fools the judge cannot undo them."""
        return replace(
            self, judged=tuple(dict.fromkeys(each for each in self.judged + found if each != AWAITING_JUDGE))
        )

    def release(self) -> "Classification":
        """Releases every reason that is known now. A reason found later still counts."""
        return replace(self, released=self._causes)

    def declared_anew(self) -> "Classification":
        """Cancels the release of the author's own markings, for when the author marks the memory again."""
        return replace(self, released=tuple(reason for reason in self.released if reason.rule != "author"))

    def for_new_text(self) -> "Classification":
        """Cancels every release, since a release covers only the text that was reviewed."""
        return replace(self, released=())


def plain(text: str) -> str:
    """Normalizes what could slip past a pattern: invisible characters, colour codes, wide forms, carriage returns."""
    return _INVISIBLE.sub("", normalized("NFKC", text.replace("\r\n", "\n").replace("\r", "\n")))
