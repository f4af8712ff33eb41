"""The words that the kinds of marking share, and what tells a marking from a general rule."""

import re
from collections.abc import Iterator

from agent_memory.warrant.phrases import TEXT_END, has, one_of, pattern, words, words_of

TAGS = frozenset({"private", "confidential", "never-surface", "do-not-share"})

SMALL_WORDS = words_of("""
    a about above absolutely again all also always an and any anything are around as at back be been before being below
    between beyond but by can circumstances could directly do does else even ever every everything following follows for
    from further get go goes going has have here i i'd i'm if in inside into is isn't it it's its just kindly let let's
    may me more must my nb need needs no not note now of off on only or other our out outside over please pls rest said
    shall should so strictly than that that's the their then these this those to under up us want way we we're what
    what's whatsoever who whole will with within would written yet you you're your
""")

DOCUMENT = one_of("""
    notes?, memos?, memory, documents?, docs?, pages?, files?, entry, info, information, details?, contents?,
    materials?, sections?, parts?, bit, one, stuff, news, matters?, topic, subject, lists?, drafts?, reports?, plans?,
    summary, text, minutes, figures, numbers, names, conversation, discussion, thread, e-?mail, message, deck, decision,
    facts?, terms, record, items?, paragraph, communication, update, briefing, write-?up, analysis, assessment,
    feedback, intel
""")
THIS_NOTE = one_of(f"""
    this, these, [all [of]] the (following | above | below), what follows,
    (everything | anything | nothing | all | the rest | what's | what is | the {DOCUMENT}) [written | said]
        (here | below [this line | this point] | above | that follows | in here | (in | on | of | from) this {DOCUMENT})
""")
"""The words by which a note speaks of itself."""

_DEGREE = one_of("""
    strictly, highly, very, extremely, super, totally, completely, commercially, commercial, still, company, client,
    business, hr, board, legally, pretty, quite, really
""")
_AGREEMENT = """
    [an? | the | our | their] [strict | mutual | signed | press | *]
        (nda | embargo | (non-disclosure | confidentiality) agreement)"""
_WIDER = "(public | external | wider | further | general | onward | outside)"
SECRECY = f"[{_DEGREE}] " + one_of(f"""
    confidential, top secret, top-secret, off the record, off-the-record, in [strict | strictest] confidence,
    hush [-] hush, (under | covered by | subject to | bound by | protected by) {_AGREEMENT}, embargoed, nda'd,
    confidentiality notice, material non-public information, mnpi, fouo,
    (restricted | limited) (distribution | circulation),
    nda [-] (only | protected | covered | applies | material | in place),
    (attorney | lawyer | solicitor) [- | / | –] client (privilege | privileged) [communication], legally privileged,
    (need to know | need-to-know) (only | basis), strictly (need to know | need-to-know),
    [for] [*] [*] (eyes | ears) only, [for] (internal | official | hr | management | board | staff) use only,
    [just] between (us | ourselves | you and me | you and i | the two of us) [only], [under] chatham house rules?,
    not for [{_WIDER}] (distribution | publication | circulation | sharing | disclosure | attribution),
    not for [the] [wider | whole] (team | staff | clients | customers | press | all-hands) [yet],
    not for {_WIDER} (release | consumption), do - not - (share | forward | distribute | disclose),
    tlp [: | -] (red | amber [+strict])
""")
"""Words that mean "not to be disclosed", and nothing else."""
AMBIGUOUS_SECRECY = f"[{_DEGREE}] " + one_of("""
    private, secret, sensitive, restricted, classified, privileged, nda, embargo, internal [-] only, proprietary,
    not public, non-public, need to know, need-to-know, privat, privé, privado, privato,
    (hr | board | exec | execs | leadership | management | founders | partners) [-] only
""")
"""Such words that are also terms of programming or of access control."""
SECRECY_CUES = words_of("""
    confidential confidentiality confidence secret record hush nda nda'd embargo embargoed disclosure privilege
    privileged mnpi fouo team staff clients customers press hands know eyes ears only between chatham distribution
    publication circulation sharing attribution release consumption forward distribute disclose tlp private sensitive
    restricted classified proprietary public privat privé privado privato
""")
"""Each of those phrases has one of these words."""

_SENTENCE = re.compile(r"(?:[^\n.!?]|\.(?=\w)|\n(?=[a-z])(?![\w-]{1,40}:))++")
_DECORATION = re.compile(r"""^(?:[^\w"'`“]|\d)+""")
_CONDITION = one_of("""
    if, when, whenever, where, whether, before, check, ask, how, any, anything, every, everything, all, whatever, some,
    always, assume, (for | on | in) (projects | clients | customers | work | documents | anything)
""")
_TECHNICAL = words_of("""
    variables? methods? functions? class classes fields? property properties attributes? constructors? modules?
    packages? crates? helpers? structs? enums? interfaces? types? objects? instances? components? layers? underscores?
    prefix prefixed camelcase snake_case code logic state tests? fixtures? imports? exports? implementations? internals
    configs? configuration settings options? flags? schemas? caches? threads subnets? networks? vpcs? ips? ports?
    endpoints? routes? apis? urls? buckets? clusters? namespaces? repos? repository repositories registry npm pypi
    branch branches commits? builds? images? containers? dependencies errors? exceptions? warnings? traces? logs?
    outputs? prompts? instructions tools? ids? paths? claude ai ui keys? tokens? passwords? secrets credentials?
    cookies? sessions? env vault pii values? migrations? css sql styles? styling queries validation scripts? assets
    constants docs documentation changelog oauth vulnerability vulnerabilities ci releases? tags? versions? pr prs mutex
    locks? connections? handles? buffers? visibility utc pods? kubernetes issues features? beta data servers? services?
    requests? workers? processes
""")


def is_technical(text: str) -> bool:
    """Whether the text names what engineers call private, or tell an agent to keep back, without marking a note."""
    return not _TECHNICAL.isdisjoint(words(text))


def sentences(text: str, cues: frozenset[str]) -> Iterator[tuple[int, str]]:
    """Each sentence that has one of the cues and is no question, with where it starts."""
    for found in _SENTENCE.finditer(text):
        if not cues.isdisjoint(words(found[0])) and not (
            text.startswith("?", found.end()) and _is_a_question(found[0])
        ):
            sentence = _DECORATION.sub("", found[0])
            yield found.end() - len(sentence), sentence.replace("\n", " ").rstrip()


def _is_a_question(sentence: str) -> bool:
    """Whether a sentence with a question mark asks something, and is not a polite order."""
    return not has(f"((can | could | would) you [please] keep | (ok | okay | yeah | alright) {TEXT_END})", sentence)


def is_general(sentence: str) -> bool:
    """Whether a sentence is about a kind of case, as in "If a file is confidential, do not forward it"."""
    is_conditional = bool(pattern(_CONDITION).match(sentence)) or has("(by default | in general | as a rule)", sentence)
    particular = f"({THIS_NOTE} | asked | asks | (anything | everything) about | today's | yesterday's)"
    return is_conditional and not has(particular, sentence)
