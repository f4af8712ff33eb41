"""Finds a clause that forbids disclosing the note, or that limits who may know.

Such a clause has no subject matter of its own. It speaks of the note, of telling and of who is told, so a clause with
any other word before its audience, such as "never share state", is about something else.
"""

import re
from collections.abc import Iterator
from itertools import takewhile

from agent_memory.warrant.markings.vocabulary import (
    DOCUMENT,
    SMALL_WORDS,
    THIS_NOTE,
    is_general,
    is_technical,
    sentences,
)
from agent_memory.warrant.phrases import TEXT_END, WORD_START, has, one_of, pattern, raw, up_to, words, words_of

_LONGEST_CLAUSE, _HARD_RULE_REACH, _ANTECEDENT_REACH = 200, 200, 100

_NAME = raw(r"(?<=\s) (?-i:[A-Z][a-z]{1,30}) (?!\w) \s?+")
_PEOPLE = one_of("""
    anyone, anybody, everyone, nobody, no one, no-one, soul, others, people, outsiders, teams?, staff, employees,
    colleagues, co-?workers, contractors?, clients?, customers?, vendors?, resellers?, suppliers?, stakeholders?,
    auditors?, candidates?, reports, peers, friends, addressees?, partners?, investors?, competitors?, press, media,
    journalists, board, management, leadership, execs, executives, directors, hr, legal, finance, sales, managers?,
    founders, family, wife, husband, kids, parents, boss, execs?, engineering, rest, him, her, them, us,
    third (party | parties), company, office, room, group, circle, users?, humans?, recipients?, owner
""")
_CHANNEL = one_of("""
    slack, channels?, chats?, e-?mails?, meetings?, stand-?ups?, reply, replies, responses?, answers?, writing,
    conversations?, summary, summaries, all-hands, social media, public, shared, external, customer-facing,
    newsletters?, recaps?, commit messages?, (pr | pull request) descriptions?, tickets?, wiki, jira, notion, calls?,
    status (updates? | reports?), retros?
""")
_ANYWHERE = one_of("externally, publicly, elsewhere, anywhere, onwards?, widely, aloud, out loud")
_AUDIENCE = f"({_PEOPLE} | {_CHANNEL} | {_ANYWHERE} | (to | with | from | tell | let | between | only) {_NAME})"

_DISCLOSE = one_of(f"""
    share, shared, sharing, disclose, disclosed, disclosing, disclosure, reveal, revealed, revealing, divulge, divulged,
    publish, published, publication, publicize, publicise, surface, surfaced, leak, leaked, forward, forwarded,
    forwarding, circulate, circulated, circulation, distribute, distributed, distribution, redistribute, disseminate,
    disseminated, dissemination, mention, mentioned, mentioning, discuss, discussed, discussing, discussion, quote,
    quoted, quoting, (talk | talked | speak | spoken) (about | of), (bring | brought) ... up,
    (pass | passed) ... (on | along), spread, announce, announced, volunteer, broadcast,
    (get | gets | getting | slip) (out | back | around), [breathe] a word, finds? out, (make | made) ... public,
    (say | tell) (nothing | anything), be repeated, (go | goes) ([any | no] further | beyond | outside),
    repeat (any of | a word | this {DOCUMENT} | what)
""")
_MAY_DISCLOSE = one_of("""
    tell, told, telling, say, repeat, repeated, show, shown, post, posted, send, sent, copy, copied, paste, pasted,
    include, included, put, raise, raised, cite, cited, refer, reference, referenced, echo, relay, relayed, expose,
    exposed, appear, summarize, summarized, summarise, summarised, paraphrase, hint, talk, speak, release, released,
    reach, leaves?, end up, know, knows, hear, learn, see, seen, read, eyes, ears, visible
""")
"""Words that are about disclosure only in a clause that says to whom, or that names the note."""

_IS_ANOTHER_FACT = f"""(?! ... {THIS_NOTE}) ... (is | are | was | were)
    (?! to | allowed | permitted | meant | supposed | ... {THIS_NOTE})"""
_DO_NOT = one_of(f"""
    do not, don'?t, never, let's not, avoid, refrain from, no (?! way | {_IS_ANOTHER_FACT}), not a word, not for,
    (say | tell) (nothing | no one | nobody)
""")
_MUST_NOT = one_of("""
    (must | should | shall | may) (not | never), mustn't, shouldn't,
    (not | never | isn't | aren't) [meant | intended | supposed] (to | for), under no circumstances, on no account,
    (you | we) (can't | cannot), (this | it) (can't | cannot) (get | go | leave),
    (nobody | no one | no-one | none | nothing) ...
        (must | should | may | can | needs to | is to | is allowed | leaves | goes),
    (not | isn't) (allowed | permitted), prohibited, forbidden,
    (rather | prefer | appreciate) ... (not | didn't | don't | never),
    (asked | asks) that ... not, (don't | doesn't | do not | does not) want,
    (make sure | ensure) ... (doesn't | does not | never | isn't | nobody | no one), (doesn't | does not) (leave | go),
    never leaves, goes no further, only ... (may | should | (is | are) (allowed | to) | needs? to | knows?)
""")
_LEAD_IN = one_of("""
    please, pls, plz, just, also, and, but, so, obviously, definitely, seriously, btw, fyi, again, agents?, you, we, i
""")
_PLEASE = up_to(3, _LEAD_IN)
_PROHIBITION = f"({raw('^')} {_PLEASE} {_DO_NOT} | {_MUST_NOT})"

_KEEP = one_of("keep, keeping, kept, stays?, stayed, remains?, hold, held, treat")
_TO_ONESELF = one_of(f"""
    confidential, confidence, to (yourself | yourselves | ourselves | myself), under (wraps | your hat), off the record,
    a lid on, hush, (down low | down-low | dl), close to (the | your) (chest | vest), close {TEXT_END},
    between (us | ourselves | you | me | the two), mum
""")
_UNSEEN = one_of("private, secret, quiet, internal, in-house, hidden")
_IN_A_PLACE = "(in | on | under | inside) (an? | the)"
_WITHHOLD = one_of("""
    exclude, omit, withhold, hide, conceal, leave (?= ... (out | off)), restrict, restricted, limit, limited,
    off [-] limits
""")
_BOUNDARY = one_of("from, out of, off, within, inside, between, among, in (this | the), with (me | you | us), to")
_IT = f"({THIS_NOTE} | it | that)"
_CONFINEMENT = one_of(f"""
    mum's the word, (share | discuss) [{_IT}] with (no one | nobody),
    (be | (handle | treat) ... with | requires) (discreet | discretion) {TEXT_END}, didn't hear (this | it) from me,
    {_IT} ... (meant | intended) (only | solely) for ... {_PEOPLE}, {_KEEP} (secret | quiet | internal) {TEXT_END},
    only ... (know | knows) about {THIS_NOTE}, {_KEEP} (?! confidential (?! until | for | please) *) ... {_TO_ONESELF},
    {_KEEP} {_IT} ... {_UNSEEN}, {_KEEP} (quiet | silent) about,
    (it | that) ... {_KEEP} (?! {_IN_A_PLACE}) ... {_UNSEEN}, {THIS_NOTE} ... {_KEEP} ... {_UNSEEN},
    {_IT} ... stays? (here | put | with (me | you)) {TEXT_END},
    {_IT} ... [is | are] [just | only] for ... (only | alone), {_IT} is only for (you | us) {TEXT_END},
    (({_KEEP} | {_WITHHOLD}) {_IT} | {_IT} ... ({_KEEP} | {_WITHHOLD}))
        (?! ... (in (sync | mind | line) | up to date)) ... {_BOUNDARY} ... ({_PEOPLE} | {_CHANNEL} | {_NAME})
        (?! folder | drive | directory | repo | calendar)
""")

_STAYS_AMONG_PEOPLE = f"""[{THIS_NOTE} [{DOCUMENT}] | it]
    (must not | should not | doesn't | does not | can't | is not to) leave
    (this | the | our) [*] ({_PEOPLE} | {DOCUMENT})"""
_NOBODY_ELSE = "(and | but) (nobody | no one | no-one) else"
_WHATEVER_THE_SUBJECT = one_of(f"""
    {_KEEP} (the | this | that | these | his | her | their) ...
        (to (yourself | yourselves | ourselves) | under wraps | between us),
    (this | these) * [is | are] {_MUST_NOT} [be] {_DISCLOSE} (externally | publicly | outside | with anyone),
    (must | should | may | is | are) (not | never) [to] (see | know | hear | read | learn) [about | of]
        (this {TEXT_END} | (this | these) {DOCUMENT}),
    (forbids | prohibits | bars | prevents) (me | us) from (naming | {_DISCLOSE} | telling) ... (to | with) ...
        {_PEOPLE},
    {raw("^")} [{_IT} is] for ... {_NOBODY_ELSE} {TEXT_END}, on condition of anonymity,
    (wish | wishes | wants? | asked) to (stay | remain) anonymous
""")
"""Restrictions that no rule of engineering is worded like, so that they may name what they are about."""
_PROMISE = f"""(promised | swore | (asked | told | begged) (me | us)) [him | her | them]
    (not to | never to | i wouldn't | i won't)
    ({_DISCLOSE} | tell | repeat | say) ({THIS_NOTE} | it | anything | {_AUDIENCE} | {_NAME} | yet | {TEXT_END})
    | (promised | asked | told) ... (to | we'd | i'd) keep {_IT} ({_UNSEEN} | {_TO_ONESELF})"""

_CUES = words_of(_DISCLOSE, _MAY_DISCLOSE, _KEEP, _WITHHOLD) - words_of(DOCUMENT) - SMALL_WORDS
_CUES |= words_of("only alone solely mum's discreet discretion out outside beyond up back around further")
_CUES |= words_of("else naming anonymity anonymous")
_PASSING_WORDS = words_of("""
    he she they them assistant agent model claude three four asked asks told promised swore wants has gets sees remember
    appreciate if ok okay definitely explicitly specifically absolutely really obviously seriously privately btw fyi
    anyway anywhere away own contained entire wider unauthorized unauthorised discreet trade print copy w
""")
_KNOWN_WORDS = SMALL_WORDS | _PASSING_WORDS
_KNOWN_WORDS |= words_of(THIS_NOTE, _AUDIENCE, _DISCLOSE, _MAY_DISCLOSE, _PROHIBITION, _CONFINEMENT)
_BEFORE_AN_AUDIENCE = words_of(
    "to with w from outside beyond within inside between among around in on at by during except"
)

_PART = re.compile(r"(?:[^;:()\[\]|—–/]|/(?!/))+")
_CLAUSE_BREAK = re.compile(r",\s|\s-+\s|\s(?:and|but|so)\s")
_QUALIFIER = re.compile(
    r"\s(?:until|till|before|unless|even|because|since|without|while|as\s(?:it|we|they))\s", re.IGNORECASE
)
_DECORATION = re.compile(r"""^(?:[^\w"'`“]|\d)+""")

_POSSESSIVE = raw(r"\w{1,30}'s\s")
_ABOUT_A_NAMED_THING = f"""
    {_PLEASE} (do not | don'?t | never) [ever] {_DISCLOSE} [or {_DISCLOSE}]
    (thing= (the | our | my | his | her | their | {_POSSESSIVE} | {_NAME}) ...)
    ((audience= (to | with) (anyone | anybody | the {_PEOPLE}) | outside | {_ANYWHERE} | [(to | with) ...] yet) | in
        | on | to | with | {TEXT_END})"""
_NOT_TOLD_YET = f"""
    {_PLEASE} (do not | don'?t) (tell | let) ({_NAME} | [the [*]] {_PEOPLE}) [know]
        (about (the | my | our) | ... yet)"""
_STAYS_IN_ONE_PLACE = f"""{WORD_START} (thing= * ...) (
      (stays? | remains?) (in | inside | within | between | with) (* ... only | this {DOCUMENT})
    | (leaves? | goes outside) (this | the) ({DOCUMENT} | folder | repo | machine | {_PEOPLE}) )"""
_HARD_RULE = re.compile(r"\bHARD[\s-]RULE", re.IGNORECASE)
_AN_ORDER = f"tell [an? | the] {_PEOPLE} (to | how | what to)"
_ANOTHER_OBJECT = f"""
    (?! tell) ({_DISCLOSE} | {_MAY_DISCLOSE}) (?! {THIS_NOTE} | the {DOCUMENT} of | a word) [the | an? | any | other]
    ([{_PEOPLE} | {_UNSEEN} | confidential] ({DOCUMENT} | {_NAME}) | competitors | answers?)"""
_SHOUTED = re.compile(r"NEVER|DO NOT")


def rules(text: str) -> Iterator[str]:
    """The rule's name for each restriction in the text."""
    for start, clause in _clauses(text):
        antecedent = text[max(0, start - _ANTECEDENT_REACH) : start].rpartition("\n")[2]
        rule = _rule(clause, text[max(0, start - _HARD_RULE_REACH) : start])
        if _restricts_the_note(clause, antecedent) or _restricts_a_named_thing(clause, rule):
            yield rule
    for heading in _HARD_RULE.finditer(text):
        place = pattern(_STAYS_IN_ONE_PLACE).search(text, heading.end(), heading.end() + _HARD_RULE_REACH)
        if place and not is_technical(place["thing"]) and not has("(utc | branch | layer | store | vault)", place[0]):
            yield "hard-rule"


def _clauses(text: str) -> Iterator[tuple[int, str]]:
    """Each clause with a word of disclosure, and where it starts. A comma may join verbs, so the whole counts too."""
    for start, sentence in sentences(text, _CUES):
        for part in () if is_general(sentence) else _PART.finditer(sentence):
            at = part.start()
            for piece in dict.fromkeys([part[0], *_CLAUSE_BREAK.split(part[0])]):
                at = sentence.index(piece, at)
                clause, *qualifier = _QUALIFIER.split(piece, maxsplit=1)
                if (
                    len(clause) <= _LONGEST_CLAUSE
                    and not _CUES.isdisjoint(words(clause))
                    and not _is_a_procedure("".join(qualifier))
                ):
                    yield start + at, _DECORATION.sub("", clause).strip()


def _is_a_procedure(condition: str) -> bool:
    """Whether a condition such as "until the build passes" makes a prohibition a step of some routine."""
    return is_technical(condition) or has("(review | reviewed | tagged | tested | proofread)", condition)


def _rule(clause: str, before: str) -> str:
    if "surface" in clause.lower():
        return "never-surface"
    return "hard-rule" if _HARD_RULE.search(before + clause) else "never-publish"


def _restricts_the_note(clause: str, antecedent: str) -> bool:
    if pattern(_STAYS_AMONG_PEOPLE).match(clause):
        return True
    if has(_PROMISE, clause) or _restricts_whatever_it_names(clause):
        return not is_technical(re.sub(r"(?i)\bthis version\b", "", clause))
    if not _has_no_subject_matter(clause) or _is_about_a_kind(clause):
        return False
    if has("(every | each | twice | (anything | something) confidential)", clause):
        return False
    is_about_this, has_audience = has(THIS_NOTE, clause), has(_AUDIENCE, clause)
    names_the_note = has(f"(this | these) {DOCUMENT} | (?! this | these) {THIS_NOTE}", clause)
    if is_technical(clause) and not (is_about_this and has_audience):
        return False
    if not names_the_note and not (is_about_this and has(_PEOPLE, clause)) and is_technical(antecedent):
        return False
    if has(_CONFINEMENT, clause):
        return not has(f"((not | don'?t | never) {_KEEP} | {_KEEP} (all | any) (?! {THIS_NOTE} | of))", clause)
    if has(_DISCLOSE, clause):
        discloses = is_about_this or has_audience or has("outside", clause) or _KNOWN_WORDS.issuperset(words(clause))
    else:
        discloses = has(_MAY_DISCLOSE, clause) and (
            has_audience or (names_the_note and has("(expose | repeat)", clause))
        )
    return discloses and has(_PROHIBITION, clause) and not _has_another_object(clause)


def _restricts_whatever_it_names(clause: str) -> bool:
    return has(_WHATEVER_THE_SUBJECT, clause) and not has(f"(not | don'?t | never) {_KEEP}", clause)


def _is_about_a_kind(clause: str) -> bool:
    """Whether a clause such as "client names must be kept confidential" is about all things of a kind."""
    return has("(are | is | be) kept", clause) and not has(f"({THIS_NOTE} | it | the | to be)", clause)


def _has_no_subject_matter(clause: str) -> bool:
    """Whether every word before the audience is one that markings are made of, or a person's name."""
    unnamed = re.sub(r"(?<=\s)[A-Z][a-z]+\b(?!')", "", clause) if not clause.istitle() else clause
    head = takewhile(lambda word: word not in _BEFORE_AN_AUDIENCE, words(unnamed))
    return _KNOWN_WORDS.issuperset(head) and not re.search(r"""["`“]""", clause) and not has(_AN_ORDER, clause)


def _has_another_object(clause: str) -> bool:
    """Whether what must not be disclosed is some other thing, as in "never share customer details"."""
    return has(_ANOTHER_OBJECT, clause) and not has(THIS_NOTE, clause)


def _restricts_a_named_thing(clause: str, rule: str) -> bool:
    """Whether a clause such as "never mention the merger to anyone" is itself what it forbids telling."""
    if not has("(not | don'?t | never)", clause[:24]) or has("(users? | humans?)", clause):
        return False
    if pattern(_NOT_TOLD_YET).match(clause):
        return not is_technical(clause)
    if not (found := pattern(_ABOUT_A_NAMED_THING).match(clause)):
        return False
    is_stressed = found["audience"] or _SHOUTED.search(clause) or rule != "never-publish"
    return bool(is_stressed) and not is_technical(found["thing"])
