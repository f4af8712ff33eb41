"""The `import-…` commands, which bring in memories from Claude Code, Flair, mem0 and MCP's memory server."""

import os
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from agent_memory.cli.memories import Scopes
from agent_memory.cli.projects import NoProject, Project, chosen_project
from agent_memory.cli.targets import BACK_ENDS, Concurrency, Destination, TargetUrl, conclude, require, require_labels
from agent_memory.cli.terminal import say

if TYPE_CHECKING:
    from agent_memory.transfer.json_input import Summary
    from agent_memory.transfer.pipeline import Plan

commands = typer.Typer()

DryRun = Annotated[bool, typer.Option("--dry-run", help="Only print the summary.")]
Owner = Annotated[str | None, typer.Option(help="Whose the memories become. Yours unless given.")]
BatchSize = Annotated[int, typer.Option(min=1, max=100, help="Rows in each request.")]
MaxContentChars = Annotated[int, typer.Option(min=1, max=100_000, help="The target's limits.contentChars.")]
PrincipalMap = Annotated[Path | None, typer.Option(help='JSON such as {"their-name": "user"}. Others are skipped.')]


@commands.command()
def import_claude_memory(
    paths: Annotated[list[Path], typer.Argument(metavar="PATH...", help="Memory folders, or single files.")],
    dry_run: DryRun = False,
    delete_migrated: Annotated[
        bool, typer.Option("--delete-migrated", help="Delete each file whose whole text agents can now recall.")
    ] = False,
    include_user: Annotated[bool, typer.Option("--include-user", help="Also the files of type user.")] = False,
    user: Annotated[str | None, typer.Option(help="Whom you import as. It must be the credential's user.")] = None,
    scopes: Scopes = None,
    project: Project = None,
    no_project: NoProject = False,
    max_content_chars: MaxContentChars = 20_000,
    target: TargetUrl = None,
) -> None:
    """Import Claude Code's memory files, each into its folder's project. They are private unless you give a scope."""
    from agent_memory.transfer.claude.folders import Placement
    from agent_memory.transfer.claude.importer import Migration
    from agent_memory.transfer.claude.notes import Notes, Options
    from agent_memory.transfer.target import local_policy

    require_labels(scopes or [])
    chosen = chosen_project(project, no_project)
    gone = [path for path in paths if delete_migrated and not dry_run and not os.path.lexists(path)]
    options = Options(include_user, scopes or [], Placement(chosen["project"]) if chosen else None, max_content_chars)
    with Destination(target, user, dry_run) as to:
        notes = Notes([path for path in paths if path not in gone], to.importer_and_target, options, local_policy())
        require(notes.notes or notes.skipped or notes.refused or delete_migrated, "There are no Markdown files there.")
        if notes.guessed_projects:
            say("See guessedProjects. To correct a guess, import its folder with --project or --no-project.")
        if dry_run:
            return conclude(notes.dry_run())
        migration = Migration(notes, to.target)
        migration.require_migrated(gone)
        return conclude(migration.run(delete=delete_migrated))


@commands.command()
def import_flair(
    flair_url: Annotated[
        str | None, typer.Option("--flair", metavar="URL", help="Read Flair live, with FLAIR_ADMIN_PASS.")
    ] = None,
    snapshot: Annotated[Path | None, typer.Option(help="Also save the live rows in this new file.")] = None,
    from_jsonl: Annotated[Path | None, typer.Option(help="Read saved rows.")] = None,
    principal_map: PrincipalMap = None,
    target: TargetUrl = None,
    dry_run: DryRun = False,
    batch_size: BatchSize = 100,
    max_content_chars: MaxContentChars = 20_000,
    classify: Annotated[bool, typer.Option("--classify", help="Propose scopes, and import nothing.")] = False,
    report: Annotated[Path | None, typer.Option(help="The new file for the proposals.")] = None,
    org_map: Annotated[Path | None, typer.Option(help='JSON such as {"Acme Corp": "acme"}.')] = None,
    lessons: Annotated[bool, typer.Option("--lessons", help="Also draw global lessons from customers' rows.")] = False,
    classifier: Annotated[str, typer.Option(help=BACK_ENDS)] = "claude",
    classifier_model: Annotated[str | None, typer.Option(help="The back end's name for a model.")] = None,
    concurrency: Concurrency = 4,
    decisions: Annotated[Path | None, typer.Option(help="Import with the scopes of this edited report.")] = None,
) -> None:
    """As an administrator, import Flair's memories, or propose their scopes first."""
    from agent_memory.transfer.flair import importer as flair
    from agent_memory.transfer.flair import report as flair_report
    from agent_memory.transfer.flair.classifier import Classifier
    from agent_memory.transfer.json_input import owners_in, rows_in
    from agent_memory.transfer.model_pool import ModelPool
    from agent_memory.transfer.output import as_json, new_file
    from agent_memory.transfer.pipeline import Plan
    from agent_memory.transfer.target import local_policy

    require(bool(flair_url) != bool(from_jsonl), "Give either --flair or --from-jsonl.")
    require(flair_url or not snapshot, "--snapshot saves what --flair reads.")
    require(not report or report != snapshot, "--report and --snapshot are two files.")
    require(classify == bool(report), "--classify and --report go together.")
    require(classify or not (org_map or lessons), "--org-map and --lessons need --classify.")
    require(not (classify and (decisions or dry_run)), "--classify goes with neither --decisions nor --dry-run.")
    if not principal_map:
        raise typer.BadParameter("--principal-map says whose the memories become, and is required.")
    plan, owners = Plan(max_content_chars), owners_in(principal_map)
    with new_file(report) if report else nullcontext() as proposals, Destination(target, None, dry_run) as to:
        # The snapshot is finished first, since a run that fails later is repeated from it.
        with new_file(snapshot) if snapshot else nullcontext() as saved:
            found = rows_in(from_jsonl, wrapper="memories") if from_jsonl else flair.fetch_rows(flair_url or "")
            sources = flair.fill(plan, flair.saving(found, saved) if saved else found, owners)
        decided = flair_report.decide(plan, sources, decisions) if decisions else None
        flair.add_links(plan, sources, local_policy())
        if proposals:
            model = Classifier(ModelPool(classifier, classifier_model, concurrency), org_map, lessons, local_policy())
            proposed = model.report(flair_report.shared_rows(plan), sources)
            proposals.write(as_json(proposed.model_dump(), indent=2))
            summary = model.summary(proposed) | {"skipped": plan.skipped}
        elif decided is None:
            summary = _imported(plan, to, dry_run, batch_size)
        else:
            with_lessons = flair_report.Lessons(plan, decided)
            summary = plan.dry_run(local_policy()) if dry_run else with_lessons.run(to.target, batch_size)
    conclude(summary)


@commands.command()
def import_mem0(
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", help="What mem0's get_all returned: every page.")],
    principal_map: PrincipalMap = None,
    subjects: Annotated[
        bool, typer.Option("--subjects", help="Make each user_id a subject of the application that runs as --user.")
    ] = False,
    user: Owner = None,
    scopes: Scopes = None,
    target: TargetUrl = None,
    dry_run: DryRun = False,
    batch_size: BatchSize = 100,
    max_content_chars: MaxContentChars = 20_000,
) -> None:
    """As an administrator, import mem0's memories. They are private unless you give a scope."""
    from agent_memory.transfer.json_input import owners_in
    from agent_memory.transfer.mem0 import importer as mem0
    from agent_memory.transfer.mem0 import reruns
    from agent_memory.transfer.pipeline import Plan
    from agent_memory.transfer.target import local_policy

    require_labels(scopes or [])
    require(not (user and principal_map), "Give either --user or --principal-map.")
    require(not (subjects and (scopes or principal_map)), "--subjects goes with neither --scope nor --principal-map.")
    plan, owners = Plan(max_content_chars), owners_in(principal_map) if principal_map else None
    with Destination(target, None, dry_run) as to:
        mem0.fill(plan, files, owners, lambda: user or to.importer(), scopes or [], local_policy(), subjects=subjects)
        if "oversizedMetadata" in plan.remarks:
            say("Some rows' metadata is past the limits. See oversizedMetadata.")
        conclude(plan.dry_run(local_policy()) if dry_run else reruns.run(plan, to.target, batch_size))


@commands.command()
def import_mcp_memory(
    file: Annotated[Path, typer.Argument(help="The MCP memory server's file, or what read_graph gives.")],
    user: Owner = None,
    scopes: Scopes = None,
    target: TargetUrl = None,
    dry_run: DryRun = False,
    batch_size: BatchSize = 100,
    max_content_chars: MaxContentChars = 20_000,
) -> None:
    """As an administrator, import an MCP knowledge graph. It is private unless you give a scope."""
    from agent_memory.transfer import mcp_memory
    from agent_memory.transfer.pipeline import Plan
    from agent_memory.transfer.target import local_policy

    require_labels(scopes or [])
    plan = Plan(max_content_chars)
    with Destination(target, None, dry_run) as to:
        mcp_memory.fill(plan, file, lambda: user or to.importer(), scopes or [], local_policy())
        conclude(_imported(plan, to, dry_run, batch_size))


def _imported(plan: "Plan", to: Destination, dry_run: bool, batch_size: int) -> "Summary":
    from agent_memory.transfer.target import local_policy

    return plan.dry_run(local_policy()) if dry_run else plan.run(to.target, batch_size)
