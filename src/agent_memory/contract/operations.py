"""The table of all operations. Each is declared in the module of its feature, beside its request and its reply."""

from agent_memory.contract import (
    audit,
    bulk_import,
    consent,
    conversations,
    events,
    identity,
    proposals,
    recall,
    subjects,
    write,
)
from agent_memory.contract.operation import Operation
from agent_memory.contract.view import View

OPERATIONS: list[Operation[View]] = [
    each
    for module in (recall, write, conversations, subjects, proposals, bulk_import, events, identity, consent, audit)
    for each in vars(module).values()
    if isinstance(each, Operation)
]
