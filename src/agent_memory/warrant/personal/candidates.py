"""The first stage, which needs no model: whether a sentence touches a personal topic and speaks of a person.

The test is loose, since the classifier follows it. Its job is to spare the model nearly all ordinary sentences.
"""

import re

import regex

from agent_memory.warrant.personal.vocabulary import vocabulary, words_of

_MONEY = re.compile(
    r"""[$€£₹¥]\ ?\d[\d.]*[\d,k]        # $48, €1.200, £9k
      | \b\d{2,3}k\b                    # 95k
      | \d\ ?(?:€|(?:eur|usd|gbp|chf)\b)  # 88,000 EUR""",
    re.IGNORECASE | re.VERBOSE,
)

_CAPITALIZED = r"\p{Lu}\p{Ll}+"
_AUXILIARY = r"(?:is|was|has|had|got)(?:n't)?"
_MODAL = "will|won't|would|could|should|must|can|cannot|may|might|did|didn't|doesn't"
_PAST_VERB = (
    r"\w+ed|\w+ought|took|left|lost|broke|tore|quit|told|went|gave|came|said|fell|found|spent|put|made|hurt|paid|stole"
    r"|underwent|caught|felt|began|became|saw|sent|met|won|kept|cut|hit|drank|slept|sold|split"
)
_PRESENT_VERB = r"\w+s(?=\ (?!are\b|were\b|have\b)[\w$€£])"
_ADVERB = r"\w+ly|just|still|now|also"
_AFTER_SUBJECT = rf"(?:{_MODAL}|{_PAST_VERB}|{_PRESENT_VERB}|{_ADVERB}|and|who|from|in|on|{_CAPITALIZED})"
_NAME = regex.compile(
    rf"""(?<=\p{{Ll}}[,:]?\ )(?<name>{_CAPITALIZED})\b      # a complaint against Ben
       | \b(?<name>{_CAPITALIZED})\ {_AFTER_SUBJECT}\b      # Ben resigned
       | \b(?<name>{_CAPITALIZED})(?:'s|\ ?[:,(|–—]|\ -)    # Ben's salary; Ben: off sick
       | (?:^\W*|\b(?=\p{{Lu}}))(?<name>\p{{L}}+)(?:'s|\ {_AUXILIARY})\b  # ben is off sick; DeShawn has asthma
       | @(?<name>\w+)""",
    regex.VERBOSE,
)


def may_be_personal(sentence: str) -> bool:
    topics = topics_of(sentence)
    return bool(topics) and _speaks_of_a_person(sentence, topics)


def topics_of(sentence: str) -> list[str]:
    """The words of a sentence that may belong to a personal matter. Any sum of money counts as the word "dollars"."""
    topics = vocabulary("topics", "strong_topics").found_in(words_of(sentence))
    return [*topics, "dollars"] if _MONEY.search(sentence) else topics


def has_strong_topic(sentence: str) -> bool:
    return bool(vocabulary("strong_topics").found_in(words_of(sentence)))


def _speaks_of_a_person(sentence: str, topics: list[str]) -> bool:
    words = words_of(sentence)
    if words[0] in vocabulary("openers") or vocabulary("people").found_in(words):
        return True
    names = (match["name"].lower() for match in _NAME.finditer(sentence))
    # A name can be a topic word too, as "Sue" is, but one word cannot be both the person and the matter.
    different_topics = set(topics)
    return any(name not in vocabulary("not_names") and different_topics != {name} for name in names)
