"""What a page's handler gets: the request's session, form and query, and the means to build its response."""

import hmac
import re
from collections.abc import Callable, Sequence
from datetime import datetime
from functools import cached_property
from typing import TypeVar
from urllib.parse import parse_qsl, quote, urlencode

from starlette.datastructures import ImmutableMultiDict
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response

from agent_memory.access.credentials import new_handle
from agent_memory.access.labels import typed_patterns
from agent_memory.common.times import to_datetime
from agent_memory.console import notices
from agent_memory.console.masking import Mask
from agent_memory.console.rendering import templates
from agent_memory.contract.memory import MemoryView
from agent_memory.errors import AgentMemoryError, Forbidden, InvalidInput, TooManyRequests
from agent_memory.service import Service
from agent_memory.service.authz.viewer import Viewer
from agent_memory.service.review.sharing import lacks_a_grant

COOKIE = "agent_memory_console"
A_PAGE = re.compile(r"(/|(/[\w-][\w.%-]*)+)(\?[!-~]*)?", re.ASCII)
"""A path and a query that cannot lead out of the console."""

_Found = TypeVar("_Found")


class PageContext:
    viewer: Viewer

    def __init__(self, request: Request, service: Service, body: bytes = b"") -> None:
        self.request, self.service = request, service
        self.query, self.path = request.query_params, request.path_params
        self.base = quote(request.scope.get("root_path", ""))
        self.error: AgentMemoryError | None = None
        self.secret = request.cookies.get(COOKIE) or new_handle()
        """The session cookie's value. Before a login it names no session, and only serves to derive the CSRF token."""
        self.form: ImmutableMultiDict[str, str] = ImmutableMultiDict()
        self._body = body
        self.is_admitted = False

    def admit(self, viewer: Viewer) -> None:
        self.viewer, self.is_admitted = viewer, True

    @property
    def csrf(self) -> str:
        """The CSRF token. It is derived from the cookie, so any server process can check it without stored state."""
        return hmac.digest(self.secret.encode(errors="replace"), b"csrf", "sha256").hex()

    @cached_property
    def nonce(self) -> str:
        """Tells this page's forms from those of any other, so that `Repeats` knows one that is sent twice."""
        return new_handle()

    @cached_property
    def now(self) -> datetime:
        return to_datetime(self.service.core.clock())

    def require_own_form(self) -> None:
        """Check the posted form against CSRF. `form` stays empty unless the post came from one of our own pages."""
        pairs = parse_qsl(self._body.decode(errors="replace"), keep_blank_values=True)
        form = ImmutableMultiDict([(name, value.replace("\r\n", "\n")) for name, value in pairs])
        # A neighbouring host or port can plant a cookie, and so know the token, but cannot forge this header.
        site = self.request.headers.get("Sec-Fetch-Site")
        is_from_here = site in (None, "same-origin", "none")
        if site == "same-origin":
            # Keep the form even if its token is stale, as after a login in another tab, to hand its text back.
            self.form = form
        if not (is_from_here and hmac.compare_digest(form.get("csrf", "").encode(), self.csrf.encode())):
            raise Forbidden(
                "csrf_token_required",
                "Nothing was changed: the form is from another site or an earlier login, or cookies are blocked. "
                "Copy what you typed, from below or by going back, and load the form again.",
            )
        self.form = form

    def field(self, name: str) -> str:
        return self.form.get(name, "")

    def patterns(self, name: str) -> list[str] | None:
        """The label patterns in a form field. Blank gives None, for no limit, and `none` gives an empty list."""
        return typed_patterns(self.field(name)) if self.field(name).strip() else None

    def revision_seen(self, name: str = "revision") -> list[int]:
        """The revision that the form was made from, as a precondition. Without one, the list matches no revision."""
        return [int(each) for each in re.findall(r"\A[0-9]{1,18}\Z", self.field(name))]

    def params(self, *names: str) -> dict[str, object]:
        """The named query parameters that are not blank."""
        return {name: value for name in names if (value := self.query.get(name, "").strip())}

    def attempt(self, read: Callable[[], _Found]) -> _Found | None:
        """Call `read`. On invalid input, keep the error and return None, so that the page still shows its filters."""
        try:
            return read()
        except InvalidInput as error:
            self.error = error
            return None

    @property
    def here(self) -> str:
        """The current page's path and query, relative to the console's root."""
        path = quote(self.request.scope["path"]).removeprefix(self.base)
        return _with_query(path, self.query.multi_items())

    def url(self, path: str, **query: object) -> str:
        return self.base + _with_query(path, [(name, str(value)) for name, value in query.items() if value])

    def redirect(self, path: str, notice: str = "", about: Sequence[str] = ()) -> Response:
        """Redirect within the console: an unsafe `path` leads to its root. The next page shows the `Notice`."""
        response = RedirectResponse(self.url(path if A_PAGE.fullmatch(path) else "/"), 303)
        if notice:
            sealed = notices.sealed(notices.Notice(notice, about), self.secret)
            response.set_cookie(notices.COOKIE, sealed, max_age=60, path=self.base, httponly=True, samesite="lax")
        return self._sent(response)

    @property
    def notice(self) -> notices.Notice:
        return notices.opened(self.request.cookies.get(notices.COOKIE, ""), self.secret)

    @property
    def noticed(self) -> list[MemoryView | None]:
        """The memories that the notice names. None stands for one that the viewer may not read, or that is absent."""
        ids = self.notice.about[: notices.MOST_NAMED] if self.is_admitted else ()
        found = self.service.browser.named(self.viewer, ids) if ids else {}
        return [found.get(each) for each in ids]

    @property
    def lacks_a_grant(self) -> bool:
        return lacks_a_grant(self.viewer)

    @cached_property
    def mask(self) -> Mask:
        return Mask(self.service.inspector.policy)

    def render(self, name: str, **context: object) -> Response:
        me = self.viewer if self.is_admitted else None
        text = templates.get_template(f"{name}.html").render(ctx=self, url=self.url, me=me, **context)
        response = HTMLResponse(text, self.error.status if self.error else 200)
        if notices.COOKIE in self.request.cookies:
            response.delete_cookie(notices.COOKIE, self.base)
        if isinstance(self.error, TooManyRequests):
            response.headers["Retry-After"] = str(self.error.seconds)
        return self._sent(response)

    def failure(self, error: AgentMemoryError) -> Response:
        self.error = error
        return self.render("error")

    def _sent(self, response: Response) -> Response:
        response.headers["Cache-Control"] = "no-store"
        if self.secret != self.request.cookies.get(COOKIE):
            headers = self.request.headers
            # These headers can be forged, but that only makes the forger's own cookie stricter.
            schemes = (self.request.url.scheme, headers.get("X-Forwarded-Proto", ""), headers.get("Origin", ""))
            secure = any(each.startswith("https") for each in schemes)
            response.set_cookie(COOKIE, self.secret, path=self.base, secure=secure, httponly=True, samesite="lax")
        return response


Page = Callable[[PageContext], Response]
Pages = dict[str, tuple[Page, Page | None]]
"""For each path, its GET and POST handlers. After a POST fails, the GET handler shows the form with the error."""


def _with_query(path: str, pairs: list[tuple[str, str]]) -> str:
    return f"{path}{'&' if '?' in path else '?'}{urlencode(pairs)}" if pairs else path
