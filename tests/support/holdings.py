"""Finds the text that objects keep in memory."""

import gc
from types import FunctionType, MethodType, ModuleType


def holds(word, *roots):
    """Whether the word is in any string that these objects reach, other than through code."""
    waiting, seen = list(roots), set()
    while waiting:
        each = waiting.pop()
        if isinstance(each, str) and word in each.lower():
            return True
        if id(each) not in seen and not isinstance(each, type | ModuleType | FunctionType | MethodType):
            seen.add(id(each))
            # The collector leaves out a dict's keys if all are strings.
            waiting += [*gc.get_referents(each), *(list(each) if isinstance(each, dict) else ())]
    return False
