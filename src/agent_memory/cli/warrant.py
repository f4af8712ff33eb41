"""The `warrant` commands, which explain why something is withheld and let a person decide about it."""

import os
import sys
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from agent_memory.cli.caller import Person, acting, open_service, persons_store
from agent_memory.cli.summaries import causes, state, why_withheld
from agent_memory.cli.terminal import AsJson, confirmed, given, inert, print_json, print_records, print_table, say
from agent_memory.common.files import read_text
from agent_memory.errors import InvalidInput

if TYPE_CHECKING:
    from agent_memory.contract.consent import Explanation
    from agent_memory.contract.memory import MemoryView
    from agent_memory.transfer.withheld import Withheld
    from agent_memory.warrant.policy import Policy

commands = typer.Typer(
    help="See what agents are not given, and answer them. A person's token in AGENT_MEMORY_TOKEN, or a yes at the"
    " terminal, is needed for all that touches the store.",
    no_args_is_help=True,
)

PolicyFile = Annotated[Path | None, typer.Option("--policy", help="Try this file in place of the policy in force.")]

_SKIPPED_FOLDERS = {".git", ".venv", "node_modules", "__pycache__"}


@commands.command()
def explain(
    subject: Annotated[str, typer.Argument(metavar="ID_OR_FILE")],
    policy: PolicyFile = None,
    as_json: AsJson = False,
    _person: Person = False,
) -> None:
    """Say why a memory or a file is classed as it is, and what an agent would get."""
    from agent_memory.contract.validation import is_id

    if is_id(subject) and not Path(subject).exists():
        if policy:
            raise InvalidInput("invalid_payload", "--policy is for a file. A memory is classed by the policy in force.")
        with acting(as_person=True) as (service, viewer):
            found = service.inspector.explain(viewer, subject)
            memory = service.reader.get(viewer, subject).memory
        whole, parts, copy = memory.withheld, memory.withheld_parts, None
    else:
        found = _explained(Path(subject), rules := _policy(policy))
        copy = _stored_copy(Path(subject), rules)
        whole, parts = found.causes, ()
    found = found.model_copy(update={"withheld_parts": copy.parts if copy else parts})
    if as_json:
        print_json(found)
        return
    print(inert(f"{found.subject} is {found.sensitivity}."))
    for why in [*(causes([cause]) for cause in whole), *why_withheld((), parts)]:
        print(f"  {why}")
    if whole and found.lines:
        print(f"  See line {', '.join(map(str, found.lines))}.")
    print(f"An agent gets {found.agent_gets}.")
    if copy and (copy.whole or copy.parts):
        print(f"Stored as a memory, it would {'be withheld whole' if copy.whole else 'be given to agents without'}:")
        for why in why_withheld(copy.whole, copy.parts):
            print(f"  {why}")


@commands.command()
def scan(path: Path, policy: PolicyFile = None, as_json: AsJson = False) -> None:
    """List the files of a folder that agents would not be given. Nothing is stored."""
    rules, found, unread = _policy(policy), [], []
    for file in _files(path):
        try:
            found.append(_explained(file, rules))
        except InvalidInput as error:
            unread.append(str(error))
    withheld = [each for each in found if each.causes]
    if as_json:
        print_json({"files": found, "unread": unread})
    elif withheld:
        rows = (
            [each.subject, causes(each.causes), " ".join(map(str, each.lines)), each.agent_gets] for each in withheld
        )
        print_table(["file", "why", "lines", "an agent gets"], rows)
    for cause in unread:
        say(inert(f"Not read: {cause}"))
    say(f"{len(withheld)} of {len(found)} files are sensitive.")


@commands.command()
def withheld(as_json: AsJson = False, _person: Person = False) -> None:
    """List the memories that are withheld in whole or in part, and why."""
    with persons_store() as store:
        found = list(store.iter_memories(withheld=True, include_superseded=True, include_expired=True))
    if as_json:
        shown = {"id", "title", "owner_id", "scopes", "status", "classes", "guidance", "guidance_approved"}
        shown |= {"withheld", "withheld_parts"}
        print_json({"memories": [each.model_dump(mode="json", include=shown) for each in found]})
        return
    records = [
        {
            "id": each.id,
            "title": each.title,
            "owner": each.owner_id,
            "why": "\n".join(why_withheld(each.withheld, each.withheld_parts)),
        }
        for each in found
    ]
    print_records(records, False, "Nothing is withheld.")


@commands.command()
def release(
    ids: Annotated[list[str] | None, typer.Argument(metavar="[ID]...")] = None,
    inbox: Annotated[bool, typer.Option("--inbox", help="All that `review inbox` lists as withheld.")] = False,
    _person: Person = False,
) -> None:
    """Let agents have withheld memories, with all their parts, until their text changes."""
    if bool(ids) == inbox:
        raise typer.BadParameter("Give ids, or --inbox.")
    with persons_store() as store:
        listed = {each.id: each.revision for each in store.inbox().withheld} if inbox else {}
        ids = ids or list(listed)
        before = [store.get(each) for each in ids]
        if len(ids) == 1 and not inbox:
            store.release(ids[0])
        elif ids:
            store.release_all(ids, revisions=listed)
    say(f"Released {' '.join(ids)}." if ids else "Nothing in your inbox is withheld.")
    for memory in before:
        for why in why_withheld((), memory.withheld_parts):
            # The release of one held memory lifts only the hold.
            outcome = "Still withheld" if memory.hold and len(ids) == 1 and not inbox else "Agents now get"
            say(f"{outcome}, of {memory.id}, {why}.")


@commands.command()
def apply(
    yes: Annotated[bool, typer.Option("--yes", help="Apply it without asking.")] = False,
    _person: Person = False,
) -> None:
    """Put config.yaml's policy and today's rules in force, even if looser. Shows what agents would gain, then asks."""
    with acting(as_person=True) as (service, viewer):
        plan = service.policy_changes.plan(viewer)
        gains = plan.gains + plan.unheld
        if not (plan.loosened or gains):
            say("The policy of config.yaml is in force.")
            return
        if plan.loosened:
            print(f"Looser than the policy in force: {', '.join(plan.loosened)}.")
        if gains:
            rows = (
                [
                    each.memory.id,
                    each.memory.title or "",
                    each.memory.owner_id,
                    "\n".join(
                        [*why_withheld(each.memory.withheld, each.memory.withheld_parts), *_why_held(each.memory)]
                    ),
                    each.outcome,
                ]
                for each in gains
            )
            print_table(["id", "title", "owner", "now withheld as", "agents would get"], rows)
        print(f"Stored memories of which agents would get more: {len({each.memory.id for each in gains})}.")
        if not (yes or confirmed("Apply it?")):
            raise InvalidInput("yes_required", "Nothing was changed. To go ahead, add --yes.")
        service.policy_changes.apply(viewer, plan)
    say("Applied.")


def _why_held(memory: "MemoryView") -> list[str]:
    return [f"held: {', '.join(memory.hold.reasons)}"] if memory.hold else []


@commands.command("approve-guidance")
def approve_guidance(id: str, _person: Person = False) -> None:
    """Approve the guidance that an agent wrote for a memory, so that agents are given it."""
    with persons_store() as store:
        memory = store.get(id)
        if memory.guidance and sys.stdin.isatty():
            typer.confirm(inert(f"Agents will be told: {memory.guidance}\nApprove?"), abort=True, err=True)
        store.approve_guidance(id, memory.revision)
    say(inert(f"Approved: {memory.guidance}"))


@commands.command()
def escalations(as_json: AsJson = False, _person: Person = False) -> None:
    """List what agents have asked for, with the memories that match."""
    with persons_store() as store:
        waiting = store.escalations()
    if as_json:
        print_json({"escalations": waiting})
        return
    records = [
        {
            "id": each.id,
            "agent of": each.user,
            "needs": each.need,
            "matches": "\n".join(f"{match.id} {match.title or ''}{state(match)}" for match in each.matches) or "none",
        }
        for each in waiting
    ]
    print_records(records, False, "No escalation is waiting.")


@commands.command()
def approve(
    escalation: str,
    ids: Annotated[list[str], typer.Argument(metavar="MEMORY_ID...")],
    variables: Annotated[list[str] | None, typer.Option("--variable", help="Give only this value. Repeats.")] = None,
    _person: Person = False,
) -> None:
    """Give these memories to the agent that asked, for ten minutes."""
    with persons_store() as store:
        store.approve(escalation, ids, variables=variables or [])
    say("Approved.")


@commands.command()
def deny(escalation: str, _person: Person = False) -> None:
    """Turn down an escalation. To the agent, it looks as if nothing matched."""
    with persons_store() as store:
        store.deny(escalation)
    say("Denied.")


@commands.command()
def log(
    scope: str | None = None,
    user: str | None = None,
    memory: str | None = None,
    since: Annotated[str | None, typer.Option(help="An ISO 8601 date or time.")] = None,
    until: Annotated[str | None, typer.Option(help="The same. It is not included.")] = None,
    limit: Annotated[int | None, typer.Option(min=1, help="50 in a table, and all with --json.")] = None,
    as_json: AsJson = False,
    _person: Person = False,
) -> None:
    """Print the audit log, newest first."""
    query: dict[str, Any] = given({"scope": scope, "user": user, "memory": memory, "since": since, "until": until})
    most = limit or (None if as_json else 50)
    with persons_store() as store:
        entries = [entry.model_dump(mode="json") for entry in islice(store.iter_log(**query), most)]
    if as_json:
        print_json({"entries": entries})
        return
    columns = ("at", "event", "verdict", "user", "credential", "memoryId", "audience", "reason")
    print_records([{name: entry[name] for name in columns} for entry in entries], False, "Nothing is logged.")


def _policy(file: Path | None) -> "Policy":
    from agent_memory.warrant.policy import Policy

    if file:
        return Policy.load(file)
    with open_service() as service:
        return service.inspector.policy()


def _explained(file: Path, policy: "Policy") -> "Explanation":
    from agent_memory.service.consent.explanation import explain_file

    return explain_file(file, policy)


def _stored_copy(file: Path, policy: "Policy") -> "Withheld":
    """What would be withheld of the memory that `remember --file` makes, by the lines of the file."""
    from agent_memory.service.consent.explanation import marks_of
    from agent_memory.transfer.withheld import predicted

    row = {"id": "file", "title": file.name, "content": read_text(file), "source": str(file.absolute()), "scopes": []}
    return predicted([row | marks_of(file, policy)], policy)["file"]


def _files(path: Path) -> Iterator[Path]:
    if not path.exists():
        raise InvalidInput("invalid_file", f"{path}: No such file or directory.")
    if not path.is_dir():
        yield path
    for folder, subfolders, names in os.walk(
        path, onerror=lambda error: say(f"Not read: {error}") if path.is_dir() else None
    ):
        subfolders[:] = sorted(set(subfolders) - _SKIPPED_FOLDERS)
        yield from (file for name in sorted(names) if (file := Path(folder, name)).is_file())
