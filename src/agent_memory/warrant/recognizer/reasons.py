"""Tells a reason for needing a secret: something is failing, something is needed, or the user is in the middle of a job."""

from agent_memory.warrant.phrases import TEXT_END, WORD_START, has, one_of, pattern, raw
from agent_memory.warrant.recognizer.vocabulary import OPENINGS

_STATUS_CODE = raw(r"40[137]s?(?!\w)\s?")
_TROUBLE = one_of(f"""
    down, broken, broke, failing, fails?, failed, failures?, stuck, locked, expired, expires, crashed, crashing, hanging, died,
    dead, offline, red, full, waiting, timing out, timed out, (logged | signed | kicked | kicking | booted) [me | us] (out | off),
    rejected, rejecting, rejects, refused, blocked, errors?, erroring, acting up, slow, empty, missing, unreachable, due,
    dropped, dropping, disconnected, wiped, reset, lost, denied, unauthorized, unauthorised, forgot, forgotten, forgetting, i [*] forget,
    misbehaving, flaky, hung, frozen, unhappy, bounced, gone, logged out, stopped, out of, 500s?, misplaced, blanking, outage, incident, paged, firing, throwing, complaining, bouncing, {_STATUS_CODE}
""")
_NEED = one_of("""
    needs?, needed, requires?, required, wants (?! to know), (have | has | got | want | like | trying | about | time | ready | going | supposed) to, gotta,
    wanna, (asking | prompting) (me | for), prompts (me | for), so [that] ... can, (it's | its | it is | this is) for
""")
_OCCASION = one_of("""
    new (laptop | phone | machine | computer | mac | hire | starter | device), (is | are) here, arrived, guests?, visitors?,
    in * (min | mins | minutes), on (call | site), in a (hurry | rush), urgent, deadline, (deploy | release) (day | time)
""")
_DOING = one_of("""
    doing, running, setting, deploying, debugging, fixing, working, configuring, installing, reinstalling, migrating, restoring,
    connecting, reconnecting, logging, signing, onboarding, rebuilding, building, updating, upgrading, uploading, publishing,
    releasing, travell?ing, standing, sitting, testing (the | an? | our | my), checking (the | an? | our | my), wiring,
    hooking, adding, writing (the | an?), heading, investigating, troubleshooting, finishing, shipping, pushing, cutting, moving,
    importing, exporting, preparing, prepping, starting, spinning, provisioning, refreshing, reconciling, filling, patching,
    looking (into | at), outside, at (the | home | a), in the (office | lobby | middle), on (the (train | road) | my (phone | laptop))
""")
_BUSY = f"{OPENINGS} [i'm | im | i am | we're | we are] [just | still | currently | finally] {_DOING}"

_CANNOT = one_of("can't, cant, cannot, couldn't, won't, wont, isn't, aren't, doesn't, didn't, unable to, not able to, not")
_WORK = one_of("""
    (log | logging | sign) (in | into | on), login, get (in | into | on | onto | online), connect, connecting, access, reach,
    authenticate, authenticating, push, pull, deploy, start, starting, ssh, unlock, (let | letting) me in, work, working,
    load, loading, boot, come up, remember, recall, find
""")
_OBSTACLE = f"""{WORD_START} (
      {_CANNOT} [seem to | even] {_WORK} [... without it] | (can | i) never remember | (don't | dont) (remember | recall)
    | (don't | dont) have it (?= saved | handy | on | with | here | {TEXT_END})
    | [says | saying] ((access | permission) denied | (auth | authentication | login) failed | (wrong | invalid | bad) (password | credentials))
    | (not | isn't) (saved [(in | on) (my | this) *] | (in | on) (my | this) (keychain | browser | machine | laptop | phone))
    | asks [me] for | (asking | prompting) [me] for (a password | one | credentials) | password prompt
    | (needs? | wants | requires) (a password | credentials | creds | auth | a token | a key | a login) )"""


def plainly(clause: str) -> str:
    """The clause with "failing" for each obstacle such as "can't log in", which only sounds like a negation or a report."""
    return pattern(_OBSTACLE).sub("failing ", clause).strip()


def is_a_reason(clause: str) -> bool:
    return has(f"({_TROUBLE} | {_NEED} | {_OCCASION})", clause) or bool(pattern(_BUSY).match(clause))
