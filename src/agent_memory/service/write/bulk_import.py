"""Bulk import, which keeps owners, times and links."""

from agent_memory.access.principals import Subject
from agent_memory.contract.bulk_import import IMPORT_ROWS, Import, Imported, ImportResult, ImportRow
from agent_memory.contract.validation import parse
from agent_memory.domain.memory import Memory
from agent_memory.errors import Conflict, InvalidInput, Unavailable
from agent_memory.service.authz.redaction import Redactor
from agent_memory.service.authz.viewer import Viewer
from agent_memory.service.core import Core
from agent_memory.service.handlers import handles
from agent_memory.service.write import edits
from agent_memory.service.write.changeset import SupersedeCycle
from agent_memory.service.write.pipeline import Edit, WritePipeline
from agent_memory.store.database import Transaction
from agent_memory.warrant.gate import Gate


class Importer:
    def __init__(self, core: Core, pipeline: WritePipeline) -> None:
        self._core, self._pipeline = core, pipeline

    @handles(IMPORT_ROWS)
    def import_rows(self, viewer: Viewer, request: Import) -> Imported:
        """Store all the rows or none. A row whose id is taken changes nothing."""
        core = self._core
        gate = core.current_gate()
        rows, subjects = self._parsed(request, gate)

        def prepare(tx: Transaction, _now: int) -> list[Edit]:
            if core.policies.gate(tx).policy.model_dump() != gate.policy.model_dump():
                raise Unavailable("The policy changed during the import. Send it again.")
            taken = tx.memories.many(rows)
            return [Edit(None, row, is_import=True) for row in rows.values() if row.id not in taken]

        try:
            with self._pipeline.write(viewer, prepare) as write:
                created = [each.memory for each in write.edits]
                for subject in {subjects[each.id] for each in created if each.id in subjects}:
                    write.change.tx.subjects.add(subject)
                redactor = Redactor(viewer, write.change.tx, created)
                results = {
                    each.id: ImportResult(id=each.id, result="created", withheld=redactor.withheld(each))
                    for each in created
                }
                taken = write.change.tx.memories.many(rows.keys() - results.keys())
        except SupersedeCycle as cycle:
            index = next(index for index, memory_id in enumerate(rows) if memory_id in cycle.ids)
            raise Conflict(cycle.code, cycle.message, index) from None
        for stored in taken.values():
            same = edits.repeats(rows[stored.id], stored)
            results[stored.id] = ImportResult(id=stored.id, result="unchanged" if same else "conflict")
        return Imported(results=[results[memory_id] for memory_id in rows])

    def _parsed(self, request: Import, gate: Gate) -> tuple[dict[str, Memory], dict[str, Subject]]:
        """By id, the rows as memories, and the subjects of those that have one."""
        rows: dict[str, Memory] = {}
        subjects: dict[str, Subject] = {}
        now, scanner = self._core.clock(), self._core.policies.scanner(gate.policy)
        for index, raw in enumerate(request.rows):
            try:
                row = parse(ImportRow, raw, self._core.settings.limits).checked()
                memory = edits.imported(row, now, scanner)
                if memory.guidance:
                    gate.require_discreet(memory.guidance, memory.whole().classed().record)
            except InvalidInput as error:
                raise InvalidInput(error.code, error.message, index) from None
            if rows.setdefault(memory.id, memory) is not memory:
                raise InvalidInput("duplicate_id", "An earlier row has the same id.", index)
            if row.of_subject:
                subjects[row.id] = row.of_subject
        return rows, subjects
