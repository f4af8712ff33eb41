"""Python 3.9 and the standard library alone. A prompt waits for each import, so `typing` and `pathlib` are left out."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    Json = dict[str, Any]
else:
    Json = dict


class Failure(Exception):
    """Its message is for the person, and holds no memory text or credential."""

    def __init__(self, message: str, status: int = 0) -> None:
        super().__init__(message)
        self.status = status
