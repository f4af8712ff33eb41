"""Tells whether a note is a sentence again, word for word, with its speaker's name in place of "I".

Only what is listed here may differ. A list of the words that change a meaning could never be complete.
"""

import regex

_OPENER = regex.compile(
    r"^(?:(?:no|yes|yeah|ok|okay|oh|well|by the way|fyi),|also,?|so,?|from now on,?|(?:remember|note) that) ", regex.I
)
_AFTERTHOUGHT = regex.compile(r", (?:by the way|so (?!long |far |that ))[^.]*\.?$")
_SUFFIX = regex.compile(r"(?:n't|'(?:s|m|re|ve|ll)|[,;:])(?= |$)")
_FILLERS = frozenset(["a", "an", "the", "really", "actually", "please"])
_SPELLED_OUT = {"n't": "not", "'m": "am", "'re": "are", "'ve": "have", "'ll": "will", "&": "and"}
_THIRD_PERSON = {
    **dict.fromkeys(["i", "we"], ("he", "she", "they")),
    **dict.fromkeys(["me", "us"], ("him", "her", "them")),
    **dict.fromkeys(["my", "our"], ("his", "her", "their")),
}
_IRREGULAR = {"am": "is", "are": "is", "were": "was", "have": "has"}


def restates(note: str, said: str, speaker: str) -> bool:
    """Both texts have single spaces. The note may leave out an opener such as "Well,", and a closing ", so ..."."""
    claimed, name = _words(note), _words(speaker)
    forms = {form for text in (said, _OPENER.sub("", said)) for form in (text, _AFTERTHOUGHT.sub("", text))}
    return any(_is_same(claimed, _words(form), name) for form in forms)


def _is_same(claimed: list[str], spoken: list[str], name: list[str]) -> bool:
    rest, is_named, expects_verb = claimed, False, False
    for word in spoken:
        forms = [[word], *([each] for each in _singular(word) if expects_verb)]
        if word in _THIRD_PERSON and name:
            forms.append([*name, "'s"] if word in ("my", "our") else name)
            forms += ([each] for each in _THIRD_PERSON[word] if is_named)
            # "Ana rows and swims" need not say who again.
            forms += [[]] * (word in ("i", "we") and is_named and claimed[len(claimed) - len(rest) - 1] == "and")
        found = next((form for form in forms if rest[: len(form)] == form), None)
        if found is None:
            return False
        rest, is_named = rest[len(found) :], is_named or (word in _THIRD_PERSON and found != [word])
        expects_verb = word in ("i", "we") or (expects_verb and word in ("always", "never", "usually", "also"))
    return not rest


def _singular(verb: str) -> list[str]:
    return [_IRREGULAR.get(verb, f"{verb}s"), f"{verb}es", f"{verb.removesuffix('y')}ies"]


def _words(text: str) -> list[str]:
    """Words and commas. Case counts but for a first capital, so that `-r` is not `-R`, and "US" is not "us"."""
    pieces = _SUFFIX.sub(r" \g<0>", text.replace("’", "'").replace("`", "").rstrip(".!。")).split()
    words = (
        each.lower() if each == "I" or (each.isalpha() and each.istitle() and (at == 0 or len(each) > 1)) else each
        for at, each in enumerate(pieces)
    )
    return [_SPELLED_OUT.get(each, each) for each in words if each not in _FILLERS]
