"""Projects. A project says where a memory applies, such as in one repository. It grants nothing: scopes do that."""

import re

from agent_memory.errors import InvalidInput

MAX_PROJECT_CHARS = 200
PROJECT_FORM = f"a name of 1 to {MAX_PROJECT_CHARS} printable characters, with no space around it and no URL's login"

_LOGIN = re.compile(r"://[^/]*@")


def is_project(name: str) -> bool:
    is_plain = 0 < len(name) <= MAX_PROJECT_CHARS and name.isprintable() and name == name.strip()
    return is_plain and not _LOGIN.search(name)


def check_project(name: str) -> str:
    if not (isinstance(name, str) and is_project(name)):
        raise InvalidInput("invalid_project", f"project: expected {PROJECT_FORM}.")
    return name
