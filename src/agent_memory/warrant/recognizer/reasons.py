"""Knows the reasons for needing a secret: something is failing, something is needed, or the user is at work."""

from agent_memory.warrant.phrases import TEXT_END, WORD_START, has, one_of, pattern, raw

_STATUS_CODE = raw(r"40[137]s?(?!\w)\s?")
_TROUBLE = one_of(f"""
    down, broken, broke, failing, fails?, failed, failures?, stuck, locked, expired, expires, crashed, crashing,
    hanging, died, dead, offline, red, full, waiting, timing out, timed out,
    (logged | signed | kicked | kicking | booted) [me | us] (out | off), rejected, rejecting, rejects, refused, blocked,
    errors?, erroring, acting up, slow, empty, missing, unreachable, due, dropped, dropping, disconnected, wiped, reset,
    lost, denied, unauthorized, unauthorised, forgot, forgotten, forgetting, i [*] forget, misbehaving, flaky, hung,
    frozen, unhappy, bounced, gone, logged out, stopped, out of, 500s?, misplaced, blanking, outage, incident, paged,
    firing, throwing, complaining, bouncing, {_STATUS_CODE}
""")
_NEED = one_of("""
    needs?, needed, requires?, required, wants (?! to know),
    (have | has | got | want | like | trying | about | time | ready | going | supposed) to, gotta, wanna,
    asking (me | for), prompting, prompts (me | for), so [that] ... can, (it's | its | it is | this is) for
""")
_OCCASION = one_of("""
    (i'll | i will) (paste | put | plug | type | enter | add | use) it (in | into | to | for | on),
    new (laptop | phone | machine | computer | mac | hire | starter | device),
    (is | are) (here | outside | downstairs | at (reception | the door)), looking for, been (a while | ages), mistyped,
    arrived, guests?, visitors?, in * (min | mins | minutes), on (call | site), in a (hurry | rush), urgent, deadline,
    (deploy | release) (day | time)
""")
_DOING = one_of("""
    doing, running, setting, deploying, debugging, fixing, working, configuring, installing, reinstalling, migrating,
    restoring, connecting, reconnecting, logging, signing, onboarding, rebuilding, building, updating, upgrading,
    uploading, publishing, releasing, travell?ing, standing, sitting, testing (the | an? | our | my),
    checking (the | an? | our | my), wiring, hooking, adding, writing (the | an?), heading, investigating,
    troubleshooting, finishing, shipping, pushing, cutting, moving, importing, exporting, preparing, prepping, starting,
    spinning, provisioning, refreshing, reconciling, filling, patching, comparing, pairing, creating, editing,
    reviewing, loading, syncing, backing up, verifying, printing, packaging, integrating, launching, rolling, seeding,
    querying, auditing, cloning, helping, visiting, looking (into | at), outside, at (the | home | a),
    in the (office | lobby | middle), on (the (train | road) | my (phone | laptop))
""")
_BUSY = f"[i'm | im | i am | we're | we are] [just | still | currently | finally] {_DOING}"

_CANNOT = one_of(
    "can't, cant, cannot, couldn't, won't, wont, isn't, aren't, doesn't, didn't, unable to, not able to, not"
)
_WORK = one_of("""
    (log | logging | sign) (in | into | on), login, get (in | into | on | onto | online), connect, connecting, access,
    reach, authenticate, authenticating, push, pull, deploy, start, starting, ssh, unlock, (let | letting) me in, work,
    working, load, loading, boot, come up, remember, recall, find
""")
_ERROR = one_of("""
    (access | permission) denied, [password] (auth | authentication | login) (failed | required),
    (wrong | invalid | bad | incorrect) (password | credentials | token | key)
""")
_QUOTE = raw("[\"'“”]")
_OBSTACLE = f"""{WORD_START} (
      {_CANNOT} [seem to | even] {_WORK} [... without it] | (can | i) never remember
          | (don't | dont) (remember | recall)
    | (didn't | never) (write it down | save it | memorize it) | left my ... (at home | behind | upstairs)
    | (don't | dont | doesn't) have it (?= saved | handy | on | with | here | {TEXT_END})
    | [says | saying] {_ERROR}
    | (not | isn't) (saved [(in | on) (my | this) *]
        | (in | on) (my | this) (keychain | browser | machine | laptop | phone))
    | asks [me] for | (asking | prompting) [me] for (a password | one | credentials) | password prompt
    | (needs? | wants | requires) (a password | credentials | creds | auth | a token | a key | a login) )"""


def plainly(clause: str) -> str:
    """The clause with "failing" for each obstacle such as "can't log in", which only sounds like a negation."""
    return pattern(_OBSTACLE).sub("failing ", clause).strip()


def unquote_errors(message: str) -> str:
    """The message without the quotation marks around an error such as "access denied", which quotes nobody."""
    return pattern(f"{_QUOTE} (error= {_ERROR}) {_QUOTE}").sub(r"\g<error>", message)


def is_a_reason(clause: str) -> bool:
    return has(f"({_TROUBLE} | {_NEED} | {_OCCASION})", clause) or bool(pattern(_BUSY).match(clause))
