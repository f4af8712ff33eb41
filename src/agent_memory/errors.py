"""Every failure that a caller can meet. Codes are stable; messages never hold memory text or a caller's words."""

import logging
import traceback
from typing import ClassVar

__all__ = [
    "AgentMemoryError",
    "BadSetting",
    "Conflict",
    "Forbidden",
    "Gone",
    "InvalidInput",
    "NotAuthenticated",
    "NotFound",
    "PreconditionFailed",
    "PreconditionRequired",
    "TooLarge",
    "TooManyRequests",
    "Unavailable",
]


class AgentMemoryError(Exception):
    """The base of all errors. `code` is for programs, `status` is the HTTP status, `index` names an import row."""

    status: ClassVar[int] = 500

    def __init__(self, code: str, message: str, index: int | None = None) -> None:
        super().__init__(code, message, index)
        self.code = code
        self.message = message
        self.index = index

    def __str__(self) -> str:
        return self.message

    def __reduce__(self) -> tuple[object, ...]:
        # Pickle's default would call the class with `args`, which the subclasses do not take.
        return _bare, (type(self), *self.args), self.__dict__

    def body(self) -> dict[str, str | int]:
        """The error as REST and MCP report it."""
        row = {} if self.index is None else {"index": self.index}
        return {"error": self.message, "code": self.code, **row}


class InvalidInput(AgentMemoryError):
    status = 400


class NotAuthenticated(AgentMemoryError):
    status = 401


class Forbidden(AgentMemoryError):
    status = 403


class NotFound(AgentMemoryError):
    status = 404


class Conflict(AgentMemoryError):
    status = 409


class Gone(AgentMemoryError):
    status = 410


class PreconditionFailed(AgentMemoryError):
    status = 412


class TooLarge(AgentMemoryError):
    status = 413


class PreconditionRequired(AgentMemoryError):
    status = 428


class TooManyRequests(AgentMemoryError):
    status = 429

    def __init__(self, code: str, message: str, seconds: int) -> None:
        super().__init__(code, f"{message} Try again in {seconds} s.")
        self.seconds = seconds


class Unavailable(AgentMemoryError):
    """A failure that is worth retrying."""

    status = 503

    def __init__(self, message: str) -> None:
        super().__init__("unavailable", message)


class BadSetting(AgentMemoryError):
    def __init__(self, message: str) -> None:
        super().__init__("invalid_setting", message)


def _bare(kind: type[AgentMemoryError], *args: object) -> AgentMemoryError:
    return kind.__new__(kind, *args)


def reportable(error: Exception) -> AgentMemoryError:
    """The error to report to a caller. An unexpected one is logged, and replaced by a generic one."""
    if isinstance(error, AgentMemoryError):
        return error
    logging.getLogger("agent_memory").error("Unexpected %s", without_text(error))
    return AgentMemoryError("internal_error", "Something went wrong. The log says where.")


def without_text(error: BaseException) -> str:
    """An unexpected error's type and frames, for a log. Its message is left out, since it may quote a memory."""
    return f"{type(error).__name__}\n{''.join(traceback.format_tb(error.__traceback__))}".rstrip()
