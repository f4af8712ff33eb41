"""Finds a sentence that says that the note, or what it tells, is confidential.

Words such as "confidential" and "under NDA" are rare in other notes. So they count unless the sentence denies them,
asks about them, or states a rule for a kind of thing.
"""

import re

from agent_memory.warrant.markings.vocabulary import (
    AMBIGUOUS_SECRECY,
    DOCUMENT,
    SECRECY,
    SECRECY_CUES,
    THIS_NOTE,
    is_general,
    is_technical,
    sentences,
)
from agent_memory.warrant.phrases import TEXT_END, WORD_START, has, one_of, pattern, raw, words_of

_NEAR = 120

_IS = one_of("""
    's, 're, is, are, was, were, remains?, stays?, (must | should | is to | has to | needs to) (be | stay | remain)
""")
_IS += "[all | still] [kept | considered | marked | treated as]"
_NOT_YET_KNOWN = one_of("""
    (not | isn't | aren't | hasn't | haven't) [yet] [been] [made] (public [knowledge] | announced [publicly]) yet,
    (not | isn't | aren't) (yet public | public knowledge | common knowledge),
    still (unannounced | a secret | under wraps), under wraps, in the strictest confidence
""")
_PUNCTUATION = raw(r"""[^\w\s'"`/-] | (?<=\s)-\s""")
_POSSESSIVE = raw(r"\w{1,30}+'s")
_AND_NO_MORE = one_of(f"""
    {_PUNCTUATION}, {TEXT_END}, and, until, till, for, so, but, with, by, from, to, that, at, as, please, pls, btw,
    obviously, of course, right now, here, on, about, though, today, yesterday, last, this, we, i, she, he, they
""")
_PREDICATE = f"{WORD_START} ({SECRECY} | {_NOT_YET_KNOWN} | confidentially | need to know basis) (?= {_AND_NO_MORE})"
_ITSELF = f"({THIS_NOTE} [whole | entire] [{DOCUMENT}] | all [of] this)"
_CONTAINS = one_of("contains?, includes?, holds?, has")
_OPENS = raw(r"^|(?<=:\s)")
_OF_THIS_NOTE = f"""{WORD_START} (
      {_ITSELF} {_IS} [a] [{AMBIGUOUS_SECRECY} and] ({SECRECY} | {AMBIGUOUS_SECRECY})
          (?! to (admins | users | members)) (?= {_AND_NO_MORE} | [*] {DOCUMENT})
    | (it's | it is | that's) [still] a secret (?= {_PUNCTUATION} | {TEXT_END} | until | for now)
    | {_OPENS} contains (confidential | privileged) ... {DOCUMENT}
    | still (secret | private | not public) (?= {_PUNCTUATION} | {TEXT_END})
    | (treat | consider | regard) {_ITSELF} [as] {AMBIGUOUS_SECRECY} (?= {_AND_NO_MORE})
    | ({THIS_NOTE} {DOCUMENT} | the following) [may] {_CONTAINS} ...
        (confidential | privileged | non-public | embargoed) )"""
_OPENING = f"""
    [an?] ((confidential | nda'd | embargoed) [*] {DOCUMENT} | private (notes? | thoughts | memo))
        (from | on | about | of | re | regarding | for | with | {TEXT_END})"""
_A_RULE_FOLLOWS = one_of("must, should, go, goes, belongs?, are, is, needs?, never")

_DENIED = f"""
    (not | isn't | aren't | wasn't | never | no longer | no | or | nothing | none ... | nothing ...)
        [is | are | be | really | considered | marked] {TEXT_END}"""
_PARTICULAR = (
    f"({THIS_NOTE} | the | our | my | his | her | their | it | that | we | i | he | she | they | {_POSSESSIVE})"
)
_KIND_OF_THING = f"""[always | please] (
      (treat | keep | consider | regard | mark | label | classify | flag) (?! {_PARTICULAR}) *
    | (?! {_PARTICULAR}) * ... (are | (must | should) (be | stay | remain))
    | (an? | each) | ... can be )"""
_NO_ASSERTION = one_of("""
    reports?, handled?, means, word, term, called, levels?, reads, until, unless, once, anything, something
""")
_CLAUSE_BREAK = re.compile(r"[,:;(\[—–]\s?|\s-\s|\s(?:and|but|because|since)\s")
_QUOTE = re.compile(r"""["`“]""")

_CUES = SECRECY_CUES | words_of("confidentially public announced unannounced knowledge wraps")


def says_it_is_confidential(text: str) -> bool:
    return any(_says_so(sentence) for _, sentence in sentences(text, _CUES) if not is_general(sentence))


def _says_so(sentence: str) -> bool:
    if not _QUOTE.search(sentence) and not pattern("(nothing | none)").match(sentence):
        if pattern(_OF_THIS_NOTE).search(sentence):
            return True
        if pattern(_OPENING).match(sentence) and not has(_A_RULE_FOLLOWS, sentence):
            return True
    for predicate in pattern(_PREDICATE).finditer(sentence):
        before = sentence[max(0, predicate.start() - _NEAR) : predicate.start()]
        if not _QUOTE.search(before[-1:]) and _is_one_matter(_CLAUSE_BREAK.split(before)[-1].strip(), predicate[0]):
            return True
    return False


def _is_one_matter(subject: str, predicate: str) -> bool:
    """Whether the words before "confidential" assert it of one matter, and not of code or of a kind of thing."""
    if not subject:
        return has(f"({_NOT_YET_KNOWN} | confidentially | under)", predicate)
    is_code = is_technical(subject) and not has("(nda | embargo | embargoed)", predicate)
    if has(_DENIED, subject) or is_code or pattern(_KIND_OF_THING).match(subject):
        return False
    if has("(between | use only | not for)", predicate):
        return has(f"({THIS_NOTE} [{DOCUMENT}] | it | that) {_IS} {TEXT_END}", subject)
    return not has(_NO_ASSERTION, subject)
