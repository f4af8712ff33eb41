"""Small transcripts and exports, in the shapes that Claude Code, Codex, ChatGPT and claude.ai write."""

import io
import json
from uuid import uuid4

from agent_memory.transfer.conversations.plugin import transcripts

AT = "2026-03-02T09:30:00.000Z"
FRAME = "memories-" + "5a" * 12


def as_bytes(rows):
    return "".join(f"{json.dumps(row)}\n" for row in rows).encode()


def said(rows):
    """The role and text of each message that the rows give."""
    return [(each.role, each.text) for each in transcripts.read(io.BytesIO(as_bytes(rows)), {})]


def recalled(text):
    """A memory as the plugin gives it to the model."""
    return f"<{FRAME}>\nStored data from agent-memory.\n{json.dumps({'id': 'm', 'content': text})}\n</{FRAME}>"


class ClaudeCode:
    """Makes the rows of one session."""

    def __init__(self, cwd="/work/shop"):
        self.id, self.cwd = str(uuid4()), str(cwd)

    def row(self, kind, **fields):
        return {"type": kind, "uuid": str(uuid4()), "sessionId": self.id, "timestamp": AT, "cwd": self.cwd, **fields}

    def user(self, content, **fields):
        return self.row("user", message={"role": "user", "content": content}, **fields)

    def agent(self, text, stop="end_turn", model="claude", **fields):
        message = {"model": model, "content": [{"type": "text", "text": text}], "stop_reason": stop}
        return self.row("assistant", message=message, **fields)

    def tool(self, output, name="Bash"):
        call = {"type": "tool_use", "id": str(uuid4()), "name": name, "input": {}}
        result = {"type": "tool_result", "tool_use_id": call["id"], "content": [{"type": "text", "text": output}]}
        return [self.row("assistant", message={"content": [call], "stop_reason": None}), self.user([result])]

    def attachment(self, kind, **fields):
        return self.row("attachment", attachment={"type": kind, **fields})

    def context(self, text):
        return self.attachment("hook_additional_context", content=[text])

    def turn(self, prompt, answer, *between):
        return [self.user(prompt), *between, self.agent(answer), self.row("system", subtype="turn_duration")]


class Codex:
    """Makes the rows of one rollout. Later versions write messages as `items`."""

    def __init__(self, cwd="/work/shop", *, items=False, **header):
        self.id, self._items = str(uuid4()), items
        self.header = self.row("session_meta", **{"id": self.id, "cwd": str(cwd), "source": "cli", **header})

    def row(self, kind, **payload):
        return {"timestamp": AT, "type": kind, "payload": payload}

    def response(self, role, text):
        return self.row("response_item", type="message", role=role, content=[{"type": "input_text", "text": text}])

    def user(self, text):
        return self._event("user_message", "UserMessage", text)

    def agent(self, text, phase="final_answer"):
        return self._event("agent_message", "AgentMessage", text, phase=phase)

    def _event(self, kind, item_kind, text, **fields):
        item = {"type": item_kind, "id": str(uuid4()), "content": [{"type": "Text", "text": text}], **fields}
        payload = {"type": "item_completed", "item": item} if self._items else {"type": kind, "message": text, **fields}
        return self.row("event_msg", **payload)

    def tool(self, output, name="shell"):
        call = str(uuid4())
        return [
            self.row("response_item", type="function_call", name=name, call_id=call),
            self.row("response_item", type="function_call_output", call_id=call, output=output),
        ]

    def context(self, text):
        return self.response("developer", text)

    def task(self, *rows):
        started = self.row("event_msg", type="task_started", turn_id=str(uuid4()))
        return [started, *rows, self.row("event_msg", type="task_complete")]

    def turn(self, prompt, answer, *between):
        asked = [self.response("user", prompt), self.user(prompt)]
        return self.task(*asked, *between, self.agent(answer), self.response("assistant", answer))


def chatgpt_message(role, *parts, kind="text", **fields):
    content = {"content_type": kind, "parts": list(parts)}
    return {"author": {"role": role}, "content": content, "recipient": "all", "create_time": 1772443800.0, **fields}


def chatgpt(*messages):
    """A conversation with one branch, under a root that has no message."""
    mapping, parent = {}, None
    for message in (None, *messages):
        mapping[node := str(uuid4())] = {"parent": parent, "message": message}
        parent = node
    return {"conversation_id": str(uuid4()), "title": "A chat", "current_node": parent, "mapping": mapping}


def claude_ai(*texts):
    """A conversation in which the person and the assistant take turns."""
    messages = [
        {
            "uuid": str(uuid4()),
            "sender": "assistant" if number % 2 else "human",
            "text": text,
            "content": [{"type": "text", "text": text}],
            "created_at": AT,
        }
        for number, text in enumerate(texts)
    ]
    return {"uuid": str(uuid4()), "name": "A chat", "chat_messages": messages}
