"""The `doctor` command, which checks the set-up and names the fix for each fault."""

import os
import shlex
import socket
import subprocess
from collections.abc import Callable, Generator, Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

import typer

from agent_memory.access.labels import is_label, is_pattern, split_labels
from agent_memory.cli import hook_checks
from agent_memory.cli.findings import Finding
from agent_memory.cli.terminal import AsJson, inert, print_json
from agent_memory.common import connection
from agent_memory.errors import AgentMemoryError, BadSetting, NotAuthenticated

if TYPE_CHECKING:
    from agent_memory.contract.identity import Identity

commands = typer.Typer()

_RECONNECT = "Run `agent-memory connect claude-code` or `connect codex` again."
_WAITS_FOR = {
    "classify": ("the judge, and are withheld meanwhile", "warrant.judge.model"),
    "customer-check": ("the customer check", "customerContentCheck.model"),
}


@commands.command()
def doctor(as_json: AsJson = False) -> None:
    """Check the URL, token, file modes, capture, models, judge backlog and store."""
    findings = list(_findings())
    if as_json:
        print_json([each._asdict() for each in findings])
    for check, found, fix in () if as_json else findings:
        print(inert(f"{'FAIL' if fix else 'ok':<5}{check:<14}{found}" + (f"\n{'':<19}{fix}" if fix else "")))
    raise typer.Exit(any(each.fix for each in findings))


def _findings() -> Iterator[Finding]:
    from agent_memory.settings import data_folder

    try:
        saved = connection.read_env_file()
        server = connection.Connection.find() if saved or os.environ.get("AGENT_MEMORY_URL") else None
    except AgentMemoryError as error:
        yield Finding("settings", "They cannot be used.", error.message)
        return
    if server is None:
        yield Finding("plugin", "Not set up. `agent-memory connect claude-code` does that.")
        yield from _store(data_folder(), {})
        return
    yield Finding(
        "env file", f"{connection.env_file()} is for you alone." if saved else "None; the environment is used."
    )
    yield _python()
    for name, is_valid in (("AGENT_MEMORY_AUDIENCE", is_pattern), ("AGENT_MEMORY_SCOPE", is_label)):
        labels = split_labels(os.environ.get(name, saved.get(name, "")))
        if labels != ["none"] and not all(map(is_valid, labels)):
            yield Finding("labels", f"{name} holds something else.", "List labels, such as global,customer:acme.")
    if server.url != connection.url_in(saved):
        saved = {}
    program, home = saved.get("AGENT_MEMORY_PROGRAM"), saved.get("AGENT_MEMORY_HOME")
    if program and not os.access(program, os.X_OK):
        yield Finding("program", f"The plugin cannot start {program}.", _RECONNECT)
    if home and Path(home).resolve() != data_folder().resolve():
        fix = f"Set AGENT_MEMORY_HOME={shlex.quote(home)}, or connect again."
        yield Finding("data folder", f"The plugin uses {home}, and this shell {data_folder()}.", fix)
    is_up = yield from _server(server, saved)
    yield from hook_checks.of_codex()
    yield from hook_checks.of_capture(saved)
    if home:
        yield from _store(Path(home), {} if is_up else saved)


def _python() -> Finding:
    with suppress(OSError, subprocess.SubprocessError):
        probe = ["python3", "-ESc", "import sys, fcntl, http.client; sys.exit(sys.version_info < (3, 9))"]
        subprocess.run(probe, check=True, capture_output=True, timeout=20)
        return Finding("python3", "It can run the plugin's hooks.")
    return Finding("python3", "It cannot run the plugin's hooks.", "Put Python 3.9 or later on the PATH as python3.")


def _server(server: connection.Connection, saved: dict[str, str]) -> Generator[Finding, None, bool]:
    """Check the server, its embedder and the tokens. Returns whether the server answered."""
    from agent_memory.client import Client

    def whoami(credential: str) -> "Identity":
        with Client(server.url, credential, timeout=5, retries=0) as client:
            return client.whoami()

    try:
        with Client(server.url, server.authorization or "none", timeout=5, retries=0) as client:
            embedder = client.health().embedder
    except AgentMemoryError as error:
        if "AGENT_MEMORY_PROGRAM" in saved and not _is_listening(server.url):
            yield Finding("server", f"Not running at {server.url}. The plugin starts it.")
        elif "AGENT_MEMORY_PROGRAM" in saved:
            fix = "Stop what is on that port, or connect again with --port and --replace."
            yield Finding("server", f"{server.url}: {error}", fix)
        else:
            yield Finding("server", f"{server.url}: {error}", "Start the server, or correct AGENT_MEMORY_URL.")
        return False
    yield Finding("server", f"{server.url} answers.")
    if embedder != "ok":
        yield Finding("model", "The server finds by words alone.", "Its log says why the embedder is down.")
    yield from _tokens(server.authorization, saved, whoami)
    return True


def _is_listening(url: str) -> bool:
    parts = urlsplit(url)
    with suppress(OSError), socket.create_connection((parts.hostname, parts.port or 80), timeout=5):
        return True
    return False


def _tokens(token: str | None, saved: dict[str, str], whoami: Callable[[str], "Identity"]) -> Iterator[Finding]:
    users = set()
    releasing = saved.get("AGENT_MEMORY_RELEASE_TOKEN")
    for check, credential, kind in [
        ("token", token, "agent"),
        *[("release token", releasing, "harness")] * bool(releasing),
    ]:
        try:
            if not credential:
                raise BadSetting("There is none for this server.")
            me = whoami(credential)
        except AgentMemoryError as error:
            cause = "It is wrong, revoked or expired." if isinstance(error, NotAuthenticated) else error.message
            yield Finding(check, cause, _RECONNECT)
            continue
        users.add(me.id)
        is_right = me.kind == kind and len(users) == 1
        fix = None if is_right else f"Use a token from `agent-memory token create USER --kind {kind}`, for one user."
        yield Finding(check, f"{me.id}, as {me.kind}.", fix)


def _store(home: Path, saved: dict[str, str]) -> Iterator[Finding]:
    """Check the local store, and against it any tokens in `saved`, which no running server has checked."""
    from agent_memory.service import Service

    if not home.is_dir():
        yield Finding("store", f"There is none yet in {home}.", _RECONNECT if saved else None)
        return
    if os.name == "posix" and home.stat().st_mode & 0o077:
        yield Finding("file modes", f"Others can open {home}.", f"Run: chmod 700 {shlex.quote(str(home))}")
    else:
        yield Finding("file modes", f"{home} is for you alone.")
    try:
        with Service(home) as service:
            service.health.verify_store()
            yield Finding("store", "The database is sound.")
            if saved:
                whoami, by_token = service.authenticator.whoami, service.authenticator.by_token
                yield from _tokens(saved.get("AGENT_MEMORY_TOKEN"), saved, lambda token: whoami(by_token(token)))
            if cause := service.health.embedder_failure():
                yield Finding("model", cause, "Check the network, or models.embedding in config.yaml.")
            else:
                yield Finding("model", "The embedder works.")
            if cause := service.distiller.model_failure():
                fix = "Make the model of distilling.model answer, or unset it."
                yield Finding("distilling", f"Its model fails: {cause}.", fix)
            elif service.settings.distilling.model:
                yield Finding("distilling", "Its model answers.")
            backlog = service.health.backlog()
    except AgentMemoryError as error:
        is_settings = isinstance(error, BadSetting)
        fix = "Correct that." if is_settings else "Check the disk, and if the file is damaged, restore a backup of it."
        yield Finding("settings" if is_settings else "store", error.message, fix)
        return
    stuck = {kind: count for kind, (count, attempts) in backlog.items() if kind in _WAITS_FOR and attempts > 1}
    for kind, count in stuck.items():
        what, setting = _WAITS_FOR[kind]
        yield Finding(
            "judge", f"{count} memories wait for {what}.", f"Make the model of {setting} answer, or unset it."
        )
    if not stuck:
        waiting = sum(count for kind, (count, _) in backlog.items() if kind in _WAITS_FOR)
        yield Finding(
            "judge", f"{waiting} memories wait, and no call has failed twice." if waiting else "Nothing waits."
        )
