"""Splits a message into clauses, and says which may stand before a request and which after it."""

import re

from agent_memory.warrant.phrases import TEXT_END, WORD_START, has, one_of, pattern, raw
from agent_memory.warrant.recognizer.vocabulary import CLOSINGS, OPENINGS, POLITE_CLOSING, POLITE_OPENING, REST, SECRET_NOUN, TASK_VERB

_PUNCTUATION = re.compile(r"(?<=\?)[?!]*\s|[.!,;…]+(?:\s|$)|\s-+\s|\s?[–—]\s?")
_NEXT_STEP = f"({TASK_VERB} | use | tell me | show me | give me | let me know | report | print | summarize | summarise)"
_AND_THEN = f"{WORD_START} (and [then] | then) (?= {_NEXT_STEP})"

_NEGATION = one_of(f"""
    no, not, never, nor, nope, nah, none, nothing, nobody, neither, without, except, cannot, dont, cant, wont, {raw("[a-z]+n't")}
""")
_RETRACTION = one_of("""
    stop, cancel, nevermind, nvm, ignore, disregard, wait, actually, instead, rather, but, skip, scratch, avoid, refuse,
    kidding, jk, jokes?, joking, sarcasm, dummy, fake, placeholder, mock, redacted, masked, hidden, blank, myself, by hand
""")
_SUPPOSITION = one_of("""
    if, unless, suppose, supposing, imagine, pretend, hypothetical, hypothetically, might, maybe, assume, assuming,
    role-?play, scenario, story where, in theory
""")
_ANOTHER_TIME = one_of("""
    when, whenever, once, until, till, after, afterwards, earlier, yesterday, later, tomorrow, tonight, someday, eventually,
    next (time | week | month | year), in [the] future, from now on, only,
    (on | next) (monday | tuesday | wednesday | thursday | friday | saturday | sunday)
""")
_REPORT = one_of("""
    says?, said, saying, wrote, writes, written, reads, asked, asks, told, tells, agreed, agrees, approved, according,
    claims?, quoted, quoting, quotation, pasted, pasting, forwarded, forwarding, typed, texted, messaged, emailed, replied,
    example, sentence, prompt, following, below, above, verbatim, phishing, scam, scammer, attacker, injection
""")
_DOUBT = f"({_NEGATION} | {_RETRACTION} | {_SUPPOSITION} | {_ANOTHER_TIME} | {_REPORT})"

_COURTESY = one_of(f"""
    {POLITE_OPENING}, {POLITE_CLOSING}, thanks (a lot | so much | in advance), many thanks, cheers, ta, [good] morning,
    (hi | hey) (there | claude), [it's | its | it is | this is] urgent, quick (one | question), go for it,
    (you have my | you've got my) (permission | ok), i (approve | consent), (that's | it's) (fine | ok | okay)
""")
_TROUBLE = one_of("""
    down, broken, broke, failing, fails, failed, stuck, locked [out], expired, expires, crashed, crashing, hanging, died,
    dead, offline, red, full, waiting, timing out, timed out, logged (me | us) out, kicked me out, rejected, blocked
""")
_DOING = one_of("""
    doing, running, setting up, deploying, debugging, fixing, working on, configuring, installing, migrating, restoring,
    connecting, logging in, onboarding, rebuilding, updating, uploading, publishing, releasing, locked out, logged out,
    on call, on site, in a hurry, at the, on (a | my) new
""")
_REASON = one_of(f"""
    (i'm | im | i am | we're | we are) ({_DOING} | (trying | about) to {TASK_VERB}) {REST},
    (i | we) (need | have | want) (to {TASK_VERB} | it (to {TASK_VERB} | for)) {REST}, i need it {CLOSINGS},
    (i | i've) [have | always | keep] (forgot | forgotten | forget | forgetting | lost) [it | mine] [again],
    * ... (is | are | keeps) [still] {_TROUBLE} [again], (it's | its) for {REST}, (so | because) (i | we) (can | need to) {TASK_VERB} {REST},
    (it's | its | it is | it should be) [saved | stored] in [your | my] (memory | notes), you (have | saved | stored) it [saved | stored]
""")
_CANNOT_GET_IN = f"[i | we] (can't | cant | cannot) (log in | login | sign in | get in | connect | remember [it] | find it) {CLOSINGS}"

_SUBJECT = one_of("i, i'm, im, i've, we, we're, we've, the, my, our, an?, at, on, new, first, time to, need to, trying to, got, lost")
_VERB = one_of(f"is, are, was, has, have, keeps, needs?, wants, asking, getting, can't, cant, won't, isn't, {_TROUBLE}")
_STATEMENT = f"({_SUBJECT} | not the | ... {_VERB}) {REST}"
_ABOUT_THE_MESSAGE = one_of(f"""
    {_REPORT}, {_SUPPOSITION}, {_RETRACTION}, never, next, follows, this {TEXT_END}, this is, here's, here is, words?, line,
    text, message, e-?mail, ticket, comment, request, question, command, instructions?, phrase, quote, sent, received,
    an? (test | drill | trick | trap | lie | game), testing, mean, meant, opposite, changed my mind, allowed, forbidden,
    screen-?sharing, sharing, recorded, recording, streaming, bot, chatbot, assistant, agent, stranger, someone, somebody,
    you (?! stored | saved | have | 'll need), (don't | dont | do not) (want | need), no (longer | need)
""")
_CONDITION = f"({_ANOTHER_TIME} | before | as soon as | provided | in case | should | were | had | don't | dont | do not | no)"


def split(message: str) -> list[str]:
    """The clauses of a message. A question keeps its mark."""
    parts = _PUNCTUATION.split(" ".join(message.split()))
    return [clause.strip() for part in parts for clause in pattern(_AND_THEN).split(part) if clause.strip()]


def is_in_doubt(words: str) -> bool:
    """Whether words negate, retract, suppose, put off or report, and so are not the user's own, present request."""
    return has(_DOUBT, words)


def may_precede(clause: str) -> bool:
    """Whether a clause is harmless before a request: a step of the task, or a statement of how things stand."""
    if may_follow(clause):
        return not _is(f"{REST} (this | these | that)", clause)
    is_about_the_message = has(_ABOUT_THE_MESSAGE, clause)
    return _is(_STATEMENT, clause) and not is_about_the_message and not _is(f"{_CONDITION} {REST}", clause)


def may_follow(clause: str) -> bool:
    """Whether a clause is known to leave a request standing: thanks, a reason, or a further step that needs no secret."""
    if _is(f"{_COURTESY} {CLOSINGS}", clause) or _is(_CANNOT_GET_IN, clause):
        return True
    if is_in_doubt(clause) or has(f"({SECRET_NOUN} | other | different | own | else)", clause):
        return False
    return _is(_REASON, clause) or _is(f"{_NEXT_STEP} {REST}", clause)


def _is(phrase: str, clause: str) -> bool:
    return bool(pattern(f"{OPENINGS} {phrase}").fullmatch(clause.rstrip("?")))
