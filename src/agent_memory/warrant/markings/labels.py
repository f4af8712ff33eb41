"""Finds a label such as "Confidential", where it stands as a label and is not just a word of a sentence."""

import re
from collections.abc import Iterator

from agent_memory.warrant.markings.vocabulary import DOCUMENT, SMALL_WORDS, THIS_NOTE, is_technical
from agent_memory.warrant.phrases import WORD_START, one_of, pattern, raw, words, words_of

_NEAR = 160

_DEGREE = one_of("""
    strictly, highly, very, extremely, super, totally, completely, commercially, commercial, still, company, client,
    business, hr, board, legally, streng, strictement, hautement, estrictamente, altamente, estritamente, strettamente,
    strikt, строго, совершенно, ściśle
""")
_AGREEMENT = "[an? | the | our] [strict | mutual] (nda | embargo | non-disclosure [agreement])"
_WIDER = "(public | external | wider | further | general | onward | outside)"
_ENGLISH = one_of(f"""
    confidential, top secret, top-secret, off the record, off-the-record, in [strict | strictest] confidence, hush-hush,
    (under | covered by | subject to | bound by | protected by) {_AGREEMENT}, embargoed,
    nda'd, nda [-] (only | protected | covered | applies | material),
    (attorney | lawyer | solicitor) [- | / | –] client (privilege | privileged) [communication],
    (need to know | need-to-know) (only | basis), [for] [*] [*] (eyes | ears) only, [for] (internal | official | hr | management | board | staff) use only,
    [just] between (us | ourselves | you and me | you and i | the two of us) [only], chatham house rules?,
    not for [{_WIDER}] (distribution | publication | circulation | sharing | disclosure | attribution),
    not for {_WIDER} (release | consumption), tlp [: | -] (red | amber [+strict])
""")
_OTHER_LANGUAGES = one_of("""
    vertraulich, geheim, nur für den (internen gebrauch | dienstgebrauch), [bitte] nicht (weitergeben | weitersagen),
    confidentiel, confidentielle, ne pas (diffuser | partager | divulguer), confidencial, no (compartir | divulgar | difundir),
    sigiloso, não (compartilhar | compartilhe | partilhar | divulgar), riservato, confidenziale, non divulgare,
    vertrouwelijk, niet delen, konfidentiellt?, fortroligt?, poufne, gizli, конфиденциально, секретно,
    не для распространения, для служебного пользования, سري, गोपनीय,
    机密, 機密, 机密文件, 绝密, 絕密, 保密, 严格保密, 请勿外传, 請勿外傳, 请勿外泄, 仅限内部, 仅供内部使用, 内部资料,
    社外秘, 部外秘, 極秘, 機密情報, 他言無用, 대외비, 기밀, 극비, [외부] (공유 | 유출) 금지
""")
_PLAIN = f"[{_DEGREE}] ({_ENGLISH} | {_OTHER_LANGUAGES})"
"""Labels that mean nothing else."""
_AMBIGUOUS = f"[{_DEGREE}] " + one_of("""
    private, secret, sensitive, restricted, classified, privileged, nda, embargo, internal [-] only, proprietary, not public, non-public, need to know,
    need-to-know, privat, privé, privado, privato
""")
"""Labels that are also terms of programming or of access control."""

# A label stands between two breaks: a line's edge, a bracket, a table's bar, a dash or the end of a sentence.
_LINE_START = raw(r"""^ (?: [^\w\n"'`“]{0,12} | \d{1,3}[.)]\s )""")
_BREAK_BEFORE = raw(r"(?: [\[(【|—] | [.!?。] | \s[-–/] ) \s?")
_BREAK_AFTER = raw(r"(?= [^\w\n]{0,8}$ | [\])】|:!—。] | [.,;]\s | (?<=\s)[-–/(] )")
_FIELD_NAME = one_of("""
    classification, sensitivity, confidentiality, status, marking, label, handling, distribution, note, nb, fyi,
    reminder, warning, important, subject, re, title, name, description
""")
_QUOTE = raw("[\"']?")
_FIELD = f"{WORD_START} ({_FIELD_NAME} : | marked [as]) {_QUOTE}"
_AND = "[& | / | , | + | and | und | et | y]"
_COMPANION = f"({_AMBIGUOUS} | personal | internal | draft)"

_PLAIN_LABEL = f"""
    ({_LINE_START} | {_BREAK_BEFORE} | {_FIELD}) [{_COMPANION} {_AND}] {_PLAIN} [{_AND} {_COMPANION}] [{DOCUMENT}]
    [(until | till | through | with | for now) ...] {_BREAK_AFTER}"""
_AMBIGUOUS_LABEL = f"""
    (opening= {_LINE_START} | {_FIELD}) (label= {_AMBIGUOUS}) [(noun= notes? | memo | info | information)] {_BREAK_AFTER}"""
_IN_BRACKETS = raw(r"(?<!\w) \[ (?: private | sensitive | restricted | nda | internal\sonly ) \] (?!\()")
_HASHTAG = raw(r"(?<!\S) \# (?: private | confidential | nda | do-not-share ) (?! [\w(-] | \.\w )")
_IN_CAPITALS = re.compile(
    r"""  (?<![\w/.`"'-]) (?: PRIVATE | CONFIDENTIAL ) (?! [\w`"'] | [-/.]\w | [ ][A-Za-z=] )  # describing no next word
        | ^ [^\w\n]{0,8} (?: PRIVATE | CONFIDENTIAL ) \b (?! [ -]KEY | [ ]= )                  # opening a line
    """,
    re.VERBOSE | re.MULTILINE,
)

_IS = "('s | 're | is | are | was | remains? | stays? | (must | should | is to) (be | stay | remain)) [all] [kept | considered]"
_CLAUSE_END = raw(r"""(?= [^\w\s'"`/.-] | \.(?!\w) | -\s | $ )""")
_AND_NO_MORE = f"({_CLAUSE_END} | and | until | for now | so)"
_TOLD = one_of("told, shared, said, mentioned, given, disclosed, heard, learned, learnt")
_SAID_OF_THIS_NOTE = f"""{WORD_START} (
      {THIS_NOTE} [whole | entire] [{DOCUMENT}] {_IS} [a] ({_PLAIN} | {_AMBIGUOUS}) ({_AND_NO_MORE} | {DOCUMENT} | to | for)
    | (treat | consider | regard) [{THIS_NOTE} [{DOCUMENT}] | it] [as] [{_DEGREE}] confidential {_AND_NO_MORE}
    | (treat | consider | regard) {THIS_NOTE} [{DOCUMENT}] [as] {_AMBIGUOUS} {_AND_NO_MORE}
    | {_TOLD} ... (in [strict | strictest] confidence | off the record | confidentially | under {_AGREEMENT})
    | (we're | we are | i'm | i am) [still] (under | bound by) {_AGREEMENT} )"""
_SAID_OF_SOMETHING = f"{WORD_START} (subject= it | (the | our) * ...) {_IS} [{_DEGREE}] {_ENGLISH} {_AND_NO_MORE}"

_COMMON_WORDS = SMALL_WORDS | words_of(_DEGREE, "use two top rules? release client public general strict")
_CUES = words_of(_PLAIN, _AMBIGUOUS, "confidentially share") - _COMMON_WORDS | {"us", "me"}
_SETTING = re.compile(r":\s?(?:(?:true|false|yes|no)\W*$|[\[{|$<`])", re.IGNORECASE)
_ANOTHER_LEVEL = re.compile(r"^[^\w\n]{0,12}(?:public|protected|internal)\s?[:|(–—-]", re.IGNORECASE | re.MULTILINE)


def is_labelled(text: str) -> bool:
    """Whether the text labels itself as confidential, or says that it is."""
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
        or any(_IN_CAPITALS.finditer(text, start, end))
        or any(found(f"{_IN_BRACKETS} | {_HASHTAG} | {_SAID_OF_THIS_NOTE}"))
        or any(not is_technical(said["subject"]) for said in found(_SAID_OF_SOMETHING))
    )


def _is_a_marking(found: re.Match[str]) -> bool:
    """Whether an ambiguous label marks the text, and is not a key, a list's item or a term being explained."""
    opening, label, rest = found["opening"].strip(), found["label"], _rest_of_line(found)
    if _is_being_defined(found) or "|" in opening or rest.startswith(","):
        return False
    if found["noun"]:
        return True
    if any(map(str.isalnum, rest)):
        return not is_technical(rest)
    is_set_apart = opening.startswith("#") or opening.endswith(":")
    return is_set_apart or label.isupper() or " " in label.strip() or (label[0].isupper() and rest.startswith(":"))


def _is_being_defined(label: re.Match[str]) -> bool:
    """Whether a label is the name of a setting, or one in a list of levels such as public, internal and confidential."""
    around = label.string[max(0, label.start() - 2 * _NEAR) : label.end() + 2 * _NEAR]
    return bool(_SETTING.match(_rest_of_line(label))) or len(_ANOTHER_LEVEL.findall(around)) > 1


def _rest_of_line(label: re.Match[str]) -> str:
    end = label.start() + len(label[0].rstrip())
    return label.string[end : end + _NEAR].partition("\n")[0]
