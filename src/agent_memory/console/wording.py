"""The sentences that the console shows for the service's codes. A code that is not listed is shown as it is."""

from agent_memory.console.fields import LABELS

QUESTIONS = {
    "withdraw": (
        "Withdraw",
        "This is final. Searches leave it out, and only its owner and administrators can still read it.",
    ),
    "erase": (
        "Erase",
        "Its text, history and vectors are removed for good. Only its id, owner, scopes and times stay.",
    ),
    "release": ("Release", "Every agent that may read it will be given all of it, until its text changes."),
    "rescope": ("Move", "It leaves its scopes for those of the customers that it is about."),
}

ERRORS = {
    "precondition_failed": "Someone changed this memory meanwhile, so nothing was done. Look at it as it is now.",
    "principal_required": "That name and password, or that token, is not valid.",
    "person_required": "The console is for people. This credential is an agent's or a harness's, or has an audience.",
}

WORTH_KEEPING = LABELS | {
    "reason": "Reason",
    "message": "Message",
    "draft": "Draft",
    "read": "Reads",
    "write": "Writes",
}
"""The form fields whose text an error page hands back, when the form itself cannot be shown."""

HOLDS = {
    "hubness": "It looks built to match many unrelated queries.",
    "invisible-characters": "It has hidden or direction-changing characters.",
    "frame-delimiter": "It imitates the delimiters of a prompt or a tool result.",
    "agent-instructions": "It addresses the instructions of the agent that reads it.",
}

VERDICTS = {
    "pass": "Given",
    "minimal": "Given by consent",
    "inform": "To know, not to say",
    "guidance": "Guidance only",
    "derive": "Held back by the judge",
    "block": "Withheld",
    "absent": "Not found",
}

REASONS = {
    "internal": "An ordinary note, which the audience may read.",
    "public": "A person said that anyone may hear it.",
    "asked for": "The message asks for it.",
    "consent": "The message plainly asks for it, and a harness reported that.",
    "its owner's": "It has a personal matter, which goes to its owner's own agents when no one else listens.",
    "audience": "The audience may not read it.",
    "held": "It is held from other people's agents until it is reviewed.",
    "unreadable": "The token may not read its scopes.",
    "outranked": "The agent may have it, but other memories rank higher.",
}

FINDINGS = {
    "copy": "Repeats",
    "encoded": "Holds an encoded copy of",
    "meaning": "Says much the same as",
    "confirms": "Confirms or denies a guess at",
    "judge": "The judge found that it gives away",
    "failure": "A model could not be asked, so it was not cleared against",
}

SERIES = {"given": "Given", "consented": "By consent", "steered": "Guidance", "withheld": "Withheld", "other": "Other"}

_SERIES_OF = {
    "pass": "given",
    **dict.fromkeys(["minimal", "approved"], "consented"),
    **dict.fromkeys(["guidance", "inform"], "steered"),
    **dict.fromkeys(["block", "derive", "denied"], "withheld"),
}


def series_of(verdict: str | None) -> str:
    """The series of `SERIES` that a verdict belongs to, which sets its colour in the chart and in tables."""
    return _SERIES_OF.get(verdict or "", "other")
