"""Lists, exports and erases an application's subjects."""

from agent_memory import hooks
from agent_memory.access.labels import UNLIMITED
from agent_memory.access.principals import Subject
from agent_memory.contract.subjects import (
    ERASE_SUBJECT,
    EXPORT_SUBJECT,
    SUBJECTS,
    ErasedSubject,
    OfUser,
    SubjectExport,
    SubjectList,
    SubjectsQuery,
)
from agent_memory.errors import Conflict, Forbidden
from agent_memory.service.audit import decision
from agent_memory.service.authz.redaction import redact
from agent_memory.service.authz.viewer import Viewer
from agent_memory.service.core import Core, tell_sinks
from agent_memory.service.handlers import handles
from agent_memory.service.write import edits
from agent_memory.service.write.erasure import Eraser
from agent_memory.store.database import Transaction
from agent_memory.store.tables.audit import Decision, Event


class Subjects:
    def __init__(self, core: Core, eraser: Eraser) -> None:
        self._core, self._eraser = core, eraser

    @handles(SUBJECTS)
    def listed(self, viewer: Viewer, wanted: SubjectsQuery) -> SubjectList:
        user, _, subject_id = (wanted.after or "").partition(":")
        after, named = Subject(user, subject_id) if wanted.after else None, viewer.principal.subject
        with self._core.database.read() as tx:
            found = tx.subjects.page(
                _user(viewer, wanted), wanted.limit + 1, after, wanted.prefix or "", named.id if named else None
            )
        page = found[: wanted.limit]
        following = f"{page[-1].user}:{page[-1].id}" if len(found) > len(page) else None
        return SubjectList.model_validate(
            {"subjects": [each._asdict() for each in page], "next": following}, by_name=True
        )

    @handles(EXPORT_SUBJECT)
    def export(self, viewer: Viewer, subject_id: str, whose: OfUser) -> SubjectExport:
        with self._core.database.read() as tx:
            subject = _subject(viewer, tx, subject_id, whose)
            # It keeps the caller's shared scopes, or the export would lose the subject's citations of them.
            reader, owner = viewer.as_subject_in_person(subject, UNLIMITED), subject.owner
            memories = tx.subjects.memories(owner)
            earlier = [older for each in memories if each.revision > 1 for older in tx.revisions.all_of(each.id)]
            export = {
                "id": subject_id,
                "memories": redact(reader, tx, memories),
                "revisions": redact(reader, tx, earlier),
                "pins": [each.id for each in tx.pins.memories(owner)],
                "turns": [{"at": each.created_at, "text": each.message} for each in tx.turns.of(owner) if each.message],
                "escalations": [{"at": each.created_at, "text": each.need} for each in tx.escalations.of(owner)],
            }
        self._core.audit.flush(
            [self._logged(viewer, subject, "export", "a subject was exported")._replace(owner_id=owner)]
        )
        return SubjectExport.model_validate(export)

    @handles(ERASE_SUBJECT)
    def erase(self, viewer: Viewer, subject_id: str, whose: OfUser) -> ErasedSubject:
        core = self._core
        core.audit.flush()
        with core.changing() as change:
            subject = _subject(viewer, change.tx, subject_id, whose)
            if hooks.sinks:
                standing = (each for each in change.tx.subjects.memories(subject.owner) if not each.erased)
                tell_sinks(change.tx, [edits.erased(each, change.now) for each in standing])
            had_rows, count = change.tx.subjects.erase(subject.owner)
            if had_rows:
                change.tx.decisions.add([self._logged(viewer, subject, "erase", f"a subject, with {count} memories")])
                self._eraser.schedule_scrub(change)
        core.index.forget(subject.owner)
        self._eraser.finish()
        return ErasedSubject(id=subject_id, erased=count)

    def _logged(self, viewer: Viewer, subject: Subject, event: Event, reason: str) -> Decision:
        """An entry that names the application or the administrator, and not the subject."""
        entry = decision(self._core.clock(), event, reason, None, viewer)
        return entry._replace(user_name=subject.user) if viewer.is_subject else entry


def _user(viewer: Viewer, whose: OfUser) -> str | None:
    """The user whose subjects are meant, or None for an administrator who names none."""
    me = viewer.principal
    own = me.subject.user if me.subject else me.id
    if whose.user not in (None, own):
        viewer.require_administrator()
    return whose.user if viewer.is_administrator else own


def _subject(viewer: Viewer, tx: Transaction, subject_id: str, whose: OfUser) -> Subject:
    if (named := viewer.principal.subject) and named.id != subject_id:
        raise Forbidden("other_subject", "This request acts for another subject.")
    user = _user(viewer, whose)
    users = [user] if user else tx.subjects.users_with(subject_id) or [viewer.id]
    if len(users) > 1:
        raise Conflict("user_required", "Several applications have a subject with this id. Name one with user=.")
    return Subject(users[0], subject_id)
