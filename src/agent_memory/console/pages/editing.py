"""The pages that create and edit a memory."""

import uuid

from starlette.responses import Response

from agent_memory.access.labels import own_label
from agent_memory.console.context import PageContext, Pages
from agent_memory.console.differences import between_texts
from agent_memory.console.fields import LABELS, as_draft, as_fields, fingerprint, joined_labels
from agent_memory.contract.write import PUT
from agent_memory.errors import Conflict, PreconditionFailed


def new(ctx: PageContext) -> Response:
    replaced_id = ctx.field("replaces") or ctx.query.get("replaces")
    replaced = ctx.service.reader.get(ctx.viewer, replaced_id).memory if replaced_id else None
    scopes = joined_labels(replaced.scopes) if replaced else own_label(ctx.viewer.id)
    project = (replaced.project if replaced else None) or ""
    blank = dict.fromkeys(LABELS, "") | {"scopes": scopes, "project": project, "sensitivity": "internal"}
    # The id is chosen here, so that a form which is sent twice stores one memory.
    is_used = isinstance(ctx.error, Conflict)
    memory_id = (not is_used and ctx.field("id")) or uuid.uuid4().hex
    return ctx.render("edit", memory=None, id=memory_id, replaced=replaced, values=blank | _typed(ctx))


def create(ctx: PageContext) -> Response:
    replaces = {"supersedes": [ctx.field("replaces")]} if ctx.field("replaces") else {}
    try:
        written = ctx.service.run(PUT, ctx.viewer, ctx.field("id"), as_draft(_typed(ctx)) | replaces, only_new=True)
    except PreconditionFailed:
        raise Conflict("form_used", "This form has made a memory already. Save again to make another.") from None
    return ctx.redirect(f"/memories/{written.id}", "Saved.")


def edit(ctx: PageContext) -> Response:
    """Show the edit form. After a refused save, it has the person's changes on top of the latest revision."""
    memory = ctx.service.browser.to_edit(ctx.viewer, ctx.path["id"])
    current, changed = as_fields(memory), _changed(ctx)
    is_overtaken = bool(ctx.form) and ctx.field("revision") != str(memory.revision)
    theirs = [name for name in current if is_overtaken and ctx.field(f"was.{name}") != fingerprint(current[name])]
    return ctx.render(
        "edit",
        memory=memory,
        values=current | changed,
        was={name: fingerprint(text) for name, text in current.items()},
        is_overtaken=is_overtaken,
        kept=[LABELS[name] for name in theirs if name not in changed],
        clashes={LABELS[name]: between_texts(current[name], changed[name]) for name in theirs if name in changed},
    )


def revise(ctx: PageContext) -> Response:
    """Save the fields that were changed. The others are not sent, as a form's text can lose detail of a field."""
    changed, memory_id = _changed(ctx), ctx.path["id"]
    if "sensitivity" in changed and ctx.field("classes"):
        # Sent without the classes, a lower sensitivity would drop those that the form still shows.
        changed["classes"] = ctx.field("classes")
    if changed:
        ctx.service.run(PUT, ctx.viewer, memory_id, as_draft(changed), ctx.revision_seen())
    return ctx.redirect(f"/memories/{memory_id}", "Saved." if changed else "You changed nothing, so nothing was saved.")


def _typed(ctx: PageContext) -> dict[str, str]:
    return {name: ctx.field(name) for name in LABELS if name in ctx.form}


def _changed(ctx: PageContext) -> dict[str, str]:
    return {name: text for name, text in _typed(ctx).items() if fingerprint(text) != ctx.field(f"was.{name}")}


PAGES: Pages = {
    "/new": (new, create),
    "/memories/{id}/edit": (edit, revise),
}
