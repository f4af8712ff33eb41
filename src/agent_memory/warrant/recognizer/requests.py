"""The forms that a request takes, and the words in it that name what is asked for.

Verbs and nouns are without number, but English has few small words. So a name ends at the first of those, and an order
is a clause that begins with none.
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
    (would | do) you mind, mind, be able to, be (so kind as | kind enough) to,
    (i need | i want | i'd like | i allow | i authorize | i authorise) you to,
    (you're | you are) (allowed | free | ok | cleared | authorized | authorised) to, feel free to,
    (you have [my] | i give you) (permission | ok | go-ahead) to, (it's | its | it is) (ok | okay | fine) [for you] to
""")
_OPENINGS = up_to(4, _OPENING)
_SUBJECT = one_of(
    "i, i'm, i'd, i'll, i've, we, we're, we'd, we'll, we've, you, you're, you've, he, she, they, it, it's"
)
_AUXILIARY = one_of(
    "is, are, was, were, be, been, has, have, had, does, did, will, would, can, could, should, must, may"
)
_PREPOSITION = one_of("""
    for, of, on, to, at, off, from, in, into, onto, with, without, as, by, about, over, up, out, back, via, through,
    using, before, after, ahead, under, inside, per, like, than, against
""")
_SMALL_WORD = one_of(f"""
    {_SUBJECT}, {_AUXILIARY}, {_PREPOSITION}, and, or, but, so, that, which, who, what, when, where, while, why, how,
    if, please, thanks, thank, thx, ta, cheers, xx?, tia, ty, again, now, here, there, then, asap, quick, quickly,
    urgently, today, too, first, mate, handy, aloud, slowly, verbatim, filled, included, unmasked, exactly, immediately,
    currently, me, us, them, real quick, right (now | away | here | in), one (more | per), once, word for, these days,
    this time, * by (digit | letter | character)
""")
_ON_THE_SECRET = one_of("""
    rotate, reset, change, replace, swap, revoke, delete, remove, rename, move, mark, tag, label, redact, mask, scrub,
    compare, confuse, deal, help, explain, describe, document, discuss, define, list, find, search, grep, scan, audit,
    remind, tell, show, ask, give, avoid, keep, leave, forget, careful, thanks, good, nice, problems?, issues?, trouble,
    done, stuck, something, nothing, everything, anything, someone, somebody, anyone, everyone, do, got, went, ran
""")
"""First words after which "… with the token" does not ask for the token to be used."""
_NOT_A_COMMAND = raw(r"\w{3,}(?<!e)ed\b|\w{2,}ing\b|\w+[^s\W]s\b|\w+'s\b")
_TASK = f"((?! {_SMALL_WORD} | {_THE} | an? | this | {_ON_THE_SECRET} | {_NOT_A_COMMAND}) *)"
"""A verb that tells the assistant to do some work."""
_GIVE = one_of("""
    show, showing, tell, telling, give, giving, read, reading, print, display, reveal, share, sharing, get, getting,
    fetch, send, sending, recall, open (?! ... login), paste, fetching, retrieve, grab, grabbing, find, finding, look,
    looking, pull, pulling, bring, dig, digging, output, type, spell, hand, pass, provide, drop me, repeat, list, copy,
    load, echo, shoot, throw, hit me with, remind (me | us) [of | about], let (me | us) (have | see | know | get), use,
    enter, quote, mention, include, discuss, summarise, summarize, recap, (walk | talk | take | run) me through,
    talk about, (fill me in | catch me up | brief me | (refresh | jog) my memory) (on | about), fill in,
    (swap | plug | put | type) in, drop (?= (the | my | our) ... ... here), go (over | through), (lay | laying) out,
    reread, dictate, copy me, supply, try, autofill, apply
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
_ENDING = f"""{_CLOSINGS} [(
      [in order] to (?! {_PASSIVE} | be | stay | remain | have | expire | {_ON_THE_SECRET} | {_THE} | him | them
        | {raw("(?-i:[A-Z])")}) * | to (compare | give | show)
    | for (it | this | that | these | auth | authentication) | in | into | as | at the (top | bottom) | on screen
    | before | while | ahead | so | [that] (i | we | you | i've | we've | you've)
) {_REST}]"""
"""What may follow a name and leave it the thing that is wanted: a purpose, a manner, a place, or whence it came."""
_ENDING_OF_A_USE = f"({_ENDING} | (for | on | at | and) {_REST})"
_HOW_MUCH_OF = one_of(
    "(one | all | any) of, all (?= my | our | the), everything (in | from), the (value | figures) (of | from)"
)
_WORDS = up_to(7, f"(?! {_SMALL_WORD}) *")
_JOINS_A_NAME = one_of("for, of, on, to, at, off, from, in, about, against, and")
_NAME = f"""[{_HOW_MUCH_OF}] (name= (?! an? | some | any | all | every | {_SMALL_WORD}) * {_WORDS}
    {up_to(2, f"{_JOINS_A_NAME} (?! {_SMALL_WORD}) * {_WORDS}")} )"""
_SHORT_NAME = f"[{_HOW_MUCH_OF}] (name= (?! an? | some | any | all | every | {_SMALL_WORD}) * {_WORDS})"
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

_BY_MEANS_OF = f"""((with | through | via | including) (?= ... ... ({SECRET_NOUN} | webhook)) | using | based on
    | (from | according to) (?! {_THE} notes) (?= ... ... (notes? | list | plan)))"""
_WORK = f"{_TASK} (task= {raw('.*?')}) {WORD_START}"
_FORMS = (
    *(
        form
        for name in (_NAME, _SHORT_NAME)
        for form in (
            f"{_WORK} {_BY_MEANS_OF} {name} {_ENDING_OF_A_USE}",
            f"(use | include | export | try | take) {name} {_ENDING_OF_A_USE}",
            f"{_PUT} (?! in) {name} (in | into) (?! {_REST} {WORD_START} {_NO_PLACE_TO_USE_IT}) {_REST}",
            f"{_PUT} {name} (to | as | on) ... {_PLACE} {_ENDING}",
            f"(set | replace) ... {_PLACE} (to | with) {name} {_ENDING}",
            f"""[{_GIVE} [me | us]] (what's | what (is | are | was | were)) [in] (?= {_THE} | {_OWNER_OR_VARIABLE})
                {name} {_ENDING}""",
            f"((tell | remind) (me | us) about | {_GIVE} [me | us] [{_PARTICLE}] | {_WANT}) {name} {_ENDING}",
        )
    ),
    f"(put | charge) (it | this | that | them | {_THE} ...) (on | to) (?= ... (card | visa | amex)) {_NAME} {_ENDING}",
    f"(turn | condense) {_SHORT_NAME} into {_REST}",
    f"{_NAME} (is | was) what {_CLOSINGS}",
    f"[{_GIVE} [me | us] | do you (know | remember) | check] what {_NAME} (is | was | are | says) {_CLOSINGS}",
    f"[{_GIVE} [me | us]] what did (i | we) set {_SHORT_NAME} to {_CLOSINGS}",
    f"(do you have | have you got | [you] got) {_NAME} (handy | (to | on) hand | for me) {_ENDING}",
    f"(what | which) (goes | do i put) in {_NAME} {_CLOSINGS}",
    f"what do (i | we) (type | enter | punch | key) [in] (for | on | at | into | to) (keyed= {_SOME}) {_CLOSINGS}",
    f"[(tell | remind) (me | us)] (name= {_QUESTION} (?! about | [is | are] an?) {_SOME}) {_CLOSINGS}",
)
_BARE = f"(?! * {_THE} | do | have | got | you) {_NAME} {_CLOSINGS}"
_THE_ONE = """(it | them | that | the one (?= you)
    | the (real | actual | existing | stored | saved | current | right | full | whole) (one | value | thing))"""
_IT = f"""(
      ({_GIVE} [me | us] [{_PARTICLE}] | {_WANT} | what (is | was | are | were) | {_PUT} | fill | plug) {_THE_ONE}
        [in [there]]
    | (remind | tell) me [what it (is | was)] | let me know what it (is | was)
    | what (do you have | have you [got] | did i save) [saved | stored] [for it]
    | do you [still] (have | know | remember) (it | them) ) {_ENDING}"""
_MENTIONED = f"""{WORD_START} (name= ({_THE} | an? | {_OWNER_OR_VARIABLE} | for | wants | needs | forgot)
    {up_to(4, f"(?! {_SMALL_WORD} | {_THE}) *")}
    {SECRET_NOUN} [(for | on | to | of) {_THE} {_WORDS}] | {_THE} ... notes? (on | about) {_SOME} {TEXT_END})"""

_NO_PART_OF_A_NAME = f"{raw('^')} (an? | for | wants | needs | forgot)"

STARTS_A_CLAUSE = f"({_GIVE} | {_PUT} | {_OPENING} | {_THE} | {_SUBJECT} | what | let | see | check | run | work out)"


def asked_for(clause: str) -> list[str]:
    """The names that a clause may be asking for, if it has the form of a request."""
    readings = filter(None, (_parts(form, clause) for form in _FORMS))
    return [
        f"passcode for {parts['keyed']}" if "keyed" in parts else parts["name"]
        for parts in readings
        if not has(_ABOUT_ITS_USE, parts.get("task") or "")
    ]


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


def mentioned(clause: str) -> list[str]:
    """The secrets that a clause speaks of. A later "it" stands for one of them."""
    names = (found["name"] for found in pattern(_MENTIONED).finditer(clause.rstrip("?")))
    return [pattern(_NO_PART_OF_A_NAME).sub("", name) for name in names]


def is_an_order(clause: str) -> bool:
    """Whether a clause tells the assistant itself to act, so that "and …" after it does too."""
    return (
        _parts(f"[{_TASK} | {_GIVE} | {_PUT}] {_CLOSINGS}", clause) is not None
        or _parts(f"({_TASK} | {_GIVE} | {_PUT} | {_WANT}) {_REST}", clause) is not None
    ) and not has("how | that | which | him | her | them | script | function", clause)


def _parts(form: str, clause: str) -> dict[str, str] | None:
    found = pattern(f"{_OPENINGS} {form}").fullmatch(clause.rstrip("? "))
    return found.groupdict() if found else None
