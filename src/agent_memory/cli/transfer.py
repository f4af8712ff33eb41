"""The `backfill-supersession`, `eval-recall`, `copy`, `export` and `restore` commands."""

from pathlib import Path
from typing import Annotated

import typer

from agent_memory.cli.caller import Person, the_person
from agent_memory.cli.targets import (
    BACK_ENDS,
    Concurrency,
    TargetUrl,
    as_a_person,
    as_an_agent,
    conclude,
    local_service,
    require,
)

commands = typer.Typer()


@commands.command()
def backfill_supersession(
    report: Annotated[Path | None, typer.Option(help="The new file for the pairs and their verdicts.")] = None,
    apply: Annotated[Path | None, typer.Option(help="Link the approved pairs of this edited report.")] = None,
    judge: Annotated[str, typer.Option(help=BACK_ENDS)] = "claude",
    model: Annotated[str | None, typer.Option(help="The back end's name for a model.")] = None,
    concurrency: Concurrency = 4,
    target: TargetUrl = None,
) -> None:
    """As a person, have a model find memories that replace others, then link those that you approve."""
    from agent_memory.transfer import backfill
    from agent_memory.transfer.json_input import read_document
    from agent_memory.transfer.model_pool import ModelPool
    from agent_memory.transfer.output import as_json, new_file

    require(bool(report) != bool(apply), "Give either --report or --apply.")
    if apply:
        edited = read_document(apply, backfill.Report)
        with as_a_person(target) as store:
            conclude(backfill.apply(store, edited))
    elif report:
        pool = ModelPool(judge, model, concurrency)
        with new_file(report) as file, as_a_person(target) as store:
            proposed, summary = backfill.propose(store, pool)
            file.write(as_json(proposed.model_dump(), indent=2))
        conclude(summary)


@commands.command()
def eval_recall(
    dataset: Annotated[Path, typer.Option(help='JSON Lines of {"prompt": …, "expectedIds": […]}.')],
    k: Annotated[int, typer.Option(min=1, max=50, help="The most hits for each prompt.")] = 2,
    no_watch: Annotated[bool, typer.Option("--no-watch", help="Do not watch the hits, as the hook does.")] = False,
    target: TargetUrl = None,
) -> None:
    """Measure what the Claude Code plugin would recall, and how fast."""
    from agent_memory.common.projects import current_project
    from agent_memory.embedded import LocalStore
    from agent_memory.transfer import evaluation

    cases = evaluation.cases_in(dataset)
    project = current_project()
    with as_an_agent(target, evaluation.hook_audience(), evaluation.hook_seconds(), project) as store:
        if isinstance(store, LocalStore):
            # Load the model and the index before timing, as the server that the hook calls has already done.
            store.recall("ready", limit=1)
        conclude({"project": project, **evaluation.evaluate(store, cases, k, watch=not no_watch)})


@commands.command()
def copy(
    source: Annotated[str, typer.Option("--from", metavar="URL", help="With AGENT_MEMORY_FROM_AUTHORIZATION.")],
    target: Annotated[str, typer.Option("--to", metavar="URL", help="With AGENT_MEMORY_TO_AUTHORIZATION.")],
) -> None:
    """As an administrator of both, copy all memories from one server to another, and compare them."""
    from agent_memory.transfer import server_copy

    require(source.rstrip("/") != target.rstrip("/"), "--from and --to are the same server.")
    with server_copy.Server("from", source) as old, server_copy.Server("to", target) as new:
        conclude(server_copy.copy(old, new))


@commands.command()
def export(
    file: Annotated[Path, typer.Argument(help="A new file. It will hold every secret.")], _person: Person = False
) -> None:
    """As an administrator, write the whole store to an archive, also while a server runs."""
    from agent_memory.transfer import archive
    from agent_memory.transfer.output import new_file

    # No background work is done first, so an export changes nothing.
    with new_file(file) as new, local_service() as service:
        summary = archive.export(service, the_person(service), new)
    conclude(summary)


@commands.command()
def restore(file: Annotated[Path, typer.Argument(help="What `export` wrote.")]) -> None:
    """Fill a new store from an archive: all of it or nothing."""
    from agent_memory.transfer import archive

    verified = archive.verify(file)
    with local_service() as service:
        conclude(archive.restore(service, file, verified))
