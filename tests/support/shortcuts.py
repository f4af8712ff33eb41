"""Shortcuts that make tests quick: work with the same result every time is done once, and needless waits are cut.

Each test still gets a store and a server of its own. Programs that a test starts take none of these shortcuts.
"""

import asyncio
from functools import cache, lru_cache
from types import SimpleNamespace

import fastapi.routing
import httpcore2
import sqlalchemy
import typer.main
import typer.testing
import uvicorn.server
from argon2 import PasswordHasher

from agent_memory.access import credentials
from agent_memory.models import onnx
from agent_memory.store import database, postgres, sqlite


def take_all(patch):
    _migrate_once(patch)
    _compile_sql_once(patch)
    _commit_without_waiting_for_the_disk(patch)
    _analyse_routes_once(patch)
    _analyse_commands_once(patch)
    _embed_each_text_once(patch)
    _load_certificates_once(patch)
    _stop_servers_promptly(patch)
    patch.setattr(credentials, "_hasher", PasswordHasher(time_cost=1, memory_cost=8, parallelism=1))


def _migrate_once(patch):
    """The migrations build the first empty SQLite database. Later ones are given a dump of it."""
    migrate, dump = database._migrate, []

    def migrate_or_copy(connection):
        if connection.dialect.name != "sqlite" or connection.exec_driver_sql("SELECT 1 FROM sqlite_master").first():
            migrate(connection)
        elif dump:
            for statement in dump:
                connection.connection.execute(statement)
            # Each store signs its cursors with a key of its own.
            connection.connection.execute("UPDATE feed SET cursor_key = randomblob(32)")
        else:
            migrate(connection)
            _begin, *statements, _commit = connection.connection.iterdump()
            dump[:] = statements

    patch.setattr(database, "_migrate", migrate_or_copy)


def _compile_sql_once(patch):
    """SQLAlchemy keeps compiled statements by engine and by dialect object, so engines of one kind share both."""
    dialects, compiled = {}, {}

    def create_engine(*arguments, **options):
        engine = sqlalchemy.create_engine(*arguments, execution_options={"compiled_cache": compiled}, **options)
        # A dialect learns about the database when its engine first connects, so only then can it be shared.
        if engine.name in dialects:
            engine.dialect = dialects[engine.name]
        else:
            sqlalchemy.event.listen(
                engine, "engine_connect", lambda _: dialects.setdefault(engine.name, engine.dialect)
            )
        return engine

    for module in (sqlite, postgres):
        patch.setattr(module, "create_engine", create_engine)


def _commit_without_waiting_for_the_disk(patch):
    """Only a power cut could tell the difference."""
    configure = sqlite._configure

    def configure_without_fsync(connection, record):
        configure(connection, record)
        connection.execute("PRAGMA synchronous = OFF")

    patch.setattr(sqlite, "_configure", configure_without_fsync)


def _analyse_routes_once(patch):
    """FastAPI builds each route's validators anew for every application that includes the route."""
    build, built = fastapi.routing._EffectiveRouteContext.from_api_route, {}

    def from_api_route(*, original_route, include_context):
        key = id(original_route), include_context.prefix
        if key not in built:
            built[key] = build(original_route=original_route, include_context=include_context)
        return built[key]

    patch.setattr(fastapi.routing._EffectiveRouteContext, "from_api_route", from_api_route)


def _analyse_commands_once(patch):
    """Typer builds the parsers of all commands anew for every call."""
    get_command = cache(typer.main.get_command)
    patch.setattr(typer.main, "get_command", get_command)
    patch.setattr(typer.testing, "_get_command", get_command)


def _embed_each_text_once(patch):
    encoder = onnx._encoder
    patch.setattr(onnx, "_encoder", cache(lambda *model: lru_cache(maxsize=4096)(encoder(*model))))


def _load_certificates_once(patch):
    """Every HTTP client reads the system's trusted certificates, though no test speaks TLS."""
    patch.setattr(httpcore2, "default_ssl_context", cache(httpcore2.default_ssl_context))


def _stop_servers_promptly(patch):
    """uvicorn sleeps for a tenth of a second as it shuts down."""
    hurried = SimpleNamespace(**vars(asyncio) | {"sleep": lambda seconds: asyncio.sleep(seconds / 20)})
    patch.setattr(uvicorn.server, "asyncio", hurried)
