"""Lets a form that is sent twice, by a double click or a reload, act once."""

import hmac
from collections import OrderedDict
from collections.abc import Callable
from contextlib import ExitStack
from threading import Condition
from typing import NamedTuple

from starlette.responses import Response

from agent_memory.common.times import MINUTE, Clock
from agent_memory.console.context import PageContext
from agent_memory.errors import Conflict

_REPLY_LASTS = MINUTE
_MOST_REPLIES = 200


class _Answered(NamedTuple):
    post: str
    reply: Response
    at: int


class Repeats:
    """A post repeats another if it has the same session, path and fields, among them the nonce of its page.

    Only a session's last reply is given again, and only briefly, since an older one may no longer be true. It may show
    a new token, so it stays in this process, and another can only say that the form was sent already.
    """

    def __init__(self, clock: Clock) -> None:
        self._clock, self._changed = clock, Condition()
        self._running: set[str] = set()
        self._last: OrderedDict[str, _Answered] = OrderedDict()

    def once(self, ctx: PageContext, admit: Callable[[], None], act: Callable[[], Response]) -> Response:
        """Call `admit` and `act`, unless the form has acted already. A post that failed may be sent again."""
        session, post = ctx.csrf, _digest(ctx)
        with self._changed:
            self._changed.wait_for(lambda: post not in self._running)
            self._forget_old_replies()
            last = self._last.get(session)
            reply = last.reply if last and last.post == post else None
            if not reply:
                self._running.add(post)
                self._last.pop(session, None)
        if reply:
            # A redirect shows nothing, and its action may be what ended the session.
            if "Location" not in reply.headers:
                admit()
            return reply
        try:
            admit()
            return self._first(ctx, post, act) if ctx.field("nonce") else act()
        finally:
            with self._changed:
                self._running.remove(post)
                self._changed.notify_all()

    def _first(self, ctx: PageContext, post: str, act: Callable[[], Response]) -> Response:
        session = ctx.csrf
        # Someone who has not logged in must not be able to fill the table.
        with _claimed(ctx, post) if ctx.is_admitted else ExitStack() as unless_it_works:
            if (reply := act()).status_code >= 400:
                return reply
            unless_it_works.pop_all()
        with self._changed:
            self._last.pop(session, None)
            self._last[session] = _Answered(post, reply, self._clock())
            if len(self._last) > _MOST_REPLIES:
                self._last.popitem(last=False)
        return reply

    def _forget_old_replies(self) -> None:
        while self._last and next(iter(self._last.values())).at + _REPLY_LASTS <= self._clock():
            self._last.popitem(last=False)


def _claimed(ctx: PageContext, post: str) -> ExitStack:
    """Claim a post for this request. Closing the result gives the claim up."""
    if not ctx.service.posts.claim(post):
        raise Conflict("form_used", "This form was sent already, so nothing more was done.")
    claim = ExitStack()
    claim.callback(ctx.service.posts.release, post)
    return claim


def _digest(ctx: PageContext) -> str:
    return hmac.digest(ctx.csrf.encode(), ascii((ctx.here, ctx.form.multi_items())).encode(), "sha256").hex()
