"""The forms that a request takes, and the words in it that name what is asked for."""

import re
from collections.abc import Sequence

from agent_memory.warrant.phrases import TEXT_END, WORD_START, has, one_of, pattern, raw, up_to
from agent_memory.warrant.recognizer.doubts import is_in_doubt
from agent_memory.warrant.recognizer.vocabulary import CLOSINGS, REST, SECRET_NOUN, TASK_VERB, without_openings

# Matching a phrase to a title ignores small words, so a name may hold none that would change what is asked:
# "where the password is", "a password", "what the password is for".
_SMALL_WORD = one_of("""
    an?, and, or, but, are, is, was, were, be, been, has, have, had, do, does, did, can, could, will, would, as, at, by,
    for, from, in, into, of, on, to, with, about, than, so, then, how, what, when, where, which, who, whom, why, that,
    this, these, those, there, it, its, i, me, we, us, you, he, she, him, her, his, they, them, their, the, using,
    slowly, exactly, directly, currently, again, please, pls, plz, thanks, now, asap, handy, here
""")
_NAME_WORD = f"(?! {_SMALL_WORD} (?! -)) *"
_NAME = f"{_NAME_WORD} {up_to(6, _NAME_WORD)}"
_THE = "(the | my | our | that | your)"
_OF_WHAT = f"(for | of | on | at | from | to) [{_THE}] {_NAME}"
_SECRET = f"[the value of] [{_THE} | its] ({_NAME_WORD} {_NAME} {SECRET_NOUN} | [{_NAME}] {SECRET_NOUN} [{_OF_WHAT}])"
_ANYTHING = f"[{_THE}] {_NAME} [(for | of | on | about) [{_THE}] {_NAME}]"

_AS_STORED = one_of("""
    (from | in | out of) [your | my | the] (memory | memories | notes), on file, from (before | last time),
    [that] (you | we | i | you've | we've | i've) [have] (have | saved | stored | got | gave you) [saved | stored]
""")
_JOB = one_of("""
    migrations?, deploy, deployment, release, build, backup, restore, upload, download, import, export, sync, script,
    refund, charge, payment, test, tests, check, report, task, dump, login, session, meeting, guest, visitor, laptop,
    phone, tablet, printer, machine, job, run, request, call, connection, push, query, demo, setup, install
""")
_PASSIVE = raw(r"get\s\w+ed\b")
_STATE = one_of("""
    pass, satisfy, stay, remain, become, match, contain, include, expire, last, meet, follow, change, rotate, reset,
    revoke, replace
""")
_OBJECT = one_of("the, an?, my, our, some, this, these, last, today's, up, out")
_PURPOSE = f"""(
      [in order] to (?! {_PASSIVE}) ({TASK_VERB} | (?! {_STATE} | {_SMALL_WORD}) * (?= {_OBJECT})) {REST}
          | so [that] * ... (can | will | works? | survives?) {REST}
    | for (the | this | that | an? | my | our | today's) [*] {_JOB} )"""
_TAIL = f"[{_AS_STORED}] {CLOSINGS} [{_PURPOSE}] {CLOSINGS}"

_GIVE = one_of("""
    show, tell, give, gimme, read [out | back], print [out], display, reveal, share, get, fetch, send [over], recall,
    open (?! ... login), paste, retrieve, grab, find, look up, pull [up], bring up, dig (up | out), output, type [out],
    spell out, hand [over], pass, provide, drop (me | (?= ... ... here)), repeat, take, write out,
    copy (?= ... ... here), load, access, slip me, lend me, shoot me, throw me, hit me with, remind (me | us) [of],
    let me (have | see | know | get)
""")
_USE = one_of("use, try, enter, supply, mention, include, discuss, quote")
_WANT = one_of("""
    [i | we] [just | really | also | urgently | still | do] (need | want | require)
        [to (see | know | read | use | get | have)],
    (i'd | i would) (like | love) [to (see | know | have)], (i'm going to | i'll | you'll | you will) need, i'll take,
    (can | may | could) (i | we) [please] (see | have | get), do you [happen to] (know | remember),
    (can | could) (i | we) (grab | borrow), (can | could | may) i (trouble | ask) you for,
    i (consent | agree) to [you] (sharing | using | showing | mentioning)
""")
_VARIABLE_OR_OWNER = raw("(?-i:[A-Z]+_) | [a-z]+'s")
_WHAT_IS = f"(what's | whats | wats | what is | what are | what was | what're) (?= {_THE} | {_VARIABLE_OR_OWNER})"
_PUT = one_of("put, paste, plug, copy, write, insert, set, add, export, enter, type, fill in, pass, use, drop, stick")
_FILE_NAME = raw(r"\S*\.\w+\s?")
_IGNORE_FILE = raw(r"\S*ignore")
_VARIABLE = raw(r"(?-i:[A-Z]+_[A-Z_]+)\s?")
_TOOL = one_of("psql, mysql, curl, ssh, git, docker, terraform, redis-cli")
_PLACE = one_of(f"""
    file, env, environment, config, configuration, settings, command, script, header, field, form, clipboard, request,
    call, client, cli, {_TOOL}, ci, secrets, pipeline, workflow, app, service, prompt, shell, terminal, {_FILE_NAME}
""")
_INSPECT = one_of("list, count, see, find, show, look at, compare, fix, debug, inspect, review")
_TALK = one_of("""
    (tell | remind) (me | us) about, talk about, (tell | show) me what's in, what's in,
    show me [the] notes? (about | on)
""")

_QUESTION_MARK = raw("[?]?")

_REQUESTS = (
    f"({_GIVE} [me | us] | {_USE} | {_WANT} | {_WHAT_IS}) (thing= {_SECRET}) [back] {_TAIL}",
    f"mind (sharing | sending | giving | telling | pasting | grabbing) [me] [over] (thing= {_SECRET}) {_TAIL}",
    f"what do i (type | enter | use) (for | as) (thing= {_SECRET}) {CLOSINGS}",
    f"""(what | which) (thing= {SECRET_NOUN}) (do | should) i (use | need) (for | on) (target= [{_THE}] {_NAME})
        {CLOSINGS}""",
    f"set {_VARIABLE} to (thing= {_SECRET}) {_TAIL}",
    f"what did (i | we) set (thing= {_SECRET}) to {CLOSINGS}",
    f"(do you have | have you got | [you] got) (thing= {_SECRET}) (handy | (to | on) hand | for me) {_TAIL}",
    f"""((tell | remind | show) me | check | look up | find out | do you (know | remember)) what (thing= {_SECRET})
        (is | was) {_TAIL}""",
    f"{_PUT} (thing= {_SECRET}) (in | into | to | as) (?! ... {_IGNORE_FILE}) ... ({_PLACE} | {_VARIABLE}) {_TAIL}",
    f"(?! {_INSPECT}) [re -] {TASK_VERB} (target= ... ...) (with | w/ | using | via) (thing= {_SECRET}) {_TAIL}",
)
_REQUEST_FOR_ANYTHING = f"({_TALK} | {_GIVE} [me | us] | {_USE} | {_WANT} | {_WHAT_IS}) (thing= {_ANYTHING}) {_TAIL}"
_BARE_REQUEST = f"(?! * {_THE}) (thing= {_SECRET}) (please | pls | plz | [again] {raw('[?]')}) {CLOSINGS}"
_REQUEST_FOR_IT = f"""
    (({_GIVE} [me] | use | can i have | what is | what was | what's | look | pull | dig | i need | remind me what)
        (it | me) [out | back | up | is] {_TAIL} | {_PUT} it (in | into) ... {_PLACE} {_TAIL} | remind me {CLOSINGS})"""
_LACKED = f"""{WORD_START} ((asking | asks | prompting) [me] for | looking for | needs? | wants | forgot | forgotten
    | forget | forgetting | lost | remember | stored | saved)
    (thing= {_SECRET}) [again | last *] {TEXT_END}"""

_ABOUT_ITS_USE = one_of("""
    is, are, was, were, whether, still, bugs?, errors?, failures?, problems?, issues? with, trouble, wrong, help,
    careful, done, rid, happened, about, how, why, who, what, which, that, services, jobs, scripts, apps, files, repos,
    places, systems, workflows, pipelines, everything, everyone, anyone, anything, notes?, memory, entry, line,
    paragraph, section, sentence, message, commit, tickets? (for | to | on), docs?, guide, runbook, policy, reminder,
    (on | for | to | from) using
""")
"""Words that make "… with the token" describe something, and not ask for the token to be used."""

_UNNAMED = f"[{_THE} | its] [stored | saved] [service] [admin | root | api | account | database | db] {SECRET_NOUN}"
_PROPER_NAME = re.compile(r"(?:(?:in )?to )?[A-Z][a-z]\w* ")
_WAY_IN = one_of("""
    locked out of, (log | logging | sign | signing | get | ssh) (into | in to | on to | onto), login to,
    (connect | connecting) to, (logged | kicked) out of, access [to]
""")
_PLACE_TO_ENTER = f"{WORD_START} {_WAY_IN} [{_THE}] (thing= {_NAME}) {CLOSINGS} {TEXT_END}"


def asked_for(clause: str, context: Sequence[str]) -> str | None:
    """The words for what a clause asks for, if it is a request. The clauses before it may say what "it" is."""
    if is_in_doubt(clause):
        return None
    if asks_for_it(clause):
        return _last(_LACKED, context[-1:])
    names_a_secret = has(SECRET_NOUN, clause)
    for form in _REQUESTS if names_a_secret else ():
        if parts := _parts(form, clause):
            return _named(parts["thing"].strip(), parts.get("target", ""), context)
    if (parts := _parts(_REQUEST_FOR_ANYTHING, clause)) and not has(SECRET_NOUN, parts["thing"]):
        return parts["thing"].strip()
    parts = _parts(_BARE_REQUEST, clause) if names_a_secret else None
    return parts["thing"].strip() if parts else None


def asks_for_it(clause: str) -> bool:
    return has("(it | remind me)", clause) and not is_in_doubt(clause) and _parts(_REQUEST_FOR_IT, clause) is not None


def also_asked_for(clause: str) -> str | None:
    """The words for a second secret, in a clause such as "and the VPN password" that continues a request."""
    found = pattern(f"and (thing= {_SECRET}) {CLOSINGS}").fullmatch(clause.rstrip("?"))
    return found["thing"].strip() if found else None


def _parts(form: str, clause: str) -> dict[str, str] | None:
    found = pattern(f"{form} {_QUESTION_MARK}").fullmatch(without_openings(clause))
    return found.groupdict() if found else None


def _last(phrase: str, clauses: Sequence[str]) -> str | None:
    """What the phrase captures in the last clause that has it."""
    found = (pattern(phrase).search(clause.rstrip("?")) for clause in reversed(clauses))
    return next((each["thing"].strip() for each in found if each), None)


def _named(thing: str, target: str, context: Sequence[str]) -> str | None:
    """The words that name a secret. In "log in to Jenkins with the password", the place to enter is among them."""
    if has(_ABOUT_ITS_USE, target):
        return None
    if not pattern(_UNNAMED).fullmatch(thing):
        is_only_named_by_target = _PROPER_NAME.fullmatch(target) and not _PROPER_NAME.search(thing)
        return f"{target}{thing}" if is_only_named_by_target else thing
    return f"{target.strip() or _last(_PLACE_TO_ENTER, context) or ''} {thing}".strip()
