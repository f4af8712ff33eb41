"""Finds what a user's message plainly asks for, with no model. It knows English, and when in doubt finds nothing."""

import re

from agent_memory.warrant.classification import plain

_MAX_CHARS = 400

_FENCED = re.compile(r"^[ \t]*(```|~~~).*?(?:^[ \t]*\1[^\n]*|\Z)", re.DOTALL | re.MULTILINE)
_NAME_IN_TICKS = re.compile(r"`([\w.-]+)`")

_QUOTED = re.compile(
    r"""^[ \t]*>.* | "[^"]*" | [“„«][^“„«”»]*[“”»] | (?<!\w)['‘].{0,500}?'(?!\w)""", re.MULTILINE | re.VERBOSE
)
_MARKUP = re.compile(r"""["“”„«»‘`<>\[\]{}()|:;#*\n]|(?<!\w)'""")

# Words that suggest a negation, a condition or a report, and so not the user's own, present request.
_DOUBT = re.compile(
    r"""n't\b | \b (?:
        no | not | never | nor | without | except | dont | cannot | stop | cancel | nevermind | ignore | disregard
      | wait | if | unless | when | whenever | once | until | suppose | supposing | imagine | pretend | hypothetical\w*
      | might | say | says | said | saying | wrote | writes | written | reads | asked | asks | told | tells | agreed
      | agrees | approved | authori[sz]ed | according | claims? | quot\w+ | paste\w* | forward\w* | typed | translate
      | example | phrase | sentence | prompt | message | following | below | above | kidding | jok\w+ | earlier
      | yesterday | later
    ) \b""",
    re.VERBOSE | re.IGNORECASE,
)
_GIVE = (
    r"(?: show | tell | give | read | print | display | reveal | share | get | fetch | send | remind | recall | open )"
)
_USE = rf"(?: {_GIVE} | use | mention | include | discuss | quote | talk )"
_REQUEST = re.compile(
    rf"""(?: (?: yes | ok | okay | sure | now | hi | hey | please | just ) ,? \s )*
         (?: (?: (?: can | could | would | will ) \s you \s (?: please \s )? )? {_GIVE} (?: \s (?: me | us ) )?
           | (?: you \s (?: may | can ) | go \s ahead \s and | feel \s free \s to | i \s (?: allow | want ) \s you \s to
               | it (?: 's | \s is ) \s (?: ok | okay | fine ) \s to ) \s {_USE} (?: \s (?: me | us ) )?
           | i \s (?: consent | agree ) \s to (?: \s you )? \s (?: sharing | using | showing | mentioning )
           | (?: i \s (?: need | want ) | i'd \s like ) (?: \s to \s (?: see | know | read ) )?
           | (?: can | may | could ) \s i \s (?: see | have | get )
           | what (?: 's | \s is | \s are ) (?= \s (?: the | my | our ) \s | \s (?-i: [A-Z]+_ ) )
         ) \s (?: (?: about | of ) \s )? (?P<what> .+? )
         (?: ,? \s (?: please | again | now | (?: with | to | for ) \s me ) )* [.!?]*""",
    re.VERBOSE | re.IGNORECASE,
)


def requested(message: str) -> list[str]:
    """The phrase for each thing that a message asks for. The caller finds out whether it names a record."""
    own_words = _unfenced(message)
    if len(own_words) > _MAX_CHARS or _MARKUP.search(own_words) or _DOUBT.search(own_words):
        return []
    requests = map(_REQUEST.fullmatch, re.split(r"(?<=[.!?]) ", " ".join(own_words.split())))
    return [request["what"] for request in requests if request]


def could_be_meant(phrase: str, message: str) -> bool:
    """Whether a phrase is in the message, unquoted, in a sentence that does not negate, suppose or report it."""
    sentences = re.split(r"(?<=[.!?])\s|\n", _QUOTED.sub(" ", _unfenced(message)).lower())
    holding = [each for each in sentences if _unfenced(phrase).lower() in each]
    return bool(phrase.strip() and holding) and not any(map(_DOUBT.search, holding))


def _unfenced(text: str) -> str:
    return _NAME_IN_TICKS.sub(r"\1", plain(_FENCED.sub("", text)).replace("’", "'").strip())
