"""Long notes of the kind that people keep, in which a test can bury a passage."""

import random

_SUBJECTS = ["The build", "Each release", "The test suite", "A pull request", "The staging cluster", "The changelog"]
_VERBS = ["goes through", "waits for", "is checked by", "depends on", "is tagged after", "is kept apart from"]
_OBJECTS = [
    "the linter",
    "a second review",
    "the nightly job",
    "the image cache",
    "the version file",
    "the main branch",
]

FRIDGE = "The office fridge is defrosted by the caretaker on the first Monday of each month."
DEFROSTED = "fridge is defrosted"
BOILER = "The boiler in the cellar is serviced by a plumber every autumn."


def handbook(chars, seed=0):
    """About that many characters on a team's habits, with no word of a fridge or a boiler."""
    chance, lines = random.Random(seed), []
    while sum(map(len, lines)) < chars:
        lines.append(f"- {chance.choice(_SUBJECTS)} {chance.choice(_VERBS)} {chance.choice(_OBJECTS)}.\n")
    return "".join(lines).strip()


def burying(*passages, apart=3000):
    """A handbook with each passage after so many more characters, and as many after the last."""
    parts = (part for seed, each in enumerate(passages, 1) for part in (each, handbook(apart, seed)))
    return "\n\n".join([handbook(apart), *parts])
