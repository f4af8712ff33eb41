"""The real Codex, with a scripted model."""

import json
import os
import shutil
import subprocess
import uuid
from pathlib import Path

import pytest

from tests.support.stand_ins import ScriptedModel

MISSING = "needs Codex: run `npm install --global @openai/codex`, or set CODEX_BIN to the program"
_CONFIG = """\
model = "scripted"
model_provider = "stand-in"
check_for_update_on_startup = false
analytics.enabled = false
features.plugins = false
model_providers.stand-in = {{ name = "Stand-in", base_url = "{url}/v1", wire_api = "responses" }}
"""


class Responses(ScriptedModel):
    """OpenAI's Responses API. It says each text of `script` in turn, and then "Done."."""

    def answer(self, request, body):
        if request.path != "/v1/responses":
            return 404, {}, b"{}"
        self.requests.append(json.loads(body))
        content = [{"type": "output_text", "text": self.script.pop(0) if self.script else "Done."}]
        item = {"type": "message", "role": "assistant", "id": f"msg_{uuid.uuid4().hex}", "content": content}
        response = {"id": f"resp_{uuid.uuid4().hex}"}
        events = [
            {"type": "response.created", "response": response},
            {"type": "response.output_item.done", "item": item},
            {"type": "response.completed", "response": response},
        ]
        text = "".join(f"event: {each['type']}\ndata: {json.dumps(each)}\n\n" for each in events)
        return 200, {"Content-Type": "text/event-stream"}, text.encode()


class Codex:
    def __init__(self, machine, model):
        self.program = shutil.which(os.environ.get("CODEX_BIN") or "codex") or pytest.skip(MISSING)
        self.machine, self.model = machine, model
        # npm's `codex` is a script for Node.
        node = Path(shutil.which("node") or self.program).parent
        self.environment = machine.environment | {"PATH": f"{machine.environment['PATH']}:{node}"}
        # This is Codex's option for automation that has vetted its hooks. A person trusts them with /hooks.
        self.options = ["--dangerously-bypass-hook-trust"]
        (machine.home / ".codex").mkdir(exist_ok=True)
        (machine.home / ".codex/config.toml").write_text(_CONFIG.format(url=model.url))

    def ask(self, prompt, *script, resume=None, fork=None, project=None):
        """An unattended run."""
        self.model.script, self.model.requests = list(script), []
        more = ["resume", resume] if resume else ["fork", fork] if fork else []
        done = subprocess.run(
            [self.program, "exec", "--json", "--skip-git-repo-check", *self.options, *more, prompt],
            stdin=subprocess.DEVNULL,
            env=self.environment,
            cwd=project or self.machine.project,
            capture_output=True,
            text=True,
            timeout=120,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        events = [json.loads(line) for line in done.stdout.splitlines()]
        assert events[-1]["type"] == "turn.completed"
        return {"session_id": events[0]["thread_id"]}
