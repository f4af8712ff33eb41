"""The handlers of the hosts' hook events. Whatever fails, a hook exits with 0 and within its time limit."""

from __future__ import annotations

import json
import os
import sys

from memory_plugin import CLAUDE_CODE, CODEX, Failure, Json, files, recall, sources
from memory_plugin.capture import queue
from memory_plugin.files import Session
from memory_plugin.server import Server
from memory_plugin.settings import Settings

_TOOL = "mcp__plugin_agent-memory_memory__"
_START_SECONDS, _COLD_START_SECONDS = 3, 20
_BOUNDS_OF_TURNS = ("SessionStart", "UserPromptSubmit", "Stop", "SessionEnd")
# The host's tools whose arguments stay in the session. Every other tool is checked, including any that the host adds.
_SENDS_NOTHING = frozenset(
    (
        "Read",
        "Glob",
        "Grep",
        "ToolSearch",
        "ListAgents",
        "EnterPlanMode",
        "CronList",
        "CronDelete",
        "TaskGet",
        "TaskList",
        "TaskStop",
    )
)


def main() -> None:
    try:
        event = json.load(sys.stdin.buffer)
        name, event["host"] = event["hook_event_name"], CODEX if CODEX in sys.argv[2:] else CLAUDE_CODE
        if event["host"] == CODEX:
            # Codex may have been started by Claude Code, whose variables describe another session.
            for variable in ("CLAUDE_PLUGIN_DATA", "CLAUDE_ENV_FILE"):
                os.environ.pop(variable, None)
            os.environ["CLAUDE_PROJECT_DIR"] = event["cwd"]
        files.upgrade()
        session = Session(event)
        if name in _BOUNDS_OF_TURNS:
            _capture(event, session)
        output = _HOOKS[name](event, session) if name in _HOOKS else {}
        told = {"systemMessage": output.pop("systemMessage")} if "systemMessage" in output else {}
        if output:
            told["hookSpecificOutput"] = {"hookEventName": name, **output}
        if told:
            print(json.dumps(told), flush=True)
    except Exception as error:
        print(f"agent-memory: {error if isinstance(error, Failure) else type(error).__name__}", file=sys.stderr)
    # Exit at once, since a request that timed out may still have a thread running.
    os._exit(0)


def _capture(event: Json, session: Session) -> None:
    try:
        queue.note(event["host"], event, session)
    except Exception as error:
        print(f"agent-memory: this turn may not be captured ({type(error).__name__})", file=sys.stderr)


def _session_start(event: Json, session: Session) -> Json:
    if event["host"] == CODEX:
        files.write(files.mark_of_codex(), {})
    if shell_setup := os.environ.get("CLAUDE_ENV_FILE"):
        with open(shell_setup, "a") as file:
            file.write("\nunset AGENT_MEMORY_TOKEN AGENT_MEMORY_USER AGENT_MEMORY_PASS AGENT_MEMORY_RELEASE_TOKEN\n")
            # If the model starts a host, as with `claude -p`, that session's prompts are not the user's.
            file.write("export AGENT_MEMORY_CAPTURE=off\n")
    for folder, days in (("state", 30), ("drafts", 1)):
        files.sweep(folder, days * files.DAY)
    with session as state:
        state.pop("timedOutAt", None)
        state["isFork"] = state.get("isFork") or event.get("source") == "fork"
    if event.get("source") == "compact":
        recall.compacted(session)
    try:
        settings = Settings()
    except Failure as failure:
        return {"systemMessage": f"agent-memory is off: {failure}."}
    server = Server(settings, _COLD_START_SECONDS if "PROGRAM" in settings.saved else _START_SECONDS)
    try:
        text = recall.bootstrap(server, session)
    except Exception as error:
        cause = error if isinstance(error, Failure) else f"{settings.url} did not answer as a memory server"
        advice = "`agent-memory doctor` names the fix" + ", and /mcp reconnects the tools" * (event["host"] != CODEX)
        # Scan even with the server down, since the host has loaded its memory files anyway.
        _scan(server, session, event)
        return {"systemMessage": f"agent-memory is down: {cause}. {advice}."}
    # A forked session has a new id, so the memories that its parent was shown are no longer watched.
    lapsed = f"agent-memory: {recall.LAPSED}" if event.get("source") == "fork" else ""
    return {**_context(lapsed, text), **_scan(server, session, event)}


def _prompt(event: Json, session: Session) -> Json:
    # A sub-agent's prompt comes under the session's id, so what it was given would count as shown to the session.
    if event.get("agent_id"):
        return {}
    if "turn" in session.read():
        with session as state:
            state.pop("turn", None)
    server, texts = _quick_server(), []
    try:
        texts.append(recall.notices(server, session))
        texts.append(recall.relevant(server, session, event))
    except Exception as error:
        if isinstance(error, Failure) and error.status in (401, 403) and not session.read().get("wasRefused"):
            with session as state:
                state["wasRefused"] = True
            _scan(server, session, event)
            return {"systemMessage": f"agent-memory is down: {error}. `agent-memory doctor` names the fix."}
    return {**_context(*texts), **_scan(server, session, event)}


def _before_tool(event: Json, session: Session) -> Json:
    if event["tool_name"] == f"{_TOOL}release":
        # The tool's `_meta` also asks for this dialog, but not every version of the host honours that.
        return {"permissionDecision": "ask", "permissionDecisionReason": "This gives the model a withheld memory."}
    if event["tool_name"] in _SENDS_NOTHING or not sources.has_any(session.read()):
        return {}
    from memory_plugin.outgoing import objection_to_call

    why = objection_to_call(session, event)
    return {"permissionDecision": "ask", "permissionDecisionReason": f"agent-memory: {why}."} if why else {}


def _after_tool(event: Json, session: Session) -> Json:
    server = _quick_server()
    if "tool_response" not in event or not event["tool_name"].startswith(_TOOL):
        return _scan(server, session, event)
    result = json.loads(event["tool_response"])
    if "turn" in result and event["tool_name"] == f"{_TOOL}release":
        with session as state:
            state["turn"] = result["turn"]
    elif "agent_id" not in event:
        given = result.get("memories", [result.get("memory", result)])
        # Leave out a note that the model wrote but that is withheld from it, since watching that would fail.
        recall.note_shown(server, session, [each for each in given if "revision" in each and "withheld" not in each])
    return {}


def _display(event: Json, session: Session) -> Json:
    if not sources.has_any(session.read()):
        return {}
    from memory_plugin.outgoing import displayed

    return {"displayContent": displayed(session, event)}


def _scan(server: Server, session: Session, event: Json) -> Json:
    """Scan the files that the model has read, and name newly marked ones to the person, since rules can misfire."""
    # Only Claude Code has the hooks that check what goes out.
    if event["host"] == CODEX:
        return {}
    try:
        marked = [] if server.settings.is_off("CHECK") else sources.scan(server, session, event)
    except Exception as error:
        print(f"agent-memory: files were not scanned ({type(error).__name__})", file=sys.stderr)
        return {}
    names = ", ".join(ascii(path)[1:-1] if not path.isprintable() else path for path in marked[:5])
    told = f"agent-memory checks replies against {names}. `agent-memory warrant explain FILE` says why."
    return {"systemMessage": told} if marked else {}


def _quick_server() -> Server:
    settings = Settings()
    return Server(settings, settings.number("RECALL_TIMEOUT_MS", 1500, 25_000) / 1000)


def _context(*texts: str) -> Json:
    return {"additionalContext": "\n".join(filter(None, texts))} if any(texts) else {}


_HOOKS = {
    "SessionStart": _session_start,
    "UserPromptSubmit": _prompt,
    "PreToolUse": _before_tool,
    "PostToolUse": _after_tool,
    "PostToolUseFailure": _after_tool,
    "MessageDisplay": _display,
}
