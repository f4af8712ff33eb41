"""The forms that a request takes, and the words in it that name what is asked for.

A name runs on until a known ending, such as a purpose. Other words stay in it, and keep it from fitting a memory.
"""

from agent_memory.warrant.phrases import TEXT_END, WORD_START, has, one_of, pattern, raw, up_to
from agent_memory.warrant.recognizer.vocabulary import SECRET_NOUN

_REST = raw(".*")
_SOME = raw(r".+?(?:\s|$)")
_THE = "(the | my | our | that | those | your | his | her | their | its)"

_OPENING = one_of("""
    btw, um, hmm, well, claude, first, next, yo, yes, yeah, yep, ok, okay, sure, alright, right, now, hi, hey, hello,
    oh, ugh, so, and, but, also, then, please, just, kindly, quick, quickly, let's, go ahead [and],
    go (?! ahead | over | through), help me,
    [any chance | is there any way | do you think] you (can | could | may | should), (can | could | would | will) you,
    (would | do) you mind, mind, be able to, (i need | i want | i'd like | i allow | i authorize | i authorise) you to,
    (you're | you are) (allowed | free | ok | cleared | authorized | authorised) to, feel free to,
    (you have [my] | i give you) (permission | ok | go-ahead) to, (it's | its | it is) (ok | okay | fine) [for you] to
""")
_OPENINGS = up_to(4, _OPENING)
_TASK = one_of("""
    connect, reconnect, log, login, sign, ssh, sftp, authenticate, auth, access, unlock, open, join, mount, decrypt,
    encrypt, unzip, extract, unseal, disarm, get (in | into | on | onto), run, rerun, re-run, retry, try, execute,
    start, restart, launch, spin up, trigger, kick off, deploy, redeploy, release, publish, push, pull, clone, build,
    install, apply, upload, download, fetch, sync, import, export, dump, load, back up, restore, migrate, call, hit,
    curl, query, post, send, submit, register, renew, refund, pay, book, buy, order, charge, configure, set up, wire up,
    hook up, activate, create, generate, update, purge, finish, complete, fill, check, verify, validate, test, draft,
    make, write, prepare, work out, calculate, send, text, transfer, wire, reimburse, enrol, enroll, pair, switch,
    claim, schedule, mint, compute, recreate, rebuild, add, docker login
""")
"""What one does with a secret in hand. Verbs that act on the secret, such as "rotate", are not among them."""
_GIVE = one_of("""
    show, showing, tell, telling, give, giving, read, reading, print, display, reveal, share, sharing, get, getting,
    fetch, send, sending, recall, open (?! ... login), paste, retrieve, grab, grabbing, find, finding, look, looking,
    pull, pulling, bring, dig, digging, output, type, spell, hand, pass, provide, drop me, repeat, list, copy, load,
    echo, shoot, throw, hit me with, remind (me | us) [of | about], let (me | us) (have | see | know | get), use, enter,
    quote, mention, include, discuss, summarise, summarize, recap, (walk | talk | take | run) me through, talk about,
    (fill me in | catch me up | brief me | (refresh | jog) my memory) (on | about), fill in,
    (swap | plug | put | type) in, drop (?= (the | my | our) ... ... here),
    go (over | through), lay out, reread, dictate, copy me, supply, try, autofill, apply
""")
_PARTICLE = one_of("up, out, back, over")
_WANT = one_of("""
    [i | we | i'll | we'll | you'll | you will | i'm going to | i'm gonna | gonna] [just | really | also | still |
        urgently] [do] (need | want | require | be needing) [to (see | know | read | use | get | have | review | reread
        | check | copy)],
    (i'd | i would) (like | love) [to (see | know | have | read)], do you [happen to] (know | remember),
    (do | would) you happen to have, (i'm | i am) (after | looking for),
    (can | may | could) (i | we) [please] (see | have | get | grab | borrow), i (consent | agree) to [you] *
""")
_PUT = one_of("""
    put, paste, plug, copy, write, insert, set, add, export, enter, type, fill in, pass, use, drop, stick, pop, include,
    work, feed, load, key, slot, embed
""")
_NAME_IN_CODE = raw(r"(?!\S*ignore)\S*\.\w+\s?|(?-i:[A-Z]+_[A-Z_]+)\s?")
_PLACE = one_of(f"""
    file, env, environment, variable, var, config, configuration, settings, command, script, header, field, form, box,
    clipboard, request, call, client, cli, ci, secrets?, pipeline, workflow, app, service, prompt, shell, terminal,
    chat, letter, invoice, booking, application, checkout, profile, {_NAME_IN_CODE}
""")
_JOB = one_of("""
    migrations?, deploy, deployment, release, build, restore, upload, download, import, export, sync, script, refund,
    payment, tests?, check, report, task, session, meeting, visitor, job, run, request, call, push, query, demo, setup,
    form, booking, order, flights?, budget, review, invoice, transfer
""")
_CLOSING = one_of("""
    please, thanks, thank you, thx, ta, cheers, xx?, tia, in the end, ty, again, [right] now, right away, immediately,
    exactly, in full, in plain text, these days, currently, for a (sec | second | moment), [real] quick, quickly,
    urgently, asap, [right | in] here, one more time, once more, (with | to | for) (me | us),
    for (this | that | it) [one], this time, today, then, mate, handy, (to | on) hand, by any chance, out, back, over,
    up, aloud, out loud, word for word, (in | into) [the] chat,
    (from | in | out of) [your | my | the | our] (memory | memories | notes), on file, from (before | last time),
    for it, filled in, included,
    verbatim, in (groups | chunks) of *, * by (digit | letter | character), one per line, slowly,
    with the (real | actual | stored | saved) (one | value), unmasked, as is,
    [that] (you | we | i | you've | we've | i've) [have] (have | saved | stored | got | gave you | noted) [saved |
        stored]
""")
_CLOSINGS = up_to(4, _CLOSING)
_PASSIVE = raw(r"get\s\w+ed\b")
_PURPOSE = f"""(
      [in order] to (?! {_PASSIVE} | be | stay | remain | have | change | rotate | reset | revoke | replace | expire)
          ({_TASK} | {_GIVE} | (?! {_THE}) * ({_THE} | an? | this | these | some | up | out)) {_REST}
    | (for | on | in) (the | this | that | an? | my | our | today's) [*] {_JOB} | for (this | these) *
    | (in | into) ... {_PLACE} | (before | while) (i | we | i'm | the | my) {_REST} | ahead of {_REST}
    | [that] (i | we) (picked | chose | set | agreed [on] | settled on | use) | (in | as) (a (table | list)
        | bullets) )"""
_ENDING = f"{_CLOSINGS} [{_PURPOSE}] {_CLOSINGS}"
_HOW_MUCH_OF = one_of("(one | all | any) of, all (?= my | our | the), everything (in | from), the value of")
_NAME = f"[{_HOW_MUCH_OF}] (name= (?! an? | some | any | all | every | about) {_SOME})"
_OWNER_OR_VARIABLE = raw(r"\S+(?:'s|_)")
_QUESTION = "(what | what's | which | how (much | many) | when | when's | who | who's | why)"
_ABOUT_ITS_USE = one_of(f"""
    is, are, was, were, whether, still, bugs?, errors?, failures?, problems?, wrong, about, how, why, who, what, which,
    that, services, jobs, scripts, apps, files, repos, everything, everyone, anyone, anything, notes?, memory, entry,
    line, commit, ticket, docs?, guide, runbook, policy, reminder, task, sure,
    (on | for | to | from | of) (using | {TEXT_END})
""")
"""Words that make "… with the token" describe something, and not ask for the token to be used."""

_NO_PLACE_TO_USE_IT = one_of("""
    list, checklist, agenda, backlog, queue, rotation, schedule (for | of), bin, trash, archive, category, folder,
    denylist, blocklist, gitignore, dockerignore, quarantine, quotes, scope, audit, inventory, drawer, safe, past,
    calendar, diary, wallet, pocket, bag, todo
""")

_FORMS = (
    f"""{_TASK} (task= {raw(".*?")}) {WORD_START} ((with | through | via) (?= ... ... {SECRET_NOUN}) | using | based on
        | from (?! {_THE} notes) (?= ... ... (notes? | list | plan))) {_NAME} {_ENDING}""",
    f"{_PUT} (?! in) {_NAME} (in | into) (?! {_REST} {WORD_START} {_NO_PLACE_TO_USE_IT}) [{_THE} | an?] [{_SOME}]",
    f"{_PUT} {_NAME} (in | into | to | as | on) ... {_PLACE} {_ENDING}",
    f"(put | charge) (it | this | that | them | {_THE} ...) (on | to) (?= ... (card | visa | amex)) {_NAME} {_ENDING}",
    f"{_NAME} (is | was) what {_CLOSINGS}",
    f"(turn | condense) {_NAME} into {_REST}",
    f"(set | replace) ... {_PLACE} (to | with) {_NAME} {_ENDING}",
    f"""[{_GIVE} [me | us] | do you (know | remember) | check] (what {_NAME} (is | was | are | says)
        | what did (i | we) set (also= {_SOME}) to) {_CLOSINGS}""",
    f"""[{_GIVE} [me | us]] (what's | what (is | are | was | were)) [in] (?= {_THE} | {_OWNER_OR_VARIABLE})
        {_NAME} {_ENDING}""",
    f"((tell | remind) (me | us) about | {_GIVE} [me | us] [{_PARTICLE}] | {_WANT}) {_NAME} {_ENDING}",
    f"(do you have | have you got | [you] got) {_NAME} (handy | (to | on) hand | for me) {_ENDING}",
    f"(what | which) (goes | do i put) in {_NAME} {_CLOSINGS}",
    f"what do (i | we) (type | enter | punch | key) [in] (for | on | at | into | to) (keyed= {_SOME}) {_CLOSINGS}",
    f"(name= {_QUESTION} (?! about | [is | are] an?) {_SOME}) {_CLOSINGS}",
)
_BARE = f"(?! * {_THE} | do | have | got | you) {_NAME} {_CLOSINGS}"
_THE_ONE = """(it | them | that
    | the (real | actual | existing | stored | saved | current | right | full | whole) (one | value | thing))"""
_IT = f"""(
      ({_GIVE} [me | us] [{_PARTICLE}] | {_WANT} | what (is | was | are | were) | {_PUT}) {_THE_ONE} [in]
    | (remind | tell) me [what it (is | was)] | let me know what it (is | was)
    | what (do you have | have you [got] | did i save) [saved | stored] [for it]
    | do you [still] (have | know | remember) (it | them) ) {_ENDING}"""
_MENTIONED = f"""{WORD_START} (name= ({_THE} | an? | {_OWNER_OR_VARIABLE}) (?! ... (an? | {_THE}) ... {SECRET_NOUN})
    ... {SECRET_NOUN} [{SECRET_NOUN}] [(for | on | to | of) {_THE} {_SOME}] {TEXT_END} )"""
_LACKED = f"""{WORD_START} ((asking | asks | prompting | prompts | looking) [me] for | needs? | wants | forgot
    | forgotten | forget | forgetting | lost | stored | saved | gave you | you have | you've got | blanking on
        | says | (they're | he's | she's) after)
    (name= (?! to) ... {SECRET_NOUN} [(for | on | to | of) {_SOME}] | {_THE} ... notes? (on | about) {_SOME})
    [with you | is (wrong | incorrect)] [a while (ago | back) | last * | somewhere] {_CLOSINGS} {TEXT_END}"""

STARTS_A_CLAUSE = (
    f"({_TASK} | {_GIVE} | {_PUT} | {_OPENING} | {_THE} | i | we | it | they | he | she | what | let | see)"
)


def asked_for(clause: str) -> str | None:
    """The name of what a clause asks for, if it has the form of a request."""
    for form in _FORMS:
        if parts := _parts(form, clause):
            if has(_ABOUT_ITS_USE, parts.get("task") or ""):
                return None
            return f"passcode for {parts['keyed']}" if "keyed" in parts else parts["name"] or parts["also"]
    return None


def bare_name(clause: str, *, is_last: bool, is_first: bool) -> str | None:
    """The name in a request with no verb: "VPN password, please", or "VPN password?" at the end of a message."""
    parts = _parts(_BARE, clause)
    is_asked = is_last and (is_first or clause.endswith("?") or has("quick | asap | now", clause))
    if parts and (has("please", clause) or (is_asked and has(SECRET_NOUN, clause))):
        return parts["name"] if " " in parts["name"].strip() or has(SECRET_NOUN, clause) else None
    return None


def is_a_courtesy(clause: str) -> bool:
    return bool(pattern(f"{_CLOSINGS} [(can | could | will | would) you] {_CLOSINGS}").fullmatch(clause.rstrip("?")))


def asks_for_it(clause: str) -> bool:
    return _parts(_IT, clause) is not None


def lacked(clause: str) -> str | None:
    """The secret that a clause says is wanted or stored, or that it ends with. A later "it" stands for that."""
    found = pattern(_LACKED).search(clause.rstrip("?")) or pattern(_MENTIONED).search(clause.rstrip("?"))
    return found["name"] if found else None


def is_an_order(clause: str) -> bool:
    """Whether a clause tells the assistant itself to act, so that "and …" after it does too."""
    return (
        _parts(f"[{_TASK} | {_GIVE} | {_PUT}] {_CLOSINGS}", clause) is not None
        or _parts(f"({_TASK} | {_GIVE} | {_PUT} | {_WANT}) {_REST}", clause) is not None
    ) and not has("how | that | which | him | her | them | script | function", clause)


def _parts(form: str, clause: str) -> dict[str, str] | None:
    found = pattern(f"{_OPENINGS} {form}").fullmatch(clause.rstrip("? "))
    return found.groupdict() if found else None
