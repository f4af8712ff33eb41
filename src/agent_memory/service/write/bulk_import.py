"""Bulk import, which keeps owners, times and links."""

from concurrent.futures import ThreadPoolExecutor

from agent_memory.contract.bulk_import import IMPORT_ROWS, Import, Imported, ImportResult, ImportRow
from agent_memory.contract.validation import parse
from agent_memory.domain.memory import Memory
from agent_memory.errors import Conflict, InvalidInput, Unavailable
from agent_memory.service.authz.redaction import Redactor
from agent_memory.service.authz.viewer import Viewer
from agent_memory.service.core import Core, Embeddings
from agent_memory.service.handlers import handles
from agent_memory.service.write import edits
from agent_memory.service.write.admission import Admission, Hubs
from agent_memory.service.write.changeset import SupersedeCycle
from agent_memory.service.write.customer_check import CustomerCheck
from agent_memory.warrant.gate import Gate

_ROWS_PER_THREAD = 25


class Importer:
    def __init__(self, core: Core, customer_check: CustomerCheck, admission: Admission) -> None:
        self._core = core
        self._customer_check = customer_check
        self._admission = admission

    @handles(IMPORT_ROWS)
    def import_rows(self, viewer: Viewer, request: Import) -> Imported:
        """All rows or none. A row whose id is taken changes nothing."""
        core = self._core
        with core.database.read() as tx:
            gate = core.policies.gate(tx)
        rows = self._parsed(request, gate)
        with core.database.read() as tx:
            taken = tx.memories.many(rows)
        fresh = [row for row in rows.values() if row.id not in taken]
        embeddings, hubs = self._ahead(fresh)

        with core.changing() as change:
            if core.policies.gate(change.tx).policy.model_dump() != gate.policy.model_dump():
                raise Unavailable("The policy changed during the import. Send it again.")
            taken = change.tx.memories.many(rows)
            checked = (
                self._customer_check.checked(change, None, row, imported=True) for row in fresh if row.id not in taken
            )
            try:
                created = change.save(*(self._admission.admitted(change, None, row, hubs) for row in checked))
            except SupersedeCycle as cycle:
                index = next(index for index, memory_id in enumerate(rows) if memory_id in cycle.ids)
                raise Conflict(cycle.code, cycle.message, index) from None
            for memory in created:
                core.keep_vectors(change.tx, memory, embeddings, is_new=True)
                core.ask_judge(change.tx, memory)
            redactor = Redactor(viewer, change.tx, created)
            results = {
                memory.id: ImportResult(id=memory.id, result="created", withheld=redactor.withheld(memory))
                for memory in created
            }
        for stored in taken.values():
            same = edits.repeats(rows[stored.id], stored)
            results[stored.id] = ImportResult(id=stored.id, result="unchanged" if same else "conflict")
        return Imported(results=[results[memory_id] for memory_id in rows])

    def _ahead(self, rows: list[Memory]) -> tuple[Embeddings, Hubs]:
        """The models' work, side by side, since one short text at a time leaves cores idle."""
        embeddings: Embeddings = {}
        hubs: Hubs = {}

        def work(start: int) -> None:
            some = rows[start : start + _ROWS_PER_THREAD]
            embeddings.update(made := self._core.embed_ahead(some))
            hubs.update(self._admission.score_ahead([(None, row) for row in some], made))

        with ThreadPoolExecutor() as pool:
            list(pool.map(work, range(0, len(rows), _ROWS_PER_THREAD)))
        return embeddings, hubs

    def _parsed(self, request: Import, gate: Gate) -> dict[str, Memory]:
        rows: dict[str, Memory] = {}
        now = self._core.clock()
        for index, raw in enumerate(request.rows):
            try:
                memory = edits.imported(parse(ImportRow, raw, self._core.settings.limits), now, gate.policy)
                if memory.guidance:
                    gate.require_discreet(memory.guidance, memory.classed().record)
            except InvalidInput as error:
                raise InvalidInput(error.code, error.message, index) from None
            if rows.setdefault(memory.id, memory) is not memory:
                raise InvalidInput("duplicate_id", "An earlier row has the same id.", index)
        return rows
