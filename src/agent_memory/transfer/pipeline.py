"""The steps that bulk importers share: validate every row, then send batches. Sending again changes nothing."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator

from agent_memory.access.principals import Subject
from agent_memory.contract.bulk_import import ImportResult, ImportRow
from agent_memory.contract.validation import parse
from agent_memory.errors import AgentMemoryError, InvalidInput
from agent_memory.settings import Limits
from agent_memory.transfer.json_input import Row, Summary, errors_at, invalid
from agent_memory.transfer.output import progress
from agent_memory.transfer.target import Target
from agent_memory.transfer.withheld import Withheld, predicted, stored_causes, subjects_causes, summarized
from agent_memory.warrant.policy import Policy

# A batch of this much content and metadata fits in a request, even if JSON escapes each character as six bytes.
_BATCH_CHARS = 3_000_000


class Plan:
    """An import before it is sent: the rows in order, where each came from, and what was skipped."""

    def __init__(self, max_content_chars: int) -> None:
        self.limits = Limits.model_validate({"contentChars": max_content_chars})
        self.rows: dict[str, Row] = {}
        self.origins: dict[str, Row] = {}
        self.skipped: list[Row] = []
        self.remarks: Summary = {}

    def add(self, origin: Row, row: Row) -> None:
        """Validate and add a row, or skip it if it is past a limit. `origin` identifies it in the summary."""
        row = {name: value for name, value in row.items() if value is not None}
        if earlier := self.origins.get(row["id"]):
            raise invalid(origin["at"], f"it has the id of {earlier['at']}")
        self.origins[row["id"]] = {"id": row["id"], **origin}
        try:
            with errors_at(origin["at"]):
                parse(ImportRow, row, self.limits)
        except InvalidInput as error:
            if not error.code.endswith(("_too_long", "_too_many", "content_required")):
                raise
            self.skip(origin, error.code)
        else:
            self.rows[row["id"]] = row

    def skip(self, origin: Row, reason: str) -> None:
        self.skipped.append({**origin, "reason": reason})

    def dry_run(self, policy: Policy) -> Summary:
        return {"dryRun": True, **self._summary(predicted(list(self.rows.values()), policy))}

    def run(self, target: Target, batch_size: int) -> Summary:
        return self.outcome(target, self.send(target, list(self.rows), batch_size))

    def send(self, target: Target, ids: list[str], batch_size: int) -> dict[str, str]:
        """Import the rows with these ids. Returns `created`, `unchanged` or `conflict` for each id."""
        results = send_rows(target, map(self.rows.__getitem__, ids), batch_size, lambda id: self.origins[id]["at"])
        return {each.id: str(each.result) for each in progress("Importing", results, len(ids))}

    def outcome(self, target: Target, results: dict[str, str]) -> Summary:
        conflicts = {each for each, result in results.items() if result == "conflict"}
        links = ((row["id"], old) for row in self.rows.values() for old in row.get("supersedes", ()))
        linked = {each for pair in links if not conflicts.isdisjoint(pair) for each in pair} - conflicts
        counts = Counter(results.values())
        stored = results.keys() - conflicts
        withheld = stored_causes(target, stored) | subjects_causes(target, self._subjects(stored), stored)
        return {
            **self._summary(withheld),
            "created": counts["created"],
            "unchanged": counts["unchanged"],
            "conflicts": [self.origins[each] for each in results if each in conflicts],
            "dependsOnConflict": [self.origins[each] for each in results if each in linked],
        }

    def _subjects(self, ids: Iterable[str]) -> set[Subject]:
        return {Subject(row["ownerId"], row["subject"]) for row in map(self.rows.__getitem__, ids) if "subject" in row}

    def _summary(self, withheld: dict[str, Withheld]) -> Summary:
        rows, subjects = self.rows.values(), self._subjects(self.rows)
        return {
            "rows": len(rows),
            "byOwner": Counter(row["ownerId"] for row in rows),
            **({"subjects": len(subjects)} if subjects else {}),
            "byScope": Counter(scope for row in rows for scope in row.get("scopes", ())),
            "byStatus": Counter(row["status"] for row in rows),
            "skipped": self.skipped,
            **self.remarks,
            **summarized((self.origins[each], {each: withheld[each]}) for each in self.rows if each in withheld),
        }


def send_rows(target: Target, rows: Iterable[Row], size: int, place_of: Callable[[str], str]) -> Iterator[ImportResult]:
    """Import rows in batches of at most `size`. For an error, `place_of` tells where a row's id came from."""
    for batch in _batches(rows, size):
        try:
            results = target.import_rows(batch)
        except AgentMemoryError as error:
            if error.index is None:
                raise
            place = place_of(batch[error.index]["id"])
            raise InvalidInput(error.code, f"{place}: {error} Earlier batches are stored.") from None
        yield from results


def _batches(rows: Iterable[Row], size: int) -> Iterator[list[Row]]:
    batch: list[Row] = []
    chars = 0
    for row in rows:
        batch.append(row)
        chars += len(row["content"]) + len(str(row.get("metadata", "")))
        if len(batch) == size or chars > _BATCH_CHARS:
            yield batch
            batch, chars = [], 0
    if batch:
        yield batch
