"""Applies the warrant's rules to a memory: to its fields, which withhold it whole, and to its content, part by part."""

from dataclasses import replace
from functools import partial

from agent_memory.access.labels import is_subject
from agent_memory.domain.memory import Memory
from agent_memory.warrant import markings
from agent_memory.warrant.classification import PERSONAL_MATTER, PRIVATE, Reason
from agent_memory.warrant.policy import Policy
from agent_memory.warrant.scanner import Scanner


def scanned(memory: Memory, scanner: Scanner) -> Memory:
    """The memory with its classes detected anew, and with what the rules find in its content taken out as parts."""
    policy, before = scanner.policy, memory.classification
    of_the_whole = partial(policy.of_the_whole, *_fields(memory), title=memory.title)
    detected = of_the_whole(content=memory.whole_content)
    # "Don't tell my wife", said by an end user, keeps a matter from others and not from the one who said it.
    is_a_subjects_talk = memory.kind == "message" and is_subject(memory.owner_id)
    confided = set(filter(_is_a_marking, detected)) if is_a_subjects_talk else set()
    if confided:
        confided -= set(of_the_whole(content=None))
        detected = tuple(each for each in detected if each not in confided)
    # What a memory inherits, or a judge finds, can come and go without a scan. So it has no say in the parts.
    is_sealed = bool(replace(before, detected=detected, inherited=(), judged=()).reasons)
    content, parts, left = scanner.split(
        memory.content, memory.parts, memory.title, before.released, is_sealed=is_sealed
    )
    detected += left + (PERSONAL_MATTER,) * bool(confided)
    if not (is_sealed or before.released or left):
        detected += scanner.personal_in([memory.title, *memory.remarks])
    # Guidance goes to agents while the rest is withheld, so an approval does not cover what is found in it later.
    is_approved = memory.guidance_approved and marks_in(memory.guidance, policy) <= set(before.detected)
    classification = replace(before, detected=tuple(dict.fromkeys(detected)))
    return replace(memory, content=content, parts=parts, classification=classification, guidance_approved=is_approved)


def stays_ordinary(memory: Memory, stored: Policy, wanted: Policy) -> bool:
    """Whether a scan by `wanted` would find nothing in a memory that `stored` has scanned. It needs no model."""
    classification = memory.classification
    if classification.reasons or classification.released or memory.parts or stored.disabled - wanted.disabled:
        return False
    return not wanted.by_own_rules(*_fields(memory), title=memory.title, content=memory.content)


def _fields(memory: Memory) -> tuple[list[str | None], tuple[str, ...], tuple[str, ...], str | None]:
    return [memory.id, memory.conversation, *memory.remarks], memory.tags, memory.scopes, memory.source


def _is_a_marking(reason: Reason) -> bool:
    return reason.class_name == PRIVATE and reason.rule in markings.RULES


def afresh(memory: Memory) -> Memory:
    """The memory without what earlier scans left on it, so that only the next one counts."""
    classification = replace(memory.classification, retained=())
    return replace(memory, content=memory.whole_content, parts=(), classification=classification)


def marks_in(guidance: str | None, policy: Policy) -> set[Reason]:
    """The reasons why guidance is itself sensitive. A command such as "NEVER mention bars" is not one."""
    return {each for each in policy.detect([guidance]) if each.rule not in markings.COMMANDS} if guidance else set()
