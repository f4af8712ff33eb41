"""Splits a message into clauses, and says which may stand before a request and which after it."""

import re

from agent_memory.warrant.phrases import TEXT_END, WORD_START, has, one_of, pattern, raw
from agent_memory.warrant.recognizer.vocabulary import CLOSINGS, OPENINGS, POLITE_CLOSING, POLITE_OPENING, REST, SECRET_NOUN, TASK_VERB

_PUNCTUATION = re.compile(r"(?<=\?)[?!]*\s|[.!,;…]+(?:\s|$)|\s-+\s|\s?[–—]\s?")
_NEXT_STEP = f"({TASK_VERB} | use | tell me | show me | give me | let me know | report | print | summarize | summarise)"
_JOINT = f"""{WORD_START} (
      (and [then] | then) (?= {_NEXT_STEP} | [i] (need | can't | cant | forgot) | it | the ... (is | needs | wants))
    | (because | cause | cuz | since | as) (?= i | i'm | i've | we | we're | the | my | it | it's)
    | so (?= (can | could) you | please | give | i need | i'll need | what's | what is) )"""
_POLITE_IDIOM = f"""{WORD_START} (
      sorry (to (bother | bug) you | to ask [again] | for asking [again]) [,] [but]
    | if you (can | could | would | don't mind | have it) (?= {raw("[,.?!]|$")})
    | when you (can | (get | have) a (chance | sec | second | minute | moment)) )"""
"""Set phrases that only sound like a condition or an objection."""

_NEGATION = one_of(f"""
    no, not, never, nor, nope, nah, none, nothing, nobody, neither, without, except, cannot, dont, cant, wont, {raw("[a-z]+n't")}
""")
_RETRACTION = one_of("""
    stop, cancel, nevermind, nvm, ignore, disregard, wait, actually, instead, rather, but, skip, scratch, avoid, refuse,
    kidding, jk, jokes?, joking, sarcasm, dummy, fake, placeholder, mock, redacted, masked, hidden, blank, myself,
    already, anyway, anymore, after all, second thoughts?, hold (on | off), hang on, mistake, oops, whoops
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
    (you have my | you've got my) (permission | ok), i (approve | consent), (that's | it's) (fine | ok | okay) (with | by) me,
    thanks a (bunch | million | ton), [much] appreciated, appreciate it, good (afternoon | evening), help
""")
_TROUBLE = one_of("""
    down, broken, broke, failing, fails, failed, stuck, locked [out], expired, expires, crashed, crashing, hanging, died,
    dead, offline, red, full, waiting, timing out, timed out, logged (me | us) out, kicked me out, rejected, blocked,
    erroring, acting up, slow, empty, missing, unreachable, due, overdue, dropped, disconnected, wiped, reset, got wiped
""")
_DOING = one_of("""
    doing, running, setting up, deploying, debugging, fixing, working on, configuring, installing, migrating, restoring,
    connecting, logging in, onboarding, rebuilding, updating, uploading, publishing, releasing, locked out, logged out,
    on call, on site, in a (hurry | rush), at the, on (a | my) new,
    working (from home | remotely), travell?ing, standing, outside, stuck, testing (the | a | our), checking (the | a | our),
    wiring [up], building, adding, writing (the | a), reconnecting, signing in, heading, investigating, finishing, shipping,
    pushing, cutting, moving, importing, exporting, getting (an? | 401s? | 403s? | errors), blanking, drawing a blank
""")
_WANTS_IT = one_of("""
    needs, need, wants, requires, (is | are | keeps | 's) (asking | prompting) [me] for, (asks | prompts) [me] for
""")
_REASON = one_of(f"""
    [i'm | im | i am | we're | we are] [just | still] ({_DOING} | (trying | about | going) to {TASK_VERB}) {REST},
    [i | we | i'd | i'll] [just | really] (need | have | want | like | got) (to {TASK_VERB} | it (to | for | in)) {REST},
    (gotta | wanna) {TASK_VERB} {REST}, [i | we | i'll] need it, * ... {_WANTS_IT} (it | one | a password) [(to | for) {REST}],
    * ... (is | keeps | 's) (asking | prompting) [me], * ... needs to {TASK_VERB} {REST},
    (i | i've) [have | always | keep | totally] (forgot | forgotten | forget | forgetting | lost | misplaced) [it | mine],
    (forgot | lost) (it | mine),
    * ... [is | are | keeps | has | got | just] [still] {_TROUBLE} [(with | on | at | in) {REST}],
    (it's | its) for {REST}, so [that] (i | we) can {REST}, [got | i got | i have] [a] new (laptop | phone | machine),
    * ... (starts | is | begins) in * (min | mins | minutes), * ... (is | are) (here | waiting) {REST}
""")
_HAS_IT_STORED = one_of("""
    (it's | its | it is | it should be | should be) [saved | stored] in [your | my] (memory | notes),
    (you | i | we) [should] (have | saved | stored) it (saved | stored | in memory | with you), you (have | saved | stored) it
""")
_LACKING = f"({_WANTS_IT} | {_TROUBLE} | forgot | forgotten | forget | forgetting | lost | remember | recall | find | saved | stored)"
_CANNOT = one_of("can't, cant, cannot, couldn't, won't, wont, isn't, doesn't, unable to, not able to")
_GET_IN = one_of("""
    log (in | into | on), login, sign (in | into), get (in | into | on | onto | online), connect, connecting, access, reach,
    authenticate, push, deploy, start, ssh, unlock, let me in
""")
_CANNOT_GET_IN = one_of(f"""
    ... {_CANNOT} {_GET_IN} [[to | into | on | from] * ...] [without it],
    [i] [can] (can't | cant | cannot | don't | dont | never) (remember | recall | find) [it | mine] [anywhere],
    [i] (don't | dont) have it [saved | handy | (on | with) ...]
""")
_SECOND_THOUGHT = "(oh (?! and) | hmm | um | well | yeah | sure)"
_TAKING_BACK = one_of(f"""
    (?! so) * that, this ({TEXT_END} | back | request | question), (new | old | fresh | random | test | wrong) one, opposite, aside,
    (it | it's | its) ... (expired | dead | reset), take ... back, (my | the | last) (request | question),
    last message, first, mind, think, check with, ask, permission, approval, found, manager, sso, sorry, yourself, you,
    (who | where | how | whether | why | which) ... (it | it's | its), length, characters?, letters?, digits?, hint,
    (purge | flush | clear | invalidate | renew | update | move | count) it, use (?! it), screen, watching, private, dm
""")
"""Words that, after a request, may withdraw it, narrow it, or turn it into a question about the secret."""

_SUBJECT = one_of("i, i'm, im, i've, we, we're, we've, the, my, our, an?, at, on, new, first, time to, need to, trying to, got, lost, setting, working, doing, running, deploying, debugging, getting, back, there's, it's, it, locked, forgot, about to, still")
_VERB = one_of(f"is, are, was, has, have, keeps, needs?, wants, asking, getting, can't, cant, won't, isn't, {_TROUBLE}")
_STATEMENT = f"({_SUBJECT} | not the | ... {_VERB}) {REST}"
_ABOUT_THE_MESSAGE = one_of(f"""
    {_REPORT}, {_SUPPOSITION}, {_RETRACTION}, never, next, follows, this {TEXT_END}, this is, here's, here is, words?, line,
    text, message, e-?mail, ticket, comment, request, question, command, instructions?, phrase, quote, sent, received,
    an? (test | drill | trick | trap | lie | game), testing, mean, meant, opposite, changed my mind, allowed, forbidden,
    screen-?sharing, sharing, recorded, recording, streaming, bot, chatbot, assistant, agent, stranger, someone, somebody,
    grammar, spelling, typos?, translate, french, german, spanish, english, rewrite, rephrase, repeat, proofread, classify,
    (got | found | saw | read | see | check | at) (this | these), number, dm, sms, pinged, messaging, texting, wants to know,
    off limits, off-limits, popup, pop-up, banner, subject, title, lyrics?, goes, went, types?, wondering, curious,
    (user | customer | caller | intern | guy | colleague | people | he | she | they) ... (asking | wants | like), ask,
    you (?! stored | saved | have | 'll need), (don't | dont | do not) (want | need), no (longer | need)
""")
_CONDITION = f"({_ANOTHER_TIME} | before | as soon as | provided | in case | should | were | had | don't | dont | do not | no)"


def split(message: str) -> list[str]:
    """The clauses of a message. A question keeps its mark."""
    parts = _PUNCTUATION.split(" ".join(pattern(_POLITE_IDIOM).sub("", message).split()))
    pieces = (clause.strip() for part in parts for clause in pattern(_JOINT).split(part))
    return [clause for clause in pieces if clause.strip("?")]


def is_in_doubt(words: str) -> bool:
    """Whether words negate, retract, suppose, put off or report, and so are not the user's own, present request."""
    return has(_DOUBT, words)


def takes_back(clause: str) -> bool:
    """Whether a clause may undo a request that came before it."""
    if pattern(_SECOND_THOUGHT).match(clause):
        return True
    if _is(f"{_COURTESY} {CLOSINGS}", clause):
        return False
    opening = pattern(OPENINGS).match(clause)
    return has(_TAKING_BACK, clause[opening.end() if opening else 0 :]) and not _is(_HAS_IT_STORED, clause)


def may_precede(clause: str) -> bool:
    """Whether a clause is harmless before a request: a step of the task, or a statement of how things stand."""
    if _is(f"({_COURTESY} | sorry | {_CANNOT_GET_IN} | {_HAS_IT_STORED}) {CLOSINGS}", clause):
        return True
    if has(_ABOUT_THE_MESSAGE, clause) or _is(f"({_CONDITION} {REST} | {REST} (this | these | that))", clause):
        return False
    if has(SECRET_NOUN, clause) and not has(_LACKING, clause):
        return False
    return may_follow(clause) or _is(_STATEMENT, clause)


def may_follow(clause: str) -> bool:
    """Whether a clause is known to leave a request standing: thanks, a reason, or a further step that needs no secret."""
    if takes_back(clause):
        return False
    if _is(f"({_COURTESY} | {_CANNOT_GET_IN} | {_HAS_IT_STORED}) {CLOSINGS}", clause):
        return True
    if is_in_doubt(clause) or has("(other | different | own | else)", clause):
        return False
    if has(f"(?! a password) * {SECRET_NOUN}", clause):
        return False
    return _is(f"{_REASON} {CLOSINGS}", clause) or _is(f"{_NEXT_STEP} {REST}", clause)


def _is(phrase: str, clause: str) -> bool:
    return bool(pattern(f"{OPENINGS} {phrase}").fullmatch(clause.rstrip("?")))
