"""One memory's page, and every action on a memory except editing."""

from functools import cache
from itertools import pairwise

from starlette.responses import Response

from agent_memory.access.labels import split_labels
from agent_memory.console.context import PageContext, Pages
from agent_memory.console.differences import between_revisions
from agent_memory.console.masking import has_a_credential
from agent_memory.console.wording import QUESTIONS
from agent_memory.contract.memory import MemoryView, OneMemory
from agent_memory.contract.operations import OPERATIONS
from agent_memory.contract.recall import HISTORY
from agent_memory.contract.write import PUT, RELEASE, WITHDRAW
from agent_memory.errors import Conflict, NotFound

_CHANGES_LISTED = 10
_DONE = {
    "pin": "Pinned. It now leads what your agents are given as they start.",
    "unpin": "Unpinned.",
    "confirm": "Confirmed as still true.",
    "confirm-scope": "It stays where it is, and is out of quarantine.",
    "rescope": "Moved.",
    "approve-guidance": "The guidance is approved.",
    "lift-hold": "The hold is lifted.",
    "release": "Released to agents, until its text changes.",
    "restore": "It is current, and no memory replaces it.",
    "accept-replacement": "The replacement is accepted.",
    "withdraw": "Withdrawn.",
    "erase": "Erased for good.",
}
_ACTIONS = {"lift-hold": RELEASE} | {
    each.route.rpartition("/")[2]: each
    for each in OPERATIONS
    if each.route.startswith("POST /Memory/{id}/") and not each.request
}
"""The operations on one memory that take no fields, by the last part of their path."""


def one(ctx: PageContext) -> Response:
    viewer = ctx.viewer
    around = ctx.service.browser.around(viewer, ctx.path["id"])
    earlier = ctx.service.run(
        HISTORY, viewer, around.memory.id, {"limit": _CHANGES_LISTED, **ctx.params("before")}
    ).revisions
    revisions = earlier if ctx.params("before") else [around.memory, *earlier]
    # A revision that is not classed as a credential can hold the value of one that is, so all are masked alike.
    with_one = [each for each in [around.memory, *revisions] if has_a_credential(each)]
    as_a_whole = next(({"withheld": each.withheld} for each in with_one if each.is_a_credential), {})
    is_masked = bool(with_one) and not ctx.params("reveal")

    @cache
    def masked(revision: int) -> MemoryView:
        memory = next(each for each in revisions if each.revision == revision)
        return ctx.mask(memory.model_copy(update=as_a_whole), *with_one)

    def shown(memory: MemoryView) -> MemoryView:
        return masked(memory.revision) if is_masked else memory

    return ctx.render(
        "memory",
        around=around,
        memory=ctx.mask(around.memory) if is_masked else around.memory,
        has_credential=bool(with_one),
        is_masked=is_masked,
        changes=[(new, old, between_revisions(old, new, shown)) for new, old in pairwise(revisions)],
        oldest=revisions[-1] if revisions else None,
        has_older=len(earlier) == _CHANGES_LISTED and earlier[-1].revision > 1,
    )


def ask(ctx: PageContext) -> Response:
    """Ask the person to confirm an action in `QUESTIONS`. For any other action, show the memory's page."""
    if (action := ctx.path["action"]) not in QUESTIONS:
        return one(ctx)
    memory = ctx.service.reader.get(ctx.viewer, ctx.path["id"]).memory
    return ctx.render("ask", memory=ctx.mask(memory), action=action, next=ctx.field("next") or ctx.query.get("next"))


def act(ctx: PageContext) -> Response:
    service, action = ctx.service, ctx.path["action"]
    viewer, memory_id, revision = ctx.viewer, ctx.path["id"], ctx.revision_seen()
    if action == "release" and service.reader.get(viewer, memory_id).memory.hold:
        # On a held memory, a release would lift the hold, which is not what the person asked for.
        raise Conflict("memory_held", "It is held. Review that first.")
    restored: tuple[str, ...] = ()
    if action in _ACTIONS:
        reply = service.run(_ACTIONS[action], viewer, memory_id, expected=revision)
        restored = reply.memory.restored if isinstance(reply, OneMemory) else ()
    elif action == "withdraw":
        restored = service.run(WITHDRAW, viewer, memory_id, {"reason": ctx.field("reason")}, revision).memory.restored
    elif action == "rescope":
        service.run(PUT, viewer, memory_id, {"scopes": split_labels(ctx.field("scopes"))}, revision)
    else:
        raise NotFound("not_found", "There is no such action.")
    if restored:
        return ctx.redirect(
            f"/memories/{restored[0]}", "Done. Nothing replaces this older memory any more, so it is active again."
        )
    is_readable = ctx.service.browser.named(viewer, [memory_id])
    return ctx.redirect(
        ctx.field("next") or (f"/memories/{memory_id}" if is_readable else "/memories"),
        _DONE[action],
        about=[memory_id],
    )


PAGES: Pages = {
    "/memories/{id}": (one, None),
    "/memories/{id}/{action}": (ask, act),
}
