"""Sends mem0's rows, and recognizes those that an earlier import stored in another form."""

from agent_memory.transfer.json_input import Summary
from agent_memory.transfer.mem0.importer import id_of
from agent_memory.transfer.pipeline import Plan, send_rows
from agent_memory.transfer.target import Target


def run(plan: Plan, target: Target, batch_size: int) -> Summary:
    doubles = _held_by_users(plan, target)
    results = plan.send(target, [each for each in plan.rows if each not in doubles], batch_size)
    conflicts = (plan.rows[each] for each, result in results.items() if result == "conflict")
    # A store may hold a row with its metadata as evidence alone, which is no conflict.
    bare = ({**row, "metadata": {}} for row in conflicts if row.get("metadata"))
    again = send_rows(target, bare, batch_size, lambda id: plan.origins[id]["at"])
    alike = [each.id for each in again if each.result == "unchanged"]
    if alike:
        plan.remarks["storedWithoutMetadata"] = len(alike)
    for each in doubles:
        plan.origins[each] |= {"reason": "stored_for_a_user", "storedAs": doubles[each]}
    return plan.outcome(target, results | dict.fromkeys(alike, "unchanged") | dict.fromkeys(doubles, "conflict"))


def _held_by_users(plan: Plan, target: Target) -> dict[str, str]:
    """For each subject's row that a user has already, that memory's id. Erasing the subject would leave that copy."""
    ids = {each: id_of(plan.origins[each]["sourceId"]) for each, row in plan.rows.items() if "subject" in row}
    if not (wanted := set(ids.values())):
        return {}
    everything = target.iter_memories(
        kind="note", include_superseded=True, include_expired=True, include_withdrawn=True
    )
    held = {each.id for each in everything if each.id in wanted and not each.erased}
    return {each: stored for each, stored in ids.items() if stored in held}
