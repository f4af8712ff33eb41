"""Lets a form that is sent twice, by a double click or a reload, act once. The memory of that is this process's."""

import hmac
from collections import OrderedDict
from collections.abc import Callable
from threading import Condition
from typing import NamedTuple

from starlette.responses import Response

from agent_memory.common.times import MINUTE, Clock
from agent_memory.console.context import PageContext
from agent_memory.errors import Conflict

_REPLY_LASTS = MINUTE
_MOST_REPLIES, _MOST_POSTS = 200, 20_000


class _Answered(NamedTuple):
    post: bytes
    reply: Response
    at: int


class Repeats:
    """A post repeats another if it has the same session, path and fields, among them the nonce of its page.

    Only a session's last reply is given again, and only briefly, since an older one may no longer be true. It may show
    a new token, so it is never written anywhere.
    """

    def __init__(self, clock: Clock) -> None:
        self._clock, self._changed = clock, Condition()
        self._running: set[bytes] = set()
        self._done: OrderedDict[bytes, None] = OrderedDict()
        self._last: OrderedDict[str, _Answered] = OrderedDict()

    def once(self, ctx: PageContext, admit: Callable[[], None], act: Callable[[], Response]) -> Response:
        """Call `admit` and `act`, unless the form has acted already. A post that failed may be sent again."""
        session, post = ctx.csrf, _digest(ctx)
        with self._changed:
            self._changed.wait_for(lambda: post not in self._running)
            self._forget_old_replies()
            is_done, last = post in self._done, self._last.get(session)
            if not is_done:
                self._running.add(post)
                self._last.pop(session, None)
        if is_done:
            return _again(last.reply if last and last.post == post else None, admit)
        try:
            admit()
            reply = act()
            if ctx.field("nonce") and reply.status_code < 400:
                self._remember(session, _Answered(post, reply, self._clock()))
            return reply
        finally:
            with self._changed:
                self._running.remove(post)
                self._changed.notify_all()

    def _remember(self, session: str, answered: _Answered) -> None:
        with self._changed:
            self._last.pop(session, None)
            self._done[answered.post], self._last[session] = None, answered
            for kept, most in ((self._done, _MOST_POSTS), (self._last, _MOST_REPLIES)):
                if len(kept) > most:
                    kept.popitem(last=False)

    def _forget_old_replies(self) -> None:
        while self._last and next(iter(self._last.values())).at + _REPLY_LASTS <= self._clock():
            self._last.popitem(last=False)


def _again(reply: Response | None, admit: Callable[[], None]) -> Response:
    # A redirect shows nothing, and its action may be what ended the session.
    if not (reply and "Location" in reply.headers):
        admit()
    if not reply:
        raise Conflict("form_used", "This form was sent already, so nothing more was done.")
    return reply


def _digest(ctx: PageContext) -> bytes:
    return hmac.digest(ctx.csrf.encode(), ascii((ctx.here, ctx.form.multi_items())).encode(), "sha256")
