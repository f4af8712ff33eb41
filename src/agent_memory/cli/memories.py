"""The `remember`, `recall`, `get`, `history` and `withdraw` commands, which work on the local store."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from agent_memory.cli.caller import JOBS_PER_COMMAND, AsPerson, ForSubject, Person, acting, persons_store
from agent_memory.cli.metadata import filter_in, metadata_in
from agent_memory.cli.projects import NoProject, Project, chosen_project
from agent_memory.cli.summaries import came_back, excerpt, state, why_in_review, why_withheld
from agent_memory.cli.targets import require
from agent_memory.cli.terminal import AsJson, given, inert, print_json, print_table, read_stdin, say
from agent_memory.common.files import read_text
from agent_memory.common.projects import current_project, project_named
from agent_memory.errors import InvalidInput

if TYPE_CHECKING:
    from agent_memory.contract.memory import MemoryView
    from agent_memory.contract.write import Written

commands = typer.Typer()


def _split(values: list[str] | None) -> list[str] | None:
    from agent_memory.contract.validation import as_list

    return [entry for value in values for entry in as_list("tags", value)] if values else None


Tags = Annotated[
    list[str] | None, typer.Option("--tag", help="Repeat it, or put commas between tags.", callback=_split)
]
Scopes = Annotated[
    list[str] | None,
    typer.Option("--scope", help="A label, such as global. Repeat it, or put commas between labels.", callback=_split),
]


@commands.command()
def remember(
    words: Annotated[
        list[str] | None, typer.Argument(metavar="[TITLE] CONTENT", help="CONTENT of - reads standard input.")
    ] = None,
    file: Annotated[
        Path | None, typer.Option(help="Take the content from this file, with its path as the source.")
    ] = None,
    guidance: Annotated[str | None, typer.Option(help="What agents get in its place when it is withheld.")] = None,
    tags: Tags = None,
    scopes: Scopes = None,
    project: Project = None,
    no_project: NoProject = False,
    supersedes: Annotated[list[str] | None, typer.Option(help="The id of a memory that this replaces.")] = None,
    sensitivity: Annotated[str | None, typer.Option(help="public, internal or sensitive.")] = None,
    valid_until: Annotated[str | None, typer.Option(help="An ISO 8601 date, after which search leaves it out.")] = None,
    id: Annotated[str | None, typer.Option(help="Without one, the same memory is stored only once.")] = None,
    meta: Annotated[list[str] | None, typer.Option(metavar="KEY=VALUE", help="Metadata. Repeat it for more.")] = None,
    subject: ForSubject = None,
    as_person: AsPerson = False,
    as_json: AsJson = False,
) -> None:
    """Store a memory. It is private unless you give a scope. With no title, its first words serve."""
    from agent_memory.contract.write import PUT

    fields: dict[str, object] = {**_text(words or [], file), "validUntil": valid_until, "guidance": guidance}
    fields |= given({"tags": tags, "scopes": scopes, "supersedes": supersedes, "sensitivity": sensitivity})
    chosen = chosen_project(project, no_project)
    fields |= {"metadata": metadata_in(meta)} if meta else {}
    working_in = chosen["project"] if chosen else _project_here(subject)
    with acting(as_person, subject, embeds=True) as (service, viewer):
        if file:
            from agent_memory.service.consent.explanation import marks_of

            fields |= marks_of(file, service.inspector.policy())
        written = service.run(PUT, viewer.in_project(working_in), id, {**fields, **chosen})
        service.worker.run_due(JOBS_PER_COMMAND)
    if as_json:
        print_json(written)
        return
    print(written.id)
    if not written.created:
        say("It was stored already.")
    if written.project:
        say(inert(f"In the project {written.project}."))
    say_what_became_of(written)


def say_what_became_of(written: "Written") -> None:
    """Tell what is withheld of a memory that was just written, what waits for a person, and what it resembles."""
    for why in why_withheld(written.withheld, written.withheld_parts):
        say(f"Stored, and withheld from agents: {why}.")
    if written.withheld_parts and not written.withheld:
        say(f"Agents get the rest. To give them all of it: agent-memory warrant release {written.id}")
    if written.quarantine_note:
        say(f"Stored. {written.quarantine_note}")
    for older in written.pending_supersedes:
        say(f"{older} stays active until its owner accepts this replacement: agent-memory review accept {older}")
    for rival in written.rivals:
        say(inert(f"{rival.replaces} was already replaced by {rival.id}, of {rival.owner_id}. Both are active."))
    if written.guidance_approved is False:
        say(f"The guidance counts once you approve it: agent-memory warrant approve-guidance {written.id}")
    for candidate in written.candidates:
        relation = (
            "Superseded" if candidate.applied else f"Similar, {candidate.verdict}" if candidate.verdict else "Similar"
        )
        say(inert(f"{relation} ({candidate.similarity:.2f}): {candidate.id} {candidate.title or ''}"))


@commands.command()
def recall(
    words: Annotated[list[str] | None, typer.Argument(metavar="[QUERY]...")] = None,
    tags: Tags = None,
    scopes: Scopes = None,
    project: Project = None,
    all_projects: Annotated[bool, typer.Option("--all-projects", help="Look in other projects too.")] = False,
    limit: int = 10,
    relevant: Annotated[bool, typer.Option("--relevant", help="Only hits that bear on the query.")] = False,
    kind: Annotated[str | None, typer.Option(help="note or message. A search covers both unless given.")] = None,
    include_superseded: Annotated[bool, typer.Option("--include-superseded")] = False,
    include_expired: Annotated[bool, typer.Option("--include-expired")] = False,
    since: Annotated[str | None, typer.Option(help="Only what was said or written from this ISO 8601 time on.")] = None,
    until: Annotated[str | None, typer.Option(help="Only what was said or written before this time.")] = None,
    meta: Annotated[
        list[str] | None, typer.Option(metavar="KEY=VALUE", help="Only with this metadata. KEY.gte=5 is a bound.")
    ] = None,
    subject: ForSubject = None,
    as_person: AsPerson = False,
    as_json: AsJson = False,
) -> None:
    """Search by meaning and by words. With no query, list the last updated."""
    from agent_memory.contract.recall import SEARCH

    require(project is None or not all_projects, "Give either --project or --all-projects.")
    working_in = None if all_projects else _project_here(subject) if project is None else project_named(project)
    query = {"q": " ".join(words or []), "limit": limit, "relevant": relevant}
    query |= given({"tag": tags, "scope": scopes, "kind": kind, "since": since, "until": until})
    query |= {"meta": filter_in(meta or [])}
    query |= {"includeSuperseded": include_superseded, "includeExpired": include_expired}
    with acting(as_person, subject, embeds=bool(words)) as (service, viewer):
        found = service.run(SEARCH, viewer.in_project(working_in), fields=query)
    if as_json:
        print_json(found)
        return
    for guidance in found.guidance:
        print(inert(f"Guidance: {guidance}"))
    if found.memories:
        print_table(["id", "title", "content", "scopes", "project"], map(_row, found.memories))
    elif working_in:
        say(inert(f"Nothing found in the project {working_in}. --all-projects looks in the others too."))
    else:
        say("Nothing found.")


@commands.command()
def get(id: str, as_person: AsPerson = False, as_json: AsJson = False) -> None:
    """Print one memory."""
    with acting(as_person) as (service, viewer):
        one = service.reader.get(viewer, id)
    if as_json:
        print_json(one)
        return
    memory = one.memory
    facts = {
        "id": f"{memory.id} (revision {memory.revision}, {memory.status})",
        "said by" if memory.conversation else "title": _title(memory),
        "conversation": memory.conversation,
        "owner": memory.owner_id,
        "scopes": " ".join(memory.scopes),
        "project": memory.project,
        "tags": ", ".join(memory.tags),
        "metadata": memory.metadata and json.dumps(memory.metadata, ensure_ascii=False),
        "updated": f"{memory.updated_at:%Y-%m-%d %H:%M} UTC",
        "valid until": memory.valid_until and f"{memory.valid_until:%Y-%m-%d %H:%M} UTC",
        "source": memory.source,
        "evidence": ", ".join(f"{item.kind} {item.ref}" for item in memory.evidence),
        "supersedes": " ".join(memory.supersedes),
        "superseded by": memory.superseded_by,
        "would replace": " ".join(memory.pending_supersedes),
        "needs review": memory.needs_review and f"{memory.needs_review.source_id} was {memory.needs_review.cause}",
        "guidance": memory.guidance and memory.guidance + " (not approved)" * (not memory.guidance_approved),
        "withheld": f"\n{'':<15}".join(why_withheld(memory.withheld, memory.withheld_parts)),
        "in review": why_in_review(memory),
        "erased": memory.erased and "yes",
    }
    print(inert("".join(f"{name:<15}{value}\n" for name, value in facts.items() if value) + "\n" + memory.content))


@commands.command()
def history(id: str, limit: int = 50, as_json: AsJson = False, _person: Person = False) -> None:
    """As a person, list a memory's earlier revisions, newest first."""
    with persons_store() as store:
        revisions = store.history(id, limit=limit)
    if as_json:
        print_json({"revisions": revisions})
    elif revisions:
        rows = ([str(each.revision), f"{each.updated_at:%Y-%m-%d %H:%M}", *_row(each)[1:]] for each in revisions)
        print_table(["revision", "updated, UTC", "title", "content", "scopes", "project"], rows)
    else:
        say("It has no earlier revision.")


@commands.command()
def withdraw(
    id: str,
    revision: Annotated[int | None, typer.Option(help="Only if it is still at this revision.")] = None,
    reason: str = "",
    as_person: AsPerson = False,
    as_json: AsJson = False,
) -> None:
    """Take back a memory, for good. Older memories that only it replaced come back."""
    from agent_memory.contract.write import WITHDRAW
    from agent_memory.service.write.preconditions import ANY_REVISION

    expected = ANY_REVISION if revision is None else [revision]
    with acting(as_person) as (service, viewer):
        one = service.run(WITHDRAW, viewer, id, {"reason": reason}, expected)
    if as_json:
        print_json(one)
    else:
        say(f"Withdrew {id}.{came_back(one.memory.restored)}")


def _project_here(subject: str | None) -> str | None:
    """The checkout's project. It is no subject's, as an end user does not work in the folder where a command runs."""
    return current_project() if subject is None else None


def _text(words: list[str], file: Path | None) -> dict[str, str]:
    if file and len(words) <= 1:
        return {"title": words[0] if words else file.name, "content": read_text(file), "source": str(file.absolute())}
    if file or len(words) not in (1, 2):
        raise InvalidInput(
            "invalid_payload", "Give a title if you like, then the content or --file. Put each in quotes."
        )
    content = read_stdin() if words[-1] == "-" else words[-1]
    return {
        "title": words[0] if len(words) == 2 else content.strip().partition("\n")[0][:80] or "-",
        "content": content,
    }


def _title(memory: "MemoryView") -> str:
    return f"{memory.speaker}, {memory.at:%Y-%m-%d %H:%M} UTC" if memory.at else memory.title or ""


def _row(memory: "MemoryView") -> list[str]:
    return [
        memory.id,
        f"{_title(memory)}{state(memory)}",
        excerpt(memory),
        " ".join(memory.scopes),
        memory.project or "",
    ]
