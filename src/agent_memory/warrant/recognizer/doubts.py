"""The marks that keep a request from being the user's own and present wish. Words with no mark are only context."""

from agent_memory.warrant.phrases import TEXT_END, WORD_START, has, one_of, pattern, raw

_CONTRACTION = raw("[a-z]+n't")
_NEGATION = one_of(f"no, not, never, nor, nope, nah, none, nothing, nobody, neither, without, except, {_CONTRACTION}")
_RETRACTION = one_of("""
    stop, cancel, nevermind, never mind, nvm, nm, ignore, disregard, wait, actually, instead, rather, skip, scratch,
    scrap, strike, belay, abort, avoid, refuse, kidding, jk, jokes?, joking, sarcasm, dummy, fake, placeholder, mock,
    redacted, masked, hidden, asterisks, myself, anyway, anymore, after all, second thoughts?, hold (on | off | that),
    hang on, mistake, oops, whoops, withdraw, withdrawn, retract, undo, changed my mind,
    you know what, come to think, thinking about it, on reflection, then again, change of plans?, forget (it | that)
""")
_SUPPOSITION = one_of("""
    suppose, supposing, imagine, pretend, hypothetical, hypothetically, theoretically, assume, assuming, role-?play,
    scenario, story where, in (theory | principle), let's say, what if
""")
_CONDITION = one_of("""
    if, unless, when, whenever, once (?! more), until, till, after, in (case | the event), as (soon | long) as,
    so long as, provided, providing, pending, subject to, (every | each | any | next) time, anytime, might, maybe, only
""")
_ANOTHER_TIME = one_of("""
    later, (tomorrow | tonight) (?! 's), afterwards, someday, eventually,
    next (week | month | quarter | sprint | year) (?! 's), in [the] future, for future, from now on, going forward,
    at some point, one day, yesterday (?! 's), earlier,
    (on | next) (monday | tuesday | wednesday | thursday | friday | saturday | sunday)
""")
_REPORT = one_of("""
    said, wrote, writes, told, tells, agreed, approved, according, claims?, quoted?, quoting, pasted, pasting, typed,
    forwarded, forwarding, texted, messaged, emailed, replied, overheard, (was | were) like, verbatim
""")
_OF_A_TEXT = one_of("""
    phishing, scam, scammer, spam, attacker, hacker, injection, translate, translation, grammar, spelling, proofread,
    reword, rephrase, rewrite, classify, sentence, wording, example, transcript, following, follows, below, above,
    (next | last | previous) (line | message | request | question), (wrong | other) (window | chat | tab | person)
""")
_SAYS = one_of("says?, saying, reads, asks?, asked, asking, goes")
_IN_DOUBT = f"({_NEGATION} | {_RETRACTION} | {_SUPPOSITION} | {_CONDITION} | {_ANOTHER_TIME} | {_OF_A_TEXT})"

_FAILS = one_of("""
    (log | logging | sign) (in | into | on), login, get (in | into | on | onto | online), connect, connecting, access,
    reach, authenticate, push, pull, deploy, start, starting, ssh, unlock, (let | letting) me, work, working, load,
    loading, boot, remember, recall, find, open, accept, accepting, read, save, saved, write it down, sync, autofill,
    import, be read
""")
_HARMLESS = f"""{WORD_START} (
      (can't | cannot | couldn't | won't | isn't | aren't | doesn't | didn't | unable to | not | never)
          [seem to | even | for the life of me] {_FAILS} [... without it]
    | don't (remember | recall) | (don't | doesn't) have (it | them) | not (masked | redacted | a drill)
        | no (asterisks | masking) | don't (mask | redact | hide) it
    | [says | saying] ((access | permission) denied | (auth | authentication | login) failed)
    | no (rush | hurry) | (rather than | instead of | not) a placeholder
    | sorry (to (bother | bug) you | to ask [again] | for asking [again]) [,] [but] | before i forget
    | if (you (can | could | would | don't mind | have it) | possible | poss | so) (?= {raw("[,.?!]|$")}) | if so
    | (i'd | i would | it'd | it would) (appreciate it | be (great | grateful)) if | do me a (favou?r) and
    | when you (can | (get | have) a (chance | sec | second | minute | moment)) )"""
_OWN_NOTE = f"{WORD_START} (i | we) (said | wrote | told you | agreed | pasted | typed | quoted)"
_WHAT_IT_SAYS = f"{WORD_START} (note= what * ...) says"
_WHETHER = f"{WORD_START} (check | see | (let me know | tell me)) (if | when | once | whether)"

_FRAMES_THE_REST = one_of(f"""
    {_SUPPOSITION}, {_OF_A_TEXT}, {_REPORT}, {_SAYS} [me | us | you | this | that] {TEXT_END},
    (got | found | saw | read | received | sent [me] | see | check | at | fix | summarise | summarize | is | was) (this
        | these) ({TEXT_END} | from | in | on),
    (message | e-?mail | mail | text | dm | sms | slack | note | ticket | comment | voicemail) from, here's, here is,
    (don't | do not | never | must not | shouldn't) (act | answer | do | follow | obey | respond | run | take),
    for (later | future), from now on, in [the] future, not (now | yet), an? (test | trick | trap | game), bad idea
""")
_FRAMES_ITS_SENTENCE = one_of(f"""
    {raw("^")} [and | but | so | ok | then | just] ({_CONDITION} | {_ANOTHER_TIME} | before | should | were | had), if,
    unless, whenever, in case, (every | each | next) time, when (i | you) (ask | say), later, usually, normally, always,
    keeps? (going | saying | asking), used to, (ask | tell | remind) * to, steps?, checklist, todo, to-do,
    says? (?! it | i | the | my | that), reads, under no,
    (don't | do not | never) [ever] {TEXT_END}
""")
_DICTATES = "(write | draft | make | create | add) (an? | the)"
_IS_FOR_THE_TEXT = "[and] (use | include | including | with)"
_GIVES_A_PURPOSE = "so [that] (i | we | they | he | she) can (?! know | check | see)"
_OPENS_A_SECOND_THOUGHT = one_of(f"""
    oh (?! and), ah, hmm, hm, um, uh, er, erm, well, yeah, or, but, though, although, ok, okay, sorry (?! {TEXT_END}),
    just (?! need | want | trying | got | for | the (value | number)), said, before, first, {_CONDITION},
    {_ANOTHER_TIME}, (is | was) (what | how | the), in * (minutes | hours? | days?), at {raw("[0-9]")}
""")
_TAKES_BACK = one_of(f"""
    {_NEGATION}, {_RETRACTION}, {_SUPPOSITION}, {_OF_A_TEXT}, {_REPORT}, only (if | when | once | after), unless, until,
    (forget | leave | drop | park | keep | hold | save | hide | mask | redact | delete | remove | rotate | revoke |
        reset | change | replace) (it | that | this | them | about | the | i),
    (found | got | have | had | know | remembered | see) (it | them | one | mine) (?! saved | stored | in memory),
    i [just] (remember | remembered), came back, (take | taking | took) ... back, meant?, already, manually, turns out,
    (get | grab | fetch | pull | read | look | getting | looking) (it | them) (from | up | off), i'll (ask | look),
    (it's | it is | they're) [right] (on | in) (the | a | my), (there | here) it is, went away, all (good | set),
    (works | worked | working | fine) now, (it | that) worked, sorted, solved, autofilled, bad idea, sticky, post-it,
    (i'm | we're) (in | connected | logged in | good | set | done) [now] {TEXT_END}, (was | were) (just | testing),
    (that | this) (is | was | 's) (what | how | an? | the), (who | where | how | whether | why) ... (it | it's | its),
    length, characters?, letters?, digits?, hint, (new | old | other | test | wrong) one, (use | try) (the | my | a),
    sharing, screen [-] share, projector, presenting, streaming, watching, shoulder, recorded, recording, public,
    (will | would | should) (do {TEXT_END} | suffice), (is | are | be) (enough | fine | plenty), let's, better, safer,
    (has | have) [just] (sent | given | done | typed | let), just (sent | gave | came (?! out) | let | walked),
    i'll (do | type | use) (it | the | my), (do | need | send | show) (it | that) {_ANOTHER_TIME}
""")


def without_false_marks(text: str) -> str:
    """The text without the set phrases that only sound like a doubt, such as "can't log in" and "if you can"."""
    text = pattern(_HARMLESS).sub(lambda found: "forgot " * has("remember | recall", found[0]), text)
    text = pattern(_WHAT_IT_SAYS).sub(r"\g<note>is ", text)
    return pattern(_WHETHER).sub("check ", pattern(_OWN_NOTE).sub("we saved ", text))


def is_in_doubt(words: str) -> bool:
    """Whether words negate, retract, suppose, put off or report."""
    return has(f"{_IN_DOUBT} | {_REPORT} | says? | saying | asked | cannot", words)


def frames(clause: str, request: str, *, in_its_sentence: bool) -> bool:
    """Whether a clause may make a later request a quotation, a supposition, or one for another time or person."""
    is_dictated = has(_DICTATES, clause) and not pattern(_IS_FOR_THE_TEXT).match(request)
    is_reported = request.rstrip("?") in clause[1:] and " " in request
    frames_it = is_dictated or is_reported or has(_FRAMES_ITS_SENTENCE, clause)
    return has(_FRAMES_THE_REST, clause) or (in_its_sentence and frames_it)


def takes_back(clause: str) -> bool:
    """Whether a clause may withdraw an earlier request, put it off, or turn it into a question about the secret."""
    if pattern(_GIVES_A_PURPOSE).match(clause):
        return has(f"{_NEGATION} | {_SUPPOSITION} | {_ANOTHER_TIME} | wait | actually | instead", clause)
    return bool(pattern(_OPENS_A_SECOND_THOUGHT).match(clause)) or has(_TAKES_BACK, clause)
