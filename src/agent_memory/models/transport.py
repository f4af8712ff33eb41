"""How the server calls other services over HTTP: models' endpoints, the model hub and the webhook."""

import ipaddress
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from email.utils import parsedate_to_datetime
from functools import cache
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from agent_memory.errors import Unavailable
from agent_memory.models.rate_limits import RateLimited

if TYPE_CHECKING:
    import ssl

    import httpx2

# 529 is how Anthropic's API says that it is overloaded.
_TOO_BUSY = (429, 529)


class Refused(Unavailable):
    """The service answered with an error status. Its body is left out, since it may echo what was sent."""

    def __init__(self, http_status: int) -> None:
        super().__init__(f"HTTP {http_status}")
        self.http_status = http_status


def client_for(url: object, **options: Any) -> "httpx2.Client":
    """A client that reaches this machine directly, and any other through the proxy that the environment names."""
    import httpx2

    if is_on_this_machine(url):
        # A client that is given a transport reads no proxy variable.
        return httpx2.Client(transport=httpx2.HTTPTransport(verify=_tls()), **options)
    with proxy_errors():
        return httpx2.Client(verify=_tls(), **options)


@cache
def _tls() -> "ssl.SSLContext":
    """The shared TLS context. Reading the trusted certificates can take longer than a model's answer."""
    import httpx2

    return httpx2.create_ssl_context()


def is_on_this_machine(url: object) -> bool:
    host = (urlsplit(str(url)).hostname or "").removesuffix(".")
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host == "localhost" or host.endswith(".localhost")
    address = getattr(address, "ipv4_mapped", None) or address
    return address.is_loopback or address.is_unspecified


@contextmanager
def proxy_errors() -> Iterator[None]:
    """Explains why a client could not be built. The library's own message would quote the proxy's password."""
    import httpx2

    variables = "ALL_PROXY, HTTPS_PROXY or HTTP_PROXY"
    try:
        yield
    except ImportError:
        raise Unavailable(f"{variables} names a SOCKS proxy, which needs: pip install socksio") from None
    except (ValueError, httpx2.InvalidURL):
        raise Unavailable(f"{variables} is not the URL of an HTTP or SOCKS5 proxy") from None


def url_under(base: object, path: str) -> str:
    """The base URL with a path added to its own. Its query, such as Azure's `api-version`, stays at the end."""
    parts = urlsplit(str(base))
    return parts._replace(path=f"{parts.path.rstrip('/')}/{path}").geturl()


def require_success(response: "httpx2.Response") -> None:
    """Raises `RateLimited` if the service asks its caller to come back later, and `Refused` for any other error."""
    if response.is_success:
        return
    seconds = _seconds_until(response.headers.get("Retry-After", ""))
    if response.status_code in _TOO_BUSY or (response.status_code == 503 and seconds is not None):
        raise RateLimited(f"HTTP {response.status_code}", seconds)
    raise Refused(response.status_code)


def cause_of(error: Exception) -> str:
    """A few words on a failed call. A library's error is told by its type alone, since its message may echo text."""
    if isinstance(error, Unavailable):
        return error.message
    return "timed out" if is_timeout(error) else type(error).__name__


def is_timeout(error: Exception) -> bool:
    """Whether an error is a time-out, judged by its name: HTTP, `subprocess` and custom back ends share no class."""
    return "Timeout" in type(error).__name__


def _seconds_until(retry_after: str) -> float | None:
    """The seconds that a `Retry-After` header asks for. It holds either a number or a date."""
    with suppress(ValueError):
        return float(retry_after)
    with suppress(ValueError):
        return parsedate_to_datetime(retry_after).timestamp() - time.time()
    return None
