"""The pages that create and edit a memory."""

import uuid

from starlette.responses import Response

from agent_memory.access.labels import own_label
from agent_memory.console.differences import between_texts
from agent_memory.console.fields import LABELS, as_draft, as_fields, fingerprint, joined_labels
from agent_memory.console.visit import Visit
from agent_memory.contract.write import PUT
from agent_memory.errors import Conflict, PreconditionFailed


def new(visit: Visit) -> Response:
    replaced_id = visit.field("replaces") or visit.query.get("replaces")
    replaced = visit.service.reader.get(visit.viewer, replaced_id).memory if replaced_id else None
    scopes = joined_labels(replaced.scopes) if replaced else own_label(visit.viewer.id)
    blank = dict.fromkeys(LABELS, "") | {"scopes": scopes, "sensitivity": "internal"}
    # The id is chosen here, so that a form which is sent twice stores one memory.
    is_used = isinstance(visit.error, Conflict)
    memory_id = (not is_used and visit.field("id")) or uuid.uuid4().hex
    return visit.render("edit", memory=None, id=memory_id, replaced=replaced, values=blank | _typed(visit))


def create(visit: Visit) -> Response:
    replaces = {"supersedes": [visit.field("replaces")]} if visit.field("replaces") else {}
    try:
        written = visit.service.run(
            PUT, visit.viewer, visit.field("id"), as_draft(_typed(visit)) | replaces, only_new=True
        )
    except PreconditionFailed:
        raise Conflict("form_used", "This form has made a memory already. Save again to make another.") from None
    return visit.go(f"/memories/{written.id}", "save")


def edit(visit: Visit) -> Response:
    """Show the edit form. After a refused save, it has the person's changes on top of the latest revision."""
    memory = visit.service.browser.to_edit(visit.viewer, visit.path["id"])
    current, changed = as_fields(memory), _changed(visit)
    is_overtaken = bool(visit.form) and visit.field("revision") != str(memory.revision)
    theirs = [name for name in current if is_overtaken and visit.field(f"was.{name}") != fingerprint(current[name])]
    return visit.render(
        "edit",
        memory=memory,
        values=current | changed,
        was={name: fingerprint(text) for name, text in current.items()},
        is_overtaken=is_overtaken,
        kept=[LABELS[name] for name in theirs if name not in changed],
        clashes={LABELS[name]: between_texts(current[name], changed[name]) for name in theirs if name in changed},
    )


def revise(visit: Visit) -> Response:
    """Save the fields that were changed. The others are not sent, as a form's text can lose detail of a field."""
    changed, memory_id = _changed(visit), visit.path["id"]
    if "sensitivity" in changed and visit.field("classes"):
        # Sent without the classes, a lower sensitivity would drop those that the form still shows.
        changed["classes"] = visit.field("classes")
    if changed:
        visit.service.run(PUT, visit.viewer, memory_id, as_draft(changed), visit.revision_seen())
    return visit.go(f"/memories/{memory_id}", "save" if changed else "unchanged")


def _typed(visit: Visit) -> dict[str, str]:
    return {name: visit.field(name) for name in LABELS if name in visit.form}


def _changed(visit: Visit) -> dict[str, str]:
    return {name: text for name, text in _typed(visit).items() if fingerprint(text) != visit.field(f"was.{name}")}
