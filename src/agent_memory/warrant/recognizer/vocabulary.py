"""The words that requests and the clauses around them share."""

from agent_memory.warrant.phrases import one_of, pattern, raw, up_to

REST = raw(r".*")
"""Whatever is left of a clause."""

SECRET_NOUN = one_of("""
    passwords?, pass, passwd, pasword, pwd?, passphrase, passcode, pin, codes?, combination, keys?, tokens?, secrets?,
    credentials?, creds, login [details | info], auth, seed [phrase], recovery phrase, connection string, url, dsn, pat
""")

TASK_VERB = one_of("""
    connect, reconnect, log (in | into | on | onto), login, sign, ssh, sftp, ftp, authenticate, auth, access, unlock,
    open, join, mount, decrypt, encrypt, unzip, extract, unseal, disarm, get (in | into | on | onto | online | back in),
    pair, run, rerun, re-run, retry, try, execute, start, restart, reboot, launch, spin up, bring up, trigger, kick off,
    invoke, deploy, redeploy, release, publish, ship, push, pull, clone, build, rebuild, install, provision, apply, tag,
    merge, upload, download, fetch, sync, import, export, dump, load, back up, restore, migrate, copy, transfer, move,
    seed, call, hit, curl, query, request, ping, poll, subscribe, post, send, notify, submit, register, renew, refund,
    pay, configure, set up, setup, set, wire up, hook up, enable, activate, add, create, generate, mint, issue, make,
    update, purge, flush, clear, invalidate, scale, bump, fix, finish, complete, resume, continue, process, translate,
    geocode, paste, edit, answer, charge, review, reconcile, find, fill in, show, print, turn (on | off), get into,
    grant, check, verify, validate, test, debug, inspect, look (at | up), see, count, list, compare, read, get, grab,
    type, enter
""")
"""What one does with a credential in hand. Verbs that act on the credential, such as "rotate", are not among them."""

_POLITE_OPENING = one_of("""
    btw, um, argh, hmm, well, claude, first, next,
    (any chance | is there any way | do you think) (you | u) (can | could), (would | do) you (?= mind),
    would you be able to, go (?! ahead | for), remind me (?= what's | whats), yo,
    yes, yeah, yep, ok, okay, sure, alright, right, now,
    hi, hey, hello, oh, ugh, so, and, also, then, please, pls, plz, just, kindly, quick, quickly, let's, lets,
    go ahead [and], (can | could | would | will) (you | u | ya), help me, i (need | want) you to, i'd like you to,
    you (can | could | may | should), (you're | you are) (allowed | free | ok | cleared | authorized | authorised) to,
    feel free to, i (allow | authorize | authorise | permit) you to,
    (you have [my] | i give you) (permission | ok | go-ahead) to, (it's | its | it is) (ok | okay | fine) [for you] to
""")
_OPENINGS = up_to(4, _POLITE_OPENING)

POLITE_CLOSING = one_of("""
    please, pls, plz, thanks, thank you, thx, ty, again, [right] now, right away, straight away, immediately, slowly,
    exactly, directly, in full, in plain text, these days, currently, at the moment, for them, my way, over here,
    for a (sec | second | moment), quick, urgently, already, (off | from) you, asap, [right | in] here, real quick,
    quickly, one more time, (with | to | for) (me | us), for (this | that | it) [one | task | job | step], this time,
    today, for now, then, once more, handy, to hand, on hand, tia, mate, (in | into) [the | this] chat, by any chance
""")
CLOSINGS = up_to(3, POLITE_CLOSING)


def without_openings(clause: str) -> str:
    """The clause after its polite opening words, such as "ok, can you please". The "so" of "so I can" stays."""
    openings = pattern(f"(?! so [that] * can) {_OPENINGS}").match(clause)
    return clause[openings.end() if openings else 0 :]
