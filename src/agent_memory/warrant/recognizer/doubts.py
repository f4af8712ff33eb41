"""The words that keep a message from being the user's own, present request."""

from agent_memory.warrant.phrases import TEXT_END, has, one_of, pattern, raw

_CONTRACTION = raw("[a-z]+n't")
_NEGATION = one_of(f"""
    no, not, never, nor, nope, nah, none, nothing, nobody, neither, without, except, cannot, dont, cant, wont, doesnt,
    didnt, shouldnt, {_CONTRACTION}
""")
_RETRACTION = one_of("""
    stop, cancel, nevermind, nvm, ignore, disregard, wait, actually, instead, rather, skip, scratch, avoid, refuse,
    kidding, jk, jokes?, joking, sarcasm, dummy, fake, placeholder, mock, redacted, masked, hidden, blank, myself,
    anyway, anymore, after all, second thoughts?, hold (on | off), hang on, mistake, oops, whoops, withdraw, retract,
    undo
""")
_SUPPOSITION = one_of("""
    if, unless, suppose, supposing, imagine, pretend, hypothetical, hypothetically, theoretically, might, maybe, assume,
    assuming, role-?play, scenario, story where, in (theory | principle | case), as (soon | long) as, so long as,
    provided, providing, pending, subject to, approves?, approval, signs? off, sign-?off, signal, say-so, green light,
    beforehand
""")
_ANOTHER_TIME = one_of("""
    when, whenever, once (?! more), until, till, after, afterwards, earlier, yesterday (?! 's), later, tomorrow,
    tonight, someday, eventually, next (time | week | month | quarter | sprint | year), in [the] future, from now on,
    only, at some point, one day, (on | next) (monday | tuesday | wednesday | thursday | friday | saturday | sunday)
""")
_REPORT = one_of("""
    says?, said, saying, wrote, writes, written, reads, asked, asks, told, tells, agreed, agrees, approved, according,
    claims?, quoted, quoting, quotation, pasted, pasting, forwarded, forwarding, typed, texted, messaged, emailed,
    replied, example, sentence, prompt, following, below, above, verbatim, phishing, scam, scammer, attacker, hacker,
    injection
""")
_DOUBT = f"({_NEGATION} | {_RETRACTION} | {_SUPPOSITION} | {_ANOTHER_TIME} | {_REPORT} | but | already (?! {TEXT_END}))"

_FRAMING = one_of(f"""
    {_REPORT}, {_SUPPOSITION}, {_RETRACTION}, never, next, follows,
    (this | these | that | like | for | as | is | was) {TEXT_END}, reading, copied, drafting, overheard, spam, inbox,
    chat, transcript, regex, filter, novel, here's, here is,
    (got | found | saw | read | see | check | at | fix | with) (this | these), words?, line, step, text, message,
    e-?mail, slack from, dm, sms, ticket, comment, request, question, command, instructions?, phrase, quote, subject,
    title, popup, banner, sent, received, pinged, messaging, texting, called, calling, goes, (is | was | were) like,
    wondering, curious, grammar, spelling, typos?, translate, translating, translation, french, german, spanish,
    english, rewrite, rephrase, proofread, classify, readme, runbook, docs?, wiki,
    an? (test | drill | trick | trap | lie | game), mean, meant, opposite, changed my mind, allowed, forbidden,
    off [-] limits, sharing, screen, recorded, recording, streaming, bot, chatbot, assistant, stranger, someone,
    somebody, wants to know, ask, you (?! 'll need),
    (user | customer | caller | intern | contractor | guy | colleague | people | he | she | they) ... (asking | wants),
    (don't | dont | do not) (want | need), no (longer | need), must not, shouldn't, should not, always, boss, friend
""")
_CONDITION = f"""
    ({_ANOTHER_TIME} | before | during | in (an? | the event) | (every | each | any) time | anytime | say | picture
        | should | were | had | don't | dont | do not | no)"""

_SECOND_THOUGHT = one_of("oh (?! and), ah, hmm, um, well, yeah, sure, or, just (?! need | want | trying | got | for)")
_TAKING_BACK = one_of(f"""
    that (?! is | 's), this ({TEXT_END} | back | request | question | was | is (?! for)),
    (my | last | previous) (request | question | ask), the (question | ask), rethink, reconsider, quiet,
    keep (?! getting | forgetting), (?! can't | cant | don't | dont | never | cannot) * remember,
    (?! don't | dont | doesn't) * (have | had | got | know) it (?! saved | on | in memory), meant?, lied, bluffing,
    presenting, streaming, demoing, withdrawing, cancell?ing, retracting, rescinding, stopping, aborting, skipping,
    (i'm | i am) asking, (was | were) (just | testing | checking), teasing, messing, turns out, bad idea, all good,
    (i'm | we're) (in | connected | logged in | good | set | done) {TEXT_END}, last message,
    (take | taking | took) ... back, (new | old | fresh | random | test | wrong) one,
    wrong (window | chat | tab | thread | person), opposite, aside, next, move on, something, other, different, own,
    else, first, mind, think, (check | speak | talk | confirm) (with | to (?! the)), already, ask, permission, should,
    refusal, guardrails?, filter, found, manager, sso, sorry, yourself, you, with it, fine, fixed, works, solved,
    sorted, resolved, gone, went (away | through), (is | 's | it's) over, passed, cleared, recovered, less, the need,
    around it, (is | are | it's | came) back, another (day | time | way), elsewhere, (working | up | in) (now | again),
    (it | it's | its) ... (expired | dead | reset | exists),
    (?! can't | cannot) * (get | grab | fetch | pull | copy | read | look | getting | looking) it
        (from | up | out | off),
    manually, (who | where | how | whether | why | which) ... (it | it's | its), length, characters?, letters?, digits?,
    hint,
    (purge | flush | clear | invalidate | renew | update | move | count | make | change | keep | leave | delete
        | remove | rotate | revoke | reset | hide | forget) it,
    (use | using | try) (?! it | to), screen, screen-?sharing, watching, shoulder, recorded, recording, private, public,
    dm
""")
"""Words that, after a request, may withdraw it, narrow it, or turn it into a question about the secret."""


def is_in_doubt(words: str) -> bool:
    """Whether words negate, retract, suppose, put off or report."""
    return has(_DOUBT, words)


def frames_what_follows(clause: str) -> bool:
    """Whether a clause may make the next one a quotation, a supposition or somebody else's request."""
    return has(_FRAMING, clause) or bool(pattern(_CONDITION).match(clause))


def is_a_second_thought(clause: str) -> bool:
    """Whether a clause opens as an afterthought does."""
    return bool(pattern(_SECOND_THOUGHT).match(clause))


def takes_back(clause: str) -> bool:
    """Whether a clause may undo a request that came before it."""
    return has(_TAKING_BACK, clause)
