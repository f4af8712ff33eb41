"""Finds a label such as "Confidential", where it stands as a label and is not just a word of a sentence."""

import re
from collections.abc import Iterator

from agent_memory.warrant.markings.vocabulary import AMBIGUOUS_SECRECY, DOCUMENT, SECRECY, SECRECY_CUES, is_technical
from agent_memory.warrant.phrases import WORD_START, one_of, pattern, raw, words

_NEAR = 160

# A label stands between two breaks: a line's edge, a bracket, a table's bar, a dash or the end of a sentence.
_LINE_START = raw(r"""^ (?: [^\w\n"'`“]{0,12} | \d{1,3}[.)]\s )""")
_BREAK_BEFORE = raw(r"(?: [\[(【|—] | [.!?。] | \s[-–/] | \s-- | <!-- | %% | // | \] | [^\w\x00-\u2025] ) \s?")
_SENTENCE_START = raw(r"(?<=\w) [.!] \s (?= [^\n.!:]{1,30} [.!:] | \w+ \s \w+ $ )")
_BREAK_AFTER = raw(r"(?= [^\w\n]{0,12}$ | [^\w\x00-\u2025] | [\])】|:!—。] | [.,;]\s | (?<=\s)[-–/(] )")
_FIELD_NAME = one_of("""
    classification, sensitivity, confidentiality, status, marking, label, handling, distribution, note, nb, fyi,
    reminder, warning, important, subject, re, title, name, description
""")
_QUOTE = raw("[\"']?")
_FIELD = f"{WORD_START} {_FIELD_NAME} : {_QUOTE}"
_AND = "[& | / | , | + | and | und | et | y]"
_COMPANION = f"({AMBIGUOUS_SECRECY} | personal | internal | draft)"

_PLAIN_LABEL = f"""
    ({_LINE_START} | {_BREAK_BEFORE} | {_FIELD}) [{_COMPANION} {_AND}] {SECRECY} [{_AND} {_COMPANION}] [{DOCUMENT}]
    [(until | till | through | with | to | per | for now) ... [*]] {_BREAK_AFTER}"""
_AMBIGUOUS_LABEL = f"""
    (opening= {_LINE_START} | {_FIELD} | {_SENTENCE_START})
        (label= [personal (and | &)] {AMBIGUOUS_SECRECY} [and (personal | sensitive)])
    [(noun= notes? | memo | (info | information | matter | topic | stuff) (?= , | - | — | –) | , (please | pls))]
        {_BREAK_AFTER}"""
_IN_BRACKETS = raw(r"""
      (?<!\w) \[ !? (?: private | sensitive | restricted | nda | internal\sonly ) \] (?!\()
    | (?<!\w) \( (?: nda | sensitive | internal\sonly ) \) \.? $
    | ^ [^\n(`]{1,80} \s \( (?: restricted | private | secret ) \) $
""")
_HASHTAG = raw(
    r"(?<!\S) \# (?: private | confidential | nda | sensitive | do-?not-?share | off-?the-?record ) (?! [\w(-] | \.\w )"
)
_IN_CAPITALS = re.compile(
    r"""  (?<![\w/.`"'-]) (?: PRIVATE | CONFIDENTIAL ) (?! [\w`"'] | [-/.]\w | [ ][A-Za-z=] )  # describing no next word
        | ^ [^\w\n]{0,8} (?: PRIVATE | CONFIDENTIAL ) \b (?! [ -]KEY | [ ]= )                  # opening a line
    """,
    re.VERBOSE | re.MULTILINE,
)

_CUES = SECRECY_CUES | {"share", "donotshare", "offtherecord"}
_SETTING = re.compile(r":\s?(?:(?:true|false|yes|no)\W*$|[\[{|$<`])", re.IGNORECASE)
_IS_QUOTED = re.compile(r"\b(?:reads|says|word|or) $")
_LIST_OF_CODE = re.compile(r"\W{0,8}`")
_ANOTHER_LEVEL = re.compile(r"^[^\w\n]{0,12}(?:public|protected|internal)\s?[:|(–—-]", re.IGNORECASE | re.MULTILINE)


def is_labelled(text: str) -> bool:
    """Whether the text labels itself as confidential."""
    start, is_code = 0, False
    for line in text.split("\n"):
        end = start + len(line)
        if line.startswith("```"):
            is_code = not is_code and line != "```"
        elif not _CUES.isdisjoint(words(line)) and _has_a_label(text, start, end, is_code):
            return True
        start = end + 1
    return False


def _has_a_label(text: str, start: int, end: int, is_code: bool) -> bool:
    def found(phrase: str) -> Iterator[re.Match[str]]:
        return pattern(phrase).finditer(text, start, end)

    if not all(map(_is_being_defined, found(_PLAIN_LABEL))):
        return True
    return not is_code and (
        any(map(_is_a_marking, found(_AMBIGUOUS_LABEL)))
        or any(
            not _IS_QUOTED.search(text, max(start, word.start() - 12), word.start())
            for word in _IN_CAPITALS.finditer(text, start, end)
        )
        or any(not is_technical(label[0]) for label in found(f"{_IN_BRACKETS} | {_HASHTAG}"))
    )


def _is_a_marking(found: re.Match[str]) -> bool:
    """Whether an ambiguous label marks the text, and is not a key, a list's item or a term being explained."""
    opening, label, rest = found["opening"].strip(), found["label"], _rest_of_line(found)
    if _is_being_defined(found) or "|" in opening:
        return False
    if found["noun"] or rest.startswith(","):
        return bool(found["noun"])
    if any(map(str.isalnum, rest)):
        return not is_technical(rest)
    if _LIST_OF_CODE.match(found.string, found.end()):
        return False
    is_set_apart = opening.startswith("#") or opening.endswith((":", "."))
    return (
        is_set_apart
        or label.isupper()
        or rest.startswith("!")
        or " " in label.strip()
        or (label[0].isupper() and rest.startswith(":"))
    )


def _is_being_defined(label: re.Match[str]) -> bool:
    """Whether a label names a setting, or is one in a list of levels such as public, internal and secret."""
    around = label.string[max(0, label.start() - 2 * _NEAR) : label.end() + 2 * _NEAR]
    return bool(_SETTING.match(_rest_of_line(label))) or len(_ANOTHER_LEVEL.findall(around)) > 1


def _rest_of_line(label: re.Match[str]) -> str:
    end = label.start() + len(label[0].rstrip())
    return label.string[end : end + _NEAR].partition("\n")[0]
