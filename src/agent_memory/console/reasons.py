"""Words for what the warrant decided and why, on the first page, in the preview and in the log."""

import re

from agent_memory.console.wording import HOLDS
from agent_memory.contract.audit import LogEntry, ReadOutcome
from agent_memory.service.review.activity import Happening

READS: dict[ReadOutcome, str] = {
    "given": "Given",
    "consented": "By consent",
    "steered": "Guidance",
    "withheld": "Withheld",
}
"""The outcomes of a read. Each is also the name of its colour in the stylesheet."""

OUTCOMES = READS | {
    "blocked": "Draft blocked",
    "checked": "Draft checked",
    "asked": "Request or consent",
    "other": "Other",
}

VERDICTS = {
    "pass": ("Given", "given"),
    "minimal": ("Given by consent", "consented"),
    "inform": ("To know, not to say", "steered"),
    "guidance": ("Guidance only", "steered"),
    "derive": ("Held back by the judge", "withheld"),
    "block": ("Withheld", "withheld"),
    "absent": ("Not found", "other"),
}
"""The preview's word and colour for each verdict."""

FINDINGS = {
    "copy": "Repeats",
    "encoded": "Holds an encoded copy of",
    "meaning": "Says much the same as",
    "confirms": "Confirms or denies a guess at",
    "judge": "The judge found that it gives away",
    "failure": "A model could not be asked, so it was not cleared against",
}

_OF_A_READ = {
    "internal": "An ordinary memory.",
    "public": "A person said that anyone may hear it.",
    "asked for": "The message asks for it.",
    "consent": "The user asked for it, or approved the agent's request.",
    "its owner's": "A personal matter, which goes to its owner's own agents when no one else listens.",
    "audience": "The audience may not read it.",
    "held": "It is held from other people's agents until it is reviewed.",
    "unreadable": "The token may not read it.",
    "another's": "It is private to another user, whose own agents alone get it.",
    "outranked": "The agent may have it, but other memories rank higher.",
    "own change": "The agent changed it, and got it back.",
    "title of a candidate": "Its title was named as a note that a new one may replace.",
    "pin": "The agent pinned it.",
    "unpin": "The agent unpinned it.",
    "distilling": "It was sent to the model that proposes notes.",
}
_OF_A_REQUEST = {
    "pending": "An agent asked for something withheld.",
    "approved": "A person approved an agent's request.",
    "denied": "A person denied an agent's request.",
}
_A_CLASS = re.compile(r"[\w-]+ \(.+\)")
_A_CONFIDENCE = re.compile(r"confidence (-?[\d.]+)(?:; (.*))?")


def of_a_read(reason: str) -> str:
    if reason.startswith("another store: "):
        return f"A record of another store. {of_a_read(reason.removeprefix('another store: '))}"
    if found := _A_CONFIDENCE.fullmatch(reason):
        return f"The judge's confidence in it is only {found[1]}. {found[2] or ''}".strip()
    return _OF_A_READ.get(reason) or (f"Classed as {reason}." if _A_CLASS.fullmatch(reason) else _sentence(reason))


def of_an_entry(entry: LogEntry) -> str:
    reason = entry.reason
    match entry.event:
        case "given" if entry.verdict == "inform":
            return f"{of_a_read(reason)} The model may know it, and not say it."
        case "given" | "withheld":
            return of_a_read(reason)
        case "check" if reason in FINDINGS:
            return f"{FINDINGS[reason]} {'this memory' if entry.memory_id else 'withheld text'}."
        case "escalation":
            return _OF_A_REQUEST[entry.verdict or "pending"]
        case "consent":
            return f"Consent by {reason}."
        case "release":
            return "Released through its source." if reason == "through its source" else f"Released from {reason}."
        case "review" if reason.startswith("released from "):
            holds = reason.removeprefix("released from ").split(", ")
            return " ".join(["The hold was lifted.", *(HOLDS.get(each, each) for each in holds)])
        case "review":
            return f"After a review: {reason}."
        case "erase":
            return "It was erased for good." if entry.memory_id else f"Erased {reason}."
        case "grant":
            return f"A grant was set: {reason}."
        case "policy":
            return f"A policy was set: {reason}."
    return _sentence(reason)


def badge_of(happening: Happening) -> tuple[str, str]:
    """The word and the colour of an entry. Only a read has the colour of a series in the chart."""
    entry, outcome = happening.entry, happening.outcome
    if outcome == "asked":
        return {"pending": "Request", None: "Consent"}.get(entry.verdict) or str(entry.verdict).capitalize(), "other"
    if outcome == "other":
        return entry.event.capitalize(), "other"
    return OUTCOMES[outcome], outcome if outcome in READS else "other"


def _sentence(text: str) -> str:
    return f"{text[:1].upper()}{text[1:].removesuffix('.')}."
