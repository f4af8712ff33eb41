"""`remember`, `recall`, `get` and `withdraw`, on the local store."""

import sys
import textwrap
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated

import typer

from agent_memory.access.principals import Kind
from agent_memory.cli.terminal import AsJson, inert, open_service, print_json, print_table, read_stdin, say
from agent_memory.errors import Forbidden, InvalidInput

if TYPE_CHECKING:
    from agent_memory.memories.views import MemoryView, Withholding
    from agent_memory.service import Service
    from agent_memory.service.viewer import Viewer

commands = typer.Typer()

AsPerson = Annotated[bool, typer.Option("--person", help="Act as yourself, not as your agent. Asks at the terminal.")]
Tags = Annotated[list[str] | None, typer.Option("--tag", help="Repeat for more.")]
Scopes = Annotated[list[str] | None, typer.Option("--scope", help="A label, such as global. Repeat for more.")]

# The same words whatever the store holds, so that they tell nothing.
_HINT = "Acting as an agent, which is never given sensitive memories. Use --person to act as yourself."
_JOBS_PER_COMMAND = 50


@contextmanager
def acting(as_person: bool) -> Iterator[tuple["Service", "Viewer"]]:
    if as_person and not (sys.stdin.isatty() and typer.confirm("Act as yourself, with access to secrets?", err=True)):
        raise Forbidden("person_required", "--person needs a yes at a terminal.")
    with open_service() as service:
        viewer = service.authenticator.locally(Kind.PERSON if as_person else Kind.AGENT)
        if as_person:
            viewer.require_person()
        elif viewer.principal.source == "local":
            say(_HINT)
        # There may be no server to catch up on what was written while the embedder was down.
        service.worker.run_due(_JOBS_PER_COMMAND)
        yield service, viewer


@commands.command()
def remember(
    words: Annotated[list[str], typer.Argument(metavar="[TITLE] CONTENT", help="CONTENT of - reads standard input.")],
    tags: Tags = None,
    scopes: Scopes = None,
    supersedes: Annotated[list[str] | None, typer.Option(help="The id of a memory that this replaces.")] = None,
    sensitivity: Annotated[str | None, typer.Option(help="public, internal or sensitive.")] = None,
    valid_until: Annotated[str | None, typer.Option(help="An ISO 8601 date, after which search leaves it out.")] = None,
    id: Annotated[str | None, typer.Option(help="Made up if left out.")] = None,
    as_person: AsPerson = False,
    as_json: AsJson = False,
) -> None:
    """Store a memory. It is private unless you give a scope. With no title, its first words serve."""
    if len(words) > 2:
        raise InvalidInput("invalid_payload", "Put the title and the content each in quotes.")
    content = read_stdin() if words[-1] == "-" else words[-1]
    title = words[0] if len(words) == 2 else content.strip().partition("\n")[0][:80] or "-"
    optional = {"tags": tags, "scopes": scopes, "supersedes": supersedes, "sensitivity": sensitivity}
    fields = {"title": title, "content": content, "validUntil": valid_until, **_given(optional)}
    with acting(as_person) as (service, viewer):
        written = service.writer.put(viewer, id, fields)
    if as_json:
        print_json(written.model_dump(mode="json"))
        return
    print(written.id)
    if written.withheld:
        say(f"Stored, and withheld from agents: {_causes(written.withheld)}.")
    for candidate in written.candidates:
        say(inert(f"Similar ({candidate.similarity:.2f}): {candidate.id} {candidate.title or ''}"))


@commands.command()
def recall(
    words: Annotated[list[str] | None, typer.Argument(metavar="[QUERY]...")] = None,
    tags: Tags = None,
    scopes: Scopes = None,
    limit: int = 10,
    include_superseded: Annotated[bool, typer.Option("--include-superseded")] = False,
    include_expired: Annotated[bool, typer.Option("--include-expired")] = False,
    as_person: AsPerson = False,
    as_json: AsJson = False,
) -> None:
    """Search by meaning and by words. With no query, list the last updated."""
    query = {"q": " ".join(words or []), "limit": limit, **_given({"tag": tags, "scope": scopes})}
    with acting(as_person) as (service, viewer):
        found = service.reader.search(
            viewer, {**query, "includeSuperseded": include_superseded, "includeExpired": include_expired}
        )
    if as_json:
        print_json(found.model_dump(mode="json"))
    elif found.memories:
        print_table(["id", "title", "content", "scopes"], map(_row, found.memories))
    else:
        say("Nothing found.")


@commands.command()
def get(id: str, as_person: AsPerson = False, as_json: AsJson = False) -> None:
    """Print one memory."""
    with acting(as_person) as (service, viewer):
        one = service.reader.get(viewer, id)
    if as_json:
        print_json(one.model_dump(mode="json"))
        return
    memory = one.memory
    facts = {
        "id": f"{memory.id} (revision {memory.revision}, {memory.status})",
        "title": memory.title,
        "owner": memory.owner_id,
        "scopes": " ".join(memory.scopes),
        "tags": ", ".join(memory.tags),
        "updated": f"{memory.updated_at:%Y-%m-%d %H:%M} UTC",
        "valid until": memory.valid_until and f"{memory.valid_until:%Y-%m-%d %H:%M} UTC",
        "source": memory.source,
        "evidence": ", ".join(f"{item.kind} {item.ref}" for item in memory.evidence),
        "supersedes": " ".join(memory.supersedes),
        "superseded by": memory.superseded_by,
        "needs review": memory.needs_review and f"{memory.needs_review.source_id} was {memory.needs_review.cause}",
        "withheld": _causes(memory.withheld),
    }
    print(inert("".join(f"{name:<15}{value}\n" for name, value in facts.items() if value) + "\n" + memory.content))


@commands.command()
def withdraw(
    id: str,
    revision: Annotated[int | None, typer.Option(help="Only if it is still at this revision.")] = None,
    reason: str = "",
    as_person: AsPerson = False,
    as_json: AsJson = False,
) -> None:
    """Take back a memory, for good. What it superseded comes back."""
    from agent_memory.service.preconditions import ANY_REVISION

    expected = ANY_REVISION if revision is None else [revision]
    with acting(as_person) as (service, viewer):
        one = service.lifecycle.withdraw(viewer, id, expected, {"reason": reason})
    if as_json:
        print_json(one.model_dump(mode="json"))
    else:
        say(f"Withdrew {id}.")


def _given(options: dict[str, str | list[str] | None]) -> dict[str, str | list[str]]:
    return {name: value for name, value in options.items() if value is not None}


def _row(memory: "MemoryView") -> list[str]:
    excerpt = "\n".join(textwrap.wrap(memory.content[:400], 100, max_lines=2, placeholder=" …"))
    state = "" if memory.status == "active" else f" ({memory.status})"
    return [memory.id, f"{memory.title or ''}{state}", excerpt, " ".join(memory.scopes)]


def _causes(withheld: Sequence["Withholding"]) -> str:
    return "; ".join(f"{each.class_name or 'sensitive'}, by the rule {each.rule}" for each in withheld)
