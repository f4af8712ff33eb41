"""Sessions that write a transcript and call the hooks as Claude Code does, and what the server then has."""

import json
import uuid
from datetime import UTC, datetime

import httpx2

from agent_memory.common.times import format_time
from tests.support.stand_ins import StandIn
from tests.support.world import eventually, ok


def write(machine, role, content, **fields):
    """Add a row to the session's transcript."""
    message = {"role": role, "content": content}
    if role == "assistant":
        message |= {"content": [{"type": "text", "text": content}], "stop_reason": "end_turn"}
    row = {"type": role, "uuid": str(uuid.uuid4()), "sessionId": machine.session, "cwd": str(machine.project)}
    row |= {"timestamp": format_time(datetime.now(UTC)), "message": message, **fields}
    machine.transcript.parent.mkdir(parents=True, exist_ok=True)
    with machine.transcript.open("a") as file:
        print(json.dumps(row), file=file)


def turn(machine, prompt, reply="Done.", **env):
    """Returns what the prompt was given."""
    write(machine, "user", prompt)
    if context := machine.prompt(prompt, **env):
        write(machine, "attachment", "", attachment={"type": "hook_additional_context", "content": [context]})
    write(machine, "assistant", reply)
    machine.hook("Stop", env)
    return context


def begin(machine, source="startup", **env):
    """Start another session, and return its id."""
    machine.session = str(uuid.uuid4())
    machine.start(source, **env)
    return machine.session


def folder(machine):
    return machine.home / ".cache/agent-memory/capture"


def status(machine):
    return _read(folder(machine) / "status")


def settle(machine):
    """Wait until the worker has read to its end each transcript that it was told of."""

    def is_read(path):
        transcript = machine.home / _read(path).get("transcript", "gone")
        offset = _read(folder(machine) / "cursors" / path.name).get("reader", {}).get("offset", 0)
        return not transcript.exists() or transcript.stat().st_size == offset

    eventually(lambda: all(map(is_read, folder(machine).glob("entries/*"))))


def _read(path):
    try:
        return json.loads(path.read_text())
    except FileNotFoundError:
        return {}


def messages(person):
    """All of the person's stored messages, by conversation and in order."""
    conversations = ok(person.request("GET", "/Conversations"))["conversations"]
    paths = (f"/Conversations/{each['id']}?limit=100" for each in conversations)
    return [message for path in paths for message in ok(person.request("GET", path))["messages"]]


def captured(machine, person):
    settle(machine)
    return [each["content"] for each in messages(person)]


class Gateway(StandIn):
    """Passes requests on to a real server, and records the messages of each. `before_messages` can delay or refuse."""

    def __init__(self, world, port=0):
        self._world, self.port, self.batches = world, port, []
        self.before_messages = lambda: None
        self.failing = set()
        """The paths that answer 503."""

    def answer(self, request, body):
        if request.path in self.failing:
            return 503, {}, b"{}"
        if request.path.endswith("/messages"):
            if refusal := self.before_messages():
                return refusal, {}, b"{}"
            self.batches.append([each["content"] for each in json.loads(body)["messages"]])
        headers = [(name, value) for name, value in request.headers.items() if name != "Host"]
        with httpx2.Client(trust_env=False, verify=False, timeout=60) as http:
            reply = http.request(request.command, self._world.url + request.path, content=body, headers=headers)
        return reply.status_code, {}, reply.content
