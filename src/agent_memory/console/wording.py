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
