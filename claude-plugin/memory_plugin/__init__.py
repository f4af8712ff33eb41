"""The plugin for Claude Code and Codex, in Python 3.9's standard library. It avoids the slow `typing` and `pathlib`."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    Json = dict[str, Any]
else:
    Json = dict

CLAUDE_CODE, CODEX = "claude-code", "codex"


class Failure(Exception):
    """An error whose message is shown to the person, and so holds no memory text or credential."""

    def __init__(self, message: str, status: int = 0) -> None:
        super().__init__(message)
        self.status = status
