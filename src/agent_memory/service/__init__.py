"""The service: one synchronous API behind REST, MCP, the console, the command line and the library."""

import os
from contextlib import ExitStack
from pathlib import Path
from typing import Self

from agent_memory.common.times import Clock, system_clock
from agent_memory.contract.operation import Operation, Reply
from agent_memory.contract.validation import parse
from agent_memory.errors import BadSetting
from agent_memory.service.authz.viewer import Viewer
from agent_memory.service.backup import Archiver
from agent_memory.service.consent.draft_check import Checks
from agent_memory.service.consent.escalations import Escalator
from agent_memory.service.consent.explanation import Inspector
from agent_memory.service.consent.turns import Turns
from agent_memory.service.consent.webhook import WEBHOOK_JOB
from agent_memory.service.conversations.forgetting import RETENTION_JOB, Forgetting
from agent_memory.service.conversations.reading import Conversations
from agent_memory.service.conversations.recording import Recorder
from agent_memory.service.core import Core
from agent_memory.service.distilling.distiller import DISTIL_JOB, Distiller
from agent_memory.service.distilling.proposals import Proposals
from agent_memory.service.events.feed import Feed
from agent_memory.service.events.watches import Watches
from agent_memory.service.handlers import handlers_of
from agent_memory.service.health import HealthChecks
from agent_memory.service.identity.accounts import Accounts
from agent_memory.service.identity.administration import Administration
from agent_memory.service.identity.authentication import Authenticator
from agent_memory.service.identity.logins import Logins
from agent_memory.service.identity.tokens import Tokens
from agent_memory.service.jobs.reembedding import SURVEY_JOB, Reembedder
from agent_memory.service.jobs.tasks import PRUNE_JOB, Tasks
from agent_memory.service.jobs.worker import Worker
from agent_memory.service.policy import CLASSIFY_JOB
from agent_memory.service.policy_changes import PolicyChanges
from agent_memory.service.recall.context import Contexts
from agent_memory.service.recall.pins import Pins
from agent_memory.service.recall.reader import Reader
from agent_memory.service.reclassing import adopt_settings
from agent_memory.service.review.activity import Activities
from agent_memory.service.review.browser import Browser
from agent_memory.service.review.bulk import BulkChanges
from agent_memory.service.review.inbox import Inboxes
from agent_memory.service.review.labels import Labels
from agent_memory.service.review.listing import Listings
from agent_memory.service.review.overview import Overviews
from agent_memory.service.review.posts import Posts
from agent_memory.service.review.preview import Previews
from agent_memory.service.review.reach import Reach
from agent_memory.service.review.revising import Revising
from agent_memory.service.review.transcripts import Transcripts
from agent_memory.service.review.upkeep import Upkeep
from agent_memory.service.subjects import Subjects
from agent_memory.service.write.admission import HUBNESS_JOB, Admission
from agent_memory.service.write.bulk_import import Importer
from agent_memory.service.write.candidates import CandidateFinder
from agent_memory.service.write.changeset import EMBED_JOB, EXPIRY_JOB, RESCAN_JOB
from agent_memory.service.write.customer_check import CUSTOMER_JOB, CustomerCheck
from agent_memory.service.write.erasure import SCRUB_JOB, Eraser
from agent_memory.service.write.lifecycle import Lifecycle
from agent_memory.service.write.links import Linker
from agent_memory.service.write.pipeline import WritePipeline
from agent_memory.service.write.preconditions import Revisions
from agent_memory.service.write.put import Writer
from agent_memory.settings import load_settings
from agent_memory.store.database import Database, Engine
from agent_memory.store.sqlite import SQLite

open_services: list["Service"] = []


class Service:
    """An open store. Any number of threads may share one, and any number of processes may each open their own."""

    def __init__(self, home: Path, *, clock: Clock = system_clock, engine: Engine | None = None) -> None:
        self.home = home
        self.settings = load_settings(home)
        try:
            home.mkdir(mode=0o700, parents=True, exist_ok=True)
            database = Database(engine or _engine(home))
        except OSError as error:
            raise BadSetting(f"The data folder {home} cannot be used: {error.strerror}.") from None
        with ExitStack() as unless_opened:
            unless_opened.callback(database.close)
            self._assemble(Core(database, self.settings, clock, home))
            unless_opened.pop_all()
        open_services.append(self)

    def _assemble(self, core: Core) -> None:
        self.core = core
        with core.database.read() as tx:
            is_due = core.policies.is_due(tx)
            core.policies.warn_of_loosening(tx)
        if is_due:
            adopt_settings(core)
        self.audit = core.audit
        self.accounts = Accounts(core)
        self.authenticator = Authenticator(core, self.accounts)
        customer_check, admission = CustomerCheck(core), Admission(core)
        self.watches = Watches(core)
        self.feed = Feed(core)
        self.reader = Reader(core, self.watches)
        self.contexts = Contexts(core, self.reader)
        self.reach = Reach(core)
        self.revising = Revising(core, self.reader)
        self.candidates = CandidateFinder(core)
        pipeline = WritePipeline(core, customer_check, admission, self.candidates)
        self.writer = Writer(core, pipeline, self.candidates)
        self.lifecycle = Lifecycle(core, pipeline)
        self.linker = Linker(core, customer_check)
        self.eraser = Eraser(core)
        self.recorder = Recorder(core, pipeline)
        self.conversations = Conversations(core)
        self.forgetting = Forgetting(core, self.eraser)
        self.subjects = Subjects(core, self.eraser)
        self.proposals = Proposals(core, pipeline)
        self.distiller = Distiller(core, self.proposals)
        self.reembedder = Reembedder(core)
        self.policy_changes = PolicyChanges(core, admission)
        self.pins = Pins(core)
        self.importer = Importer(core, pipeline)
        self.archiver = Archiver(core)
        self.turns = Turns(core)
        self.escalator = Escalator(core, self.turns)
        self.checks = Checks(core, self.turns)
        self.health = HealthChecks(core)
        self.posts = Posts(core)
        self.inspector = Inspector(core)
        self.logins = Logins(core, self.authenticator)
        self.tokens = Tokens(core, self.accounts)
        self.administration = Administration(self.accounts)
        self.labels = Labels(core)
        self.listings = Listings(core, self.reader)
        self.bulk = BulkChanges(core, self.writer, self.lifecycle)
        self.transcripts = Transcripts(core)
        self.browser = Browser(core)
        self.inboxes = Inboxes(core)
        self.upkeep = Upkeep(core, pipeline)
        self.activities = Activities(core)
        self.overviews = Overviews(core, self.accounts)
        self.previews = Previews(core, self.reader, self.turns, self.checks, self.tokens)
        self._handlers = handlers_of(vars(self).values())
        tasks = Tasks(core)
        self.worker = Worker(
            core,
            self.accounts.token_uses,
            {
                EMBED_JOB: self.reembedder.embed_one,
                SURVEY_JOB: self.reembedder.survey,
                CUSTOMER_JOB: customer_check.ask_model,
                HUBNESS_JOB: admission.score_late,
                EXPIRY_JOB: self.linker.on_expiry,
                SCRUB_JOB: self.eraser.scrub,
                RETENTION_JOB: self.forgetting.erase_old_messages,
                DISTIL_JOB: self.distiller.work,
                CLASSIFY_JOB: tasks.classify,
                RESCAN_JOB: tasks.rescan,
                WEBHOOK_JOB: tasks.notify,
                PRUNE_JOB: tasks.prune,
            },
        )

    def run(
        self,
        operation: Operation[Reply],
        viewer: Viewer,
        id: str | None = None,
        fields: object = None,
        expected: Revisions = None,
        **options: object,
    ) -> Reply:
        """Check the caller and the raw input against an operation's declaration, and call its handler."""
        viewer.require(operation.caller)
        arguments: list[object] = [id if id is None else operation.check_id(id)] if operation.takes_id else []
        if operation.request:
            arguments.append(parse(operation.request, fields, self.settings.limits))
        if operation.takes_revision:
            arguments.append(expected)
        reply: Reply = self._handlers[operation](viewer, *arguments, **options)
        return reply

    @property
    def is_on_postgres(self) -> bool:
        return self.core.database.is_remote

    def close(self) -> None:
        if self not in open_services:
            return
        open_services.remove(self)
        self.worker.stop()
        try:
            self.audit.flush()
            self.core.index.save()
        finally:
            self.core.embedder.close()
            self.core.database.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _engine(home: Path) -> Engine:
    if not (url := os.environ.get("AGENT_MEMORY_DATABASE_URL")):
        return SQLite(home / "memory.db")
    try:
        from agent_memory.store.postgres import PostgreSQL
    except ImportError:
        raise BadSetting('AGENT_MEMORY_DATABASE_URL needs the extra postgres: pip install ".[postgres]"') from None
    return PostgreSQL(url)
