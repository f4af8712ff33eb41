"""A user's machine with the plugin on it: the hooks by themselves, and the real Claude Code with a scripted model."""

import json
import os
import re
import shutil
import subprocess
import sys
import uuid
from contextlib import contextmanager
from pathlib import Path

import pexpect
import pytest

from tests.support.stand_ins import ScriptedModel

ROOT = Path(__file__).parents[2]
PLUGIN = ROOT / "claude-plugin"
TOOL = "mcp__plugin_agent-memory_memory__"
MISSING = "needs Claude Code: run `npm install --global @anthropic-ai/claude-code`, or set CLAUDE_BIN to the program"


class Machine:
    def __init__(self, folder):
        self.home, self.data = folder / "user", folder / "plugin-data"
        self.env_file = self.home / ".config/agent-memory/env"
        self.env_file.parent.mkdir(parents=True)
        self.project = self.repository("work")
        self.session = str(uuid.uuid4())
        self.host = "claude-code"
        self.environment = {
            "HOME": str(self.home),
            "PATH": f"{Path(sys.executable).parent}:{os.defpath}",
            # A busy machine must not turn a recall into a time-out.
            "AGENT_MEMORY_RECALL_TIMEOUT_MS": "20000",
        }

    @property
    def transcript(self):
        return self.home / f".claude/projects/work/{self.session}.jsonl"

    def repository(self, name, **env):
        (settings := self.home / name / ".claude/settings.json").parent.mkdir(parents=True)
        settings.write_text(json.dumps({"env": env}))
        return self.home / name

    def connect(self, url, token, **more):
        values = {"URL": url, "TOKEN": token, **more}
        self.env_file.touch(0o600)
        self.env_file.write_text("".join(f"AGENT_MEMORY_{name}={value}\n" for name, value in values.items()))

    def hook(self, name, env=None, **fields):
        """What the hook tells the host."""
        event = {"hook_event_name": name, "session_id": self.session, "cwd": str(self.project)}
        event |= {"transcript_path": str(self.transcript), **fields}
        done = subprocess.run(
            [sys.executable, "-ES", PLUGIN / "run.py", "hook", *["codex"] * (self.host == "codex")],
            input=json.dumps(event),
            env={**self.environment, "CLAUDE_PLUGIN_DATA": str(self.data), **(env or {})},
            cwd=self.project,
            capture_output=True,
            text=True,
            # The host's own limit.
            timeout=30,
        )
        assert (done.returncode, "Traceback" in done.stderr) == (0, False)
        output = json.loads(done.stdout or "{}")
        return output.pop("hookSpecificOutput", {}) | output

    def start(self, source="startup", **env):
        return self.hook("SessionStart", env, source=source)

    def prompt(self, prompt, **env):
        return self.hook("UserPromptSubmit", env, prompt=prompt).get("additionalContext", "")


def entries(context):
    """The memories and the guidance in a hook's context, without the lines of a map."""
    return [each for each in _lines(context) if isinstance(each, dict)]


def listed(context):
    """The titles of a map, by id."""
    return dict(each for each in _lines(context) if isinstance(each, list))


def _lines(context):
    frame = re.search(r"^<(memories-\w{24})>\n.*\n((?:.*\n)*)</\1>\Z", context, re.MULTILINE)
    return [json.loads(line) for line in frame[2].split("\n")[:-1]] if frame else []


class Model(ScriptedModel):
    """Anthropic's API. Each step of `script` is text to say or a tool's name and input; after those it says "Done."."""

    @property
    def results(self):
        """What the tools gave, as the last request holds it."""
        asked = [each for each in self.requests if each.get("tools")][-1]["messages"]
        blocks = [block for message in asked for block in message["content"] if isinstance(block, dict)]
        return [json.dumps(block["content"]) for block in blocks if block["type"] == "tool_result"]

    def answer(self, request, body):
        if not request.path.split("?")[0].endswith("/v1/messages"):
            return 404, {}, b"{}"
        self.requests.append(sent := json.loads(body))
        step = self.script.pop(0) if self.script and sent.get("tools") else "Done."
        if isinstance(step, str):
            block, stop = {"type": "text", "text": ""}, "end_turn"
            deltas = [{"type": "text_delta", "text": line} for line in step.splitlines(keepends=True)]
        else:
            block, stop = (
                {"type": "tool_use", "id": f"toolu_{uuid.uuid4().hex}", "name": step[0], "input": {}},
                "tool_use",
            )
            deltas = [{"type": "input_json_delta", "partial_json": json.dumps(step[1])}]
        usage = {"input_tokens": 1, "output_tokens": 1}
        message = {"id": f"msg_{uuid.uuid4().hex}", "type": "message", "role": "assistant", "model": sent["model"]}
        events = [
            {"type": "message_start", "message": {**message, "content": [], "usage": usage}},
            {"type": "content_block_start", "index": 0, "content_block": block},
            *({"type": "content_block_delta", "index": 0, "delta": delta} for delta in deltas),
            {"type": "content_block_stop", "index": 0},
            {"type": "message_delta", "delta": {"stop_reason": stop}, "usage": usage},
            {"type": "message_stop"},
        ]
        text = "".join(f"event: {each['type']}\ndata: {json.dumps(each)}\n\n" for each in events)
        return 200, {"Content-Type": "text/event-stream"}, text.encode()


class ClaudeCode:
    def __init__(self, machine, model):
        self._program = shutil.which(os.environ.get("CLAUDE_BIN") or "claude") or pytest.skip(MISSING)
        self.machine, self.model = machine, model
        self.plugin = ["--plugin-dir", str(PLUGIN)]
        self.environment = machine.environment | {
            "ANTHROPIC_BASE_URL": model.url,
            "ANTHROPIC_API_KEY": "dummy",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "TERM": "xterm",
        }

    def run(self, *arguments, stdin="", project=None):
        done = subprocess.run(
            [self._program, *arguments],
            input=stdin,
            env=self.environment,
            cwd=project or self.machine.project,
            capture_output=True,
            text=True,
            timeout=120,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def ask(self, prompt, *script, resume=None, fork=None, project=None):
        """An unattended run, in which every tool that a rule can allow is allowed."""
        self.model.script, self.model.requests = list(script), []
        more = ["--resume", resume] if resume else ["--resume", fork, "--fork-session"] if fork else []
        arguments = ["-p", *self._options(), "--output-format", "json", *more]
        return json.loads(self.run(*arguments, stdin=prompt, project=project))

    @contextmanager
    def terminal(self):
        project = str(self.machine.project)
        settled = {
            "hasCompletedOnboarding": True,
            "customApiKeyResponses": {"approved": ["dummy"], "rejected": []},
            "projects": {project: {"hasTrustDialogAccepted": True}},
        }
        (self.machine.home / ".claude.json").write_text(json.dumps(settled))
        options = {"env": self.environment, "cwd": project, "encoding": "utf-8", "timeout": 60, "dimensions": (50, 200)}
        with pexpect.spawn(self._program, self._options(), **options) as child:
            yield Terminal(child)

    def _options(self):
        return [
            *self.plugin,
            "--permission-mode",
            "manual",
            "--allowedTools",
            f"{TOOL.rstrip('_')},Read,Bash,Write,Monitor",
        ]


class Terminal:
    def __init__(self, child):
        self._child, self.screen = child, ""

    def wait_for(self, words):
        """The screen is drawn with cursor moves in place of spaces."""
        self._child.expect(r"(?:\s|\x1b\[[\d;]*\w)*".join(map(re.escape, words.split())))
        self.screen += self._child.before + self._child.after

    def type(self, text):
        self._child.send(text)
        self.wait_for(text)
        self.enter()

    def enter(self):
        # A key that comes too soon counts as part of a paste, or is ignored by a dialog that has just opened.
        self._child.delaybeforesend = 1
        self._child.send("\r")
