"""The commands that distil conversations, and decide on the proposed notes."""

from collections import Counter
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from agent_memory.cli.caller import Person, acting, persons_store
from agent_memory.cli.summaries import causes, why_withheld
from agent_memory.cli.terminal import AsJson, inert, print_json, say
from agent_memory.errors import Unavailable

if TYPE_CHECKING:
    from agent_memory.contract.proposals import ProposalView

commands = typer.Typer()
_decisions = typer.Typer(
    help="Decide on the notes proposed from your conversations. This needs a yes at the terminal, or a person's"
    " AGENT_MEMORY_TOKEN.",
    no_args_is_help=True,
)
commands.add_typer(_decisions, name="proposals")

_MOST_FAILURES = 3


@commands.command()
def distil(as_json: AsJson = False, _person: Person = False) -> None:
    """Have the model of distilling.model propose notes from your conversations now, finished or not."""
    from agent_memory.service.distilling.distiller import MOST_PENDING
    from agent_memory.service.distilling.support import Rejection

    counts = Counter(dict.fromkeys(["messages", "proposed", "accepted", *map(str, Rejection)], 0))
    failures: list[str] = []
    with acting(as_person=True) as (service, viewer):
        for stretch in service.distiller.now(viewer):
            counts.update(stretch.counts)
            failures += filter(None, [stretch.failure])
            say(f"Read {counts['messages']} messages." if not stretch.failure else "A conversation failed.")
            if len(failures) == _MOST_FAILURES:
                break
        waiting = len(service.proposals.listed(viewer).proposals)
    if as_json:
        print_json(counts)
    else:
        print(", ".join(f"{name}: {count}" for name, count in counts.items()))
    if waiting:
        say(f"Waiting for you: {waiting}. See `agent-memory proposals list`.")
    if waiting >= MOST_PENDING:
        say("No more is distilled until you have decided some.")
    if failures:
        raise Unavailable(f"Not all was distilled ({'; '.join(sorted(set(failures)))}). Run this again for the rest.")


@_decisions.command("list")
def waiting(as_json: AsJson = False, _person: Person = False) -> None:
    """List the proposals, oldest first, each with the words that support it."""
    with persons_store() as store:
        found = store.proposals()
    if as_json:
        print_json(found)
        return
    for proposal in found.proposals:
        print(_described(proposal), end="\n\n")
    say("Decide with `agent-memory proposals accept ID` or `dismiss ID`." if found.proposals else "No proposal waits.")
    if found.accept_private:
        say("Proposals for your private notes are accepted without review.")


@_decisions.command()
def accept(
    id: str,
    title: Annotated[str | None, typer.Option(help="In place of the proposed title.")] = None,
    content: Annotated[str | None, typer.Option(help="In place of the proposed content.")] = None,
    keep_older: Annotated[bool, typer.Option("--keep-older", help="Keep the note that it would replace.")] = False,
    _person: Person = False,
) -> None:
    """Make a proposal a note, which agents then get."""
    with persons_store() as store:
        written = store.accept_proposal(id, title=title, content=content, keep_older=keep_older)
        replaced = store.get(id).supersedes
    say(f"Stored {id}." + "".join(f" It replaces {each}." for each in replaced))
    for why in why_withheld(written.withheld, written.withheld_parts):
        say(f"Withheld from agents: {why}.")
    if written.quarantine_note:
        say(written.quarantine_note)


@_decisions.command()
def dismiss(ids: list[str], _person: Person = False) -> None:
    """Turn proposals down, so that they are not made again."""
    with persons_store() as store:
        for each in ids:
            store.dismiss_proposal(each)
            say(f"Dismissed {each}.")


@_decisions.command("accept-private")
def accept_private(state: Literal["on", "off"], _person: Person = False) -> None:
    """Choose whether new proposals for your private notes are accepted without your review."""
    with persons_store() as store:
        store.set_proposal_preference(accept_private=state == "on")
    say(f"New proposals for your private notes {'are accepted without' if state == 'on' else 'wait for'} your review.")


def _described(proposal: "ProposalView") -> str:
    quote, older = proposal.quote, proposal.replaces
    lines = {
        "note": proposal.content,
        "quote": quote.text,
        "said by": f"{quote.speaker}, on {quote.at:%Y-%m-%d}, in {quote.conversation}",
        "readers": " ".join(proposal.scopes),
        "project": proposal.project,
        "replaces": older and f"{older.id}: {older.content}",
        "withheld": proposal.withheld and causes(proposal.withheld),
    }
    shown = (f"  {name:<9}{inert(' '.join(text.split()))}" for name, text in lines.items() if text)
    return "\n".join([proposal.id, *shown])
