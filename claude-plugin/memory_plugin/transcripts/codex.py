"""Reads the rows of a Codex rollout. What was said is in its events; its response items also hold instructions."""

from __future__ import annotations

import re
from contextlib import suppress

from memory_plugin import Failure, Json
from memory_plugin.projects import project_named
from memory_plugin.transcripts.messages import conversation_id
from memory_plugin.transcripts.session import Session, text_of

_FROM_A_PROGRAM = re.compile(r"\s*<(?:heartbeat|subagent_notification)>|Automation: .*\nAutomation ID: ")
_AFTER_EDITOR_CONTEXT = re.compile(r"\A\s*# .*?^## My request(?: for Codex)?:", re.DOTALL | re.MULTILINE)
_UNATTENDED = ("subagent", "internal", "memory_consolidation", "automation")
_UUID_CHARS = 36


def is_its_row(row: Json) -> bool:
    return "payload" in row and "type" in row and "sessionId" not in row


def take(row: Json, session: Session) -> None:
    if row["type"] == "session_meta":
        _header(row["payload"], session)
    elif session.state.get("unattended"):
        return
    elif row["type"] == "event_msg":
        _event(row, row["payload"], session)
    elif row["type"] == "response_item":
        _response_item(row["payload"], session)


def _header(header: Json, session: Session) -> None:
    state, named = session.state, conversation_id(header["id"])
    parents = state.get("parents", [])
    # A fork replays the headers of the sessions that it came from.
    if named != state.get("session") and named not in parents:
        session.turn_began(by_user=False)
        source = header.get("source")
        kinds = [header.get("thread_source"), *(source if isinstance(source, dict) else [source])]
        state.update(session=named, cwd=text_of(header.get("cwd") or ""), remote=_remote(header))
        state.update(unattended=any(kind in _UNATTENDED for kind in kinds), turn=None, in_session=0)
    if (parent := header.get("forked_from_id")) and parent not in parents:
        state["parents"] = [*parents, parent]


def _remote(header: Json) -> str | None:
    url = (header.get("git") or {}).get("repository_url") or ""
    with suppress(Failure):
        # A URL that comes back as it is was taken for a name: it is a local path.
        return project if (project := project_named(url)) != url else None
    return None


def _event(row: Json, event: Json, session: Session) -> None:
    kind = event["type"]
    item = event["item"] if kind == "item_completed" else event
    if kind == "task_started":
        # The turns of some versions are numbered from 0, which does not tell them from another session's.
        turn = str(event.get("turn_id"))
        session.state.update(turn=turn if len(turn) >= _UUID_CHARS else None, in_turn=0)
    elif kind in ("task_complete", "turn_aborted"):
        session.turn_began(by_user=False)
        session.state["turn"] = None
    elif item["type"] in ("user_message", "UserMessage"):
        key, text = _next_key(session.state), _text(item)
        if not _FROM_A_PROGRAM.match(text):
            session.user_typed(key, _AFTER_EDITOR_CONTEXT.sub("", text), row)
    elif item["type"] in ("agent_message", "AgentMessage"):
        key = _next_key(session.state)
        if item.get("phase") != "commentary":
            session.agent_wrote(key, _text(item), row)
        if item.get("phase") == "final_answer":
            session.agent_stopped()


def _response_item(item: Json, session: Session) -> None:
    if item["type"].endswith("_call"):
        session.tool_called(item.get("call_id"), f"{item.get('namespace')} {item.get('name')}")
    elif item["type"].endswith("_call_output"):
        session.tool_answered(item.get("call_id"), item.get("output") or "")
    elif item["type"] == "message" and item["role"] != "assistant":
        session.context_added(text_of(item["content"]))


def _text(item: Json) -> str:
    return text_of(item["message"] if "message" in item else item["content"])


def _next_key(state: Json) -> str:
    """A message's place in its turn, which a fork replays under the same id, or else its place in the session."""
    within, counter = (state["turn"], "in_turn") if state.get("turn") else (state["session"], "in_session")
    state[counter] += 1
    return f"codex:{within}:{counter}:{state[counter]}"
