"""Reads the rows of a Claude Code transcript. Most of its `user` rows were typed by nobody."""

from __future__ import annotations

import re

from memory_plugin import Json
from memory_plugin.transcripts.messages import conversation_id
from memory_plugin.transcripts.session import Session, text_of, without_additions

_FROM_THE_HOST = re.compile(
    r"<(?:local-command-\w+|bash-(?:input|stdout|stderr)|task-notification|user-prompt-submit-hook)>"
    r"|\[Request interrupted|This session is being continued from a previous conversation"
)
_FROM_A_PROGRAM = re.compile(r"<(?:scheduled-task|teammate-message|cross-session-message|channel|tick)[ >]")
_COMMAND = re.compile(r"<command-(?:name|message)>")
_APPROVED_PLAN = "Implement the following plan:\n\n"
_ENDS_OF_A_TURN = ("turn_duration", "stop_hook_summary")


def is_its_row(row: Json) -> bool:
    return "sessionId" in row and "type" in row


def take(row: Json, session: Session) -> None:
    kind = row["type"]
    if kind not in ("user", "assistant", "attachment", "system") or row.get("isSidechain"):
        return
    if (named := conversation_id(row["sessionId"])) != session.state.get("session") or not session.state["cwd"]:
        session.state.update(session=named, cwd=text_of(row.get("cwd") or ""))
    if kind == "user":
        _user(row, session)
    elif kind == "assistant":
        _assistant(row, session)
    elif kind == "attachment":
        _attachment(row, session)
    elif row.get("subtype") == "scheduled_task_fire":
        session.turn_began(by_user=False)
        session.state["next"] = "scheduled"
    elif row.get("subtype") in _ENDS_OF_A_TURN:
        session.agent_stopped()
        session.state["next"] = None


def _user(row: Json, session: Session) -> None:
    content = row["message"]["content"]
    if results := _blocks(content, "tool_result"):
        for result in results:
            session.tool_answered(result.get("tool_use_id"), result.get("content") or "")
    elif not row.get("isCompactSummary"):
        _prompt(row, row, text_of(content), session)


def _attachment(row: Json, session: Session) -> None:
    attachment = row["attachment"]
    if attachment["type"] == "hook_additional_context":
        session.context_added(text_of(attachment["content"]))
    elif attachment["type"] == "queued_command" and attachment.get("commandMode", "prompt") == "prompt":
        # This arrived in the middle of a turn, so one from a program does not make the turn the program's.
        by_user = session.state.get("by_user")
        _prompt(row, attachment, text_of(attachment["prompt"]), session)
        session.state["by_user"] = by_user or session.state.get("by_user")


def _prompt(row: Json, marks: Json, text: str, session: Session) -> None:
    """`marks` has the fields that say where the text came from."""
    session.context_added(text)
    text, origin = without_additions(text), (marks.get("origin") or {}).get("kind")
    announced, session.state["next"] = session.state.get("next"), None
    is_scheduled = announced == "scheduled" and origin != "human"
    if is_scheduled or origin not in (None, "human", "task-notification") or _FROM_A_PROGRAM.match(text):
        session.turn_began(by_user=False)
    elif text.startswith("<local-command-caveat>"):
        session.state["next"] = "local"
    elif marks.get("isMeta") or origin == "task-notification" or _FROM_THE_HOST.match(text):
        # The work goes on for whoever began it, as when a background task reports to the agent.
        return
    elif "planContent" in row or text.startswith(_APPROVED_PLAN):
        # The agent wrote the plan, and the user only what they added to their approval.
        session.user_typed(_key(row), text_of(row.get("planFeedback") or ""), row)
    elif not _COMMAND.match(text):
        session.user_typed(_key(row), text, row)
    elif announced != "local":
        name, arguments = _element("command-name", text), _element("command-args", text)
        session.user_typed(_key(row), f"{name} {arguments}" if arguments else "", row)


def _assistant(row: Json, session: Session) -> None:
    message = row["message"]
    # The host writes its own errors and notices as replies of this model.
    if message.get("model") == "<synthetic>" or row.get("isApiErrorMessage"):
        return
    text = text_of(message["content"])
    if message.get("stop_reason") != "tool_use":
        session.agent_wrote(_key(row), text, row)
    for call in _blocks(message["content"], "tool_use"):
        session.tool_called(call.get("id"), call["name"])
    if message.get("stop_reason") in ("end_turn", "stop_sequence"):
        session.agent_stopped()


def _key(row: Json) -> str:
    return "claude-code:" + text_of(row["uuid"])


def _blocks(content: object, kind: str) -> list[Json]:
    return [each for each in content if each.get("type") == kind] if isinstance(content, list) else []


def _element(name: str, text: str) -> str:
    return text.partition(f"<{name}>")[2].rpartition(f"</{name}>")[0].strip()
