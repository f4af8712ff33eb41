"""One memory's page, and every action on a memory except editing."""

from functools import cache
from itertools import pairwise

from starlette.responses import Response

from agent_memory.access.labels import split_labels
from agent_memory.console.context import PageContext, Pages
from agent_memory.console.differences import between_revisions
from agent_memory.console.masking import has_a_credential, needs_masking
from agent_memory.console.questions import require_asked, unknown_scopes
from agent_memory.console.visits import fixed_at, onward, revision_begun_with, way_back
from agent_memory.console.wording import QUESTIONS
from agent_memory.contract.memory import MemoryView, OneMemory
from agent_memory.contract.operations import OPERATIONS
from agent_memory.contract.recall import HISTORY
from agent_memory.contract.write import PUT, RELEASE, WITHDRAW
from agent_memory.errors import Conflict, NotFound
from agent_memory.service.review.reach import Given

_CHANGES_LISTED = 10
DONE = {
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
    # A revision that is not classed as a secret can hold the words of one that is, so all are masked alike.
    with_one = [each for each in [around.memory, *revisions] if needs_masking(each)]
    causes = tuple(cause for each in with_one for cause in each.withheld)
    as_a_whole = {"withheld": causes} if causes else {}
    is_masked = bool(with_one) and not ctx.params("reveal")

    @cache
    def masked(revision: int) -> MemoryView:
        memory = next(each for each in revisions if each.revision == revision)
        return ctx.mask(memory.model_copy(update={**as_a_whole, "metadata": {}}), *with_one)

    def shown(memory: MemoryView) -> MemoryView:
        return masked(memory.revision) if is_masked else memory

    def text_of(given: Given) -> MemoryView | None:
        """An agent's view marks no parts, so one that has any cannot be masked, and waits to be revealed."""
        if not (given.memory and is_masked):
            return given.memory
        return None if given.memory.parts_given or needs_masking(given.memory) else ctx.mask(given.memory, *with_one)

    editable = None if "edit" in around.actions else ctx.service.revising.editable(viewer, around.memory.id)
    return ctx.render(
        "memory",
        around=around,
        memory=ctx.mask(around.memory) if is_masked else around.memory,
        back=way_back(ctx),
        edit_refusal=editable and editable.edit_refusal,
        reach=[(each, text_of(each)) for each in ctx.service.reach.of(viewer, around.memory.id)],
        secrets="credentials" if any(map(has_a_credential, with_one)) else "the text" if with_one else None,
        is_masked=is_masked,
        has_dots=is_masked and needs_masking(around.memory),
        changes=[(new, old, between_revisions(old, new, shown)) for new, old in pairwise(revisions)],
        oldest=revisions[-1] if revisions else None,
        has_older=len(earlier) == _CHANGES_LISTED and earlier[-1].revision > 1,
    )


def ask(ctx: PageContext) -> Response:
    """Ask the person to confirm an action in `QUESTIONS`. For any other action, show the memory's page."""
    if (action := ctx.path["action"]) not in QUESTIONS:
        return one(ctx)
    around = ctx.service.browser.around(ctx.viewer, ctx.path["id"])
    memory = around.memory
    revision = memory.revision if ctx.form else revision_begun_with(ctx)
    if not revision:
        return fixed_at(ctx, revision=memory.revision)
    is_masked = needs_masking(memory) and not ctx.params("reveal")
    return ctx.render(
        "ask",
        memory=ctx.mask(memory) if is_masked else memory,
        is_masked=is_masked,
        action=action,
        is_offered=action in around.actions,
        revision=revision,
        returning=ctx.service.revising.returning(ctx.viewer, memory.id) if action in ("withdraw", "erase") else [],
        heirs=ctx.service.revising.heirs(ctx.viewer, memory.id) if action == "release" else [],
        doubted=_doubted_scopes(ctx, memory),
        back=way_back(ctx),
        next=ctx.field("next") or ctx.query.get("next"),
    )


def _doubted_scopes(ctx: PageContext, memory: MemoryView) -> dict[str, list[str]]:
    return unknown_scopes(ctx, memory.content_flag.labels if memory.content_flag else ())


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
        require_asked(ctx, _doubted_scopes(ctx, service.reader.get(viewer, memory_id).memory))
        service.run(PUT, viewer, memory_id, {"scopes": split_labels(ctx.field("scopes"))}, revision)
    else:
        raise NotFound("not_found", "There is no such action.")
    if restored:
        notice = f"{DONE[action]} What it replaced is active again."
        return ctx.redirect(onward(ctx, f"/memories/{restored[0]}"), notice, about=[memory_id, *restored])
    is_readable = service.browser.named(viewer, [memory_id])
    its_page = onward(ctx, f"/memories/{memory_id}") if is_readable else way_back(ctx) or "/memories"
    return ctx.redirect(ctx.field("next") or its_page, DONE[action], about=[memory_id])


PAGES: Pages = {
    "/memories/{id}": (one, None),
    "/memories/{id}/{action}": (ask, act),
}
