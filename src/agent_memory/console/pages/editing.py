"""The pages that create, replace and edit a memory."""

import uuid
from collections.abc import Callable
from functools import partial

from starlette.responses import Response

from agent_memory.access.labels import own_label
from agent_memory.console.context import PageContext, Pages
from agent_memory.console.fields import LABELS, as_draft, as_fields, fingerprint
from agent_memory.console.masking import needs_masking
from agent_memory.console.merging import Rebased, rebased
from agent_memory.console.questions import require_asked, unknown_scopes
from agent_memory.console.visits import (
    fixed_at,
    note_saved,
    onward,
    revision_begun_with,
    revision_saved,
    visit_of,
    way_back,
)
from agent_memory.contract.memory import MemoryView
from agent_memory.contract.write import PUT
from agent_memory.domain.memory import SYNCED, Status
from agent_memory.errors import Conflict, PreconditionFailed
from agent_memory.service.review.revising import Editable
from agent_memory.service.write.preconditions import stale

Fields = dict[str, str]


def new(ctx: PageContext) -> Response:
    replaced = _replaced(ctx)
    # The id is chosen before the form is sent, so that sending it twice, or again after Back, stores one memory.
    memory_id = ctx.field("id") if ctx.form else ctx.query.get("id")
    if not ctx.form and not (memory_id and (revision_begun_with(ctx) or not replaced)):
        return fixed_at(ctx, id=uuid.uuid4().hex, revision=replaced and replaced.memory.revision)
    if not memory_id or (ctx.error and ctx.error.code in ("form_used", "id_unavailable")):
        memory_id = uuid.uuid4().hex
    if replaced:
        is_masked = needs_masking(replaced.memory) and not ctx.params("reveal")
        state = _state(ctx, replaced.memory, partial(_to_replace, ctx)) | {"is_masked": is_masked}
    else:
        blank = dict.fromkeys(LABELS, "") | {"scopes": own_label(ctx.viewer.id), "sensitivity": "internal"}
        state = {"values": blank | _typed(ctx), "rebased": None, "is_stale": False, "is_own_save": False}
    return _form(ctx, replaced, replaced.replace_refusal if replaced else None, id=memory_id, is_new=True, **state)


def create(ctx: PageContext) -> Response:
    draft, memory_id, replaced = as_draft(_typed(ctx)), ctx.field("id"), _replaced(ctx)
    rivals = [each.id for each in replaced.replaced_by if each.id != memory_id] if replaced else []
    if replaced:
        older = replaced.memory
        is_changed = _fingerprints(_to_replace(ctx, older)) != _was(ctx)
        if is_changed and revision_begun_with(ctx) != older.revision:
            raise stale()
        draft |= {"supersedes": [older.id], "metadata": older.metadata}
    require_asked(ctx, [*rivals, *unknown_scopes(ctx)])
    try:
        written = ctx.service.run(PUT, ctx.viewer, memory_id, draft, only_new=True)
    except PreconditionFailed:
        raise Conflict("form_used", "This form has made a memory already. Save again to make another.") from None
    return ctx.redirect(onward(ctx, f"/memories/{written.id}"), "Saved.", about=[written.id])


def edit(ctx: PageContext) -> Response:
    found = ctx.service.revising.editable(ctx.viewer, ctx.path["id"])
    if not (ctx.form or revision_begun_with(ctx)):
        return fixed_at(ctx, revision=found.memory.revision, visit=uuid.uuid4().hex[:12])
    # A form that is sent just as it began can only mean to bring that text back.
    state = _state(ctx, found.memory, as_fields, is_an_undo=not _changed(ctx, _was(ctx)))
    return _form(ctx, found, found.edit_refusal, is_new=False, visit=visit_of(ctx), **state)


def revise(ctx: PageContext) -> Response:
    """Save the fields that were changed. The others are not sent, as a form's text can lose detail of a field."""
    memory = ctx.service.revising.editable(ctx.viewer, ctx.path["id"]).memory
    its_page = onward(ctx, f"/memories/{memory.id}")
    if not (changed := _changed(ctx, _fingerprints(as_fields(memory)))):
        return ctx.redirect(its_page, "You changed nothing, so nothing was saved.", about=[memory.id])
    if revision_begun_with(ctx) != memory.revision and memory.status is Status.ACTIVE:
        raise stale()
    if "sensitivity" in changed and ctx.field("classes"):
        # Sent without the classes, a lower sensitivity would drop those that the form still shows.
        changed["classes"] = ctx.field("classes")
    if "scopes" in changed:
        require_asked(ctx, unknown_scopes(ctx))
    written = ctx.service.run(PUT, ctx.viewer, memory.id, as_draft(changed), ctx.revision_seen())
    return note_saved(ctx, ctx.redirect(its_page, "Saved.", about=[memory.id]), written.revision)


def _form(ctx: PageContext, found: Editable | None, refusal: str | None, **state: object) -> Response:
    doubted = unknown_scopes(ctx, found.memory.scopes if found else ())
    return ctx.render("edit", found=found, refusal=refusal, doubted=doubted, back=way_back(ctx), **state)


def _state(
    ctx: PageContext, memory: MemoryView, fields_of: Callable[[MemoryView], Fields], *, is_an_undo: bool = False
) -> dict[str, object]:
    """The fields of a form that starts from a memory, and the revision and the fingerprints that go with them."""
    begun_with, saved, current = revision_begun_with(ctx), revision_saved(ctx), fields_of(memory)
    is_behind = begun_with != memory.revision

    def fields_at(revision: int | None) -> Fields | None:
        if revision == memory.revision:
            return current
        then = ctx.service.revising.as_it_was(ctx.viewer, memory.id, revision) if revision else None
        return fields_of(then) if then else None

    on_top: Rebased | None = None
    if not ctx.form:
        # The browser may be about to restore text that was typed over an earlier revision, so the form stays at that.
        revision, start = begun_with, fields_at(begun_with) or current
        values = start
    else:
        revision, start = memory.revision, current
        # A form that has saved a revision is typed over that one, so a return to its first text is a change too.
        if typed_over := fields_at(saved) or (current if is_an_undo and is_behind else None):
            on_top = rebased(_typed(ctx), _fingerprints(typed_over), typed_over, current)
        elif is_behind:
            on_top = rebased(_typed(ctx), _was(ctx), fields_at(begun_with), current)
        values = on_top.values if on_top else current | _typed(ctx)
    return {
        "values": values,
        "revision": revision,
        "was": _fingerprints(start),
        "rebased": on_top,
        "is_stale": is_behind and not ctx.form,
        "is_own_save": saved == memory.revision,
    }


def _replaced(ctx: PageContext) -> Editable | None:
    memory_id = ctx.field("replaces") or ctx.query.get("replaces")
    return ctx.service.revising.editable(ctx.viewer, memory_id) if memory_id else None


def _to_replace(ctx: PageContext, older: MemoryView) -> Fields:
    """The fields that a replacement starts with. Those that are masked start blank, until they are revealed."""
    masked = older if ctx.params("reveal") else ctx.mask(older)
    carried = {
        # A replacement mirrors no file, a save would approve its guidance, and it must not be born expired.
        "tags": [each for each in older.tags if each != SYNCED and each in masked.tags],
        "guidance": older.guidance if older.guidance_approved else None,
        "valid_until": older.valid_until if older.valid_until and older.valid_until > ctx.now else None,
    }
    clear, seen = as_fields(older), as_fields(masked)
    fields = as_fields(older.model_copy(update=carried))
    return {name: text if name == "tags" or clear[name] == seen[name] else "" for name, text in fields.items()}


def _typed(ctx: PageContext) -> Fields:
    return {name: ctx.field(name) for name in LABELS if name in ctx.form}


def _changed(ctx: PageContext, fingerprints: Fields) -> Fields:
    return {name: text for name, text in _typed(ctx).items() if fingerprint(text) != fingerprints[name]}


def _was(ctx: PageContext) -> Fields:
    return {name: ctx.field(f"was.{name}") for name in LABELS}


def _fingerprints(fields: Fields) -> Fields:
    return {name: fingerprint(text) for name, text in fields.items()}


PAGES: Pages = {
    "/new": (new, create),
    "/memories/{id}/edit": (edit, revise),
}
