import socket
from functools import partial

import pytest
from huggingface_hub.constants import HF_HUB_CACHE

from tests.support.codex import Codex, Responses
from tests.support.plugin import ClaudeCode, Machine, Model


@pytest.fixture
def machine(tmp_path):
    yield (machine := Machine(tmp_path))
    # The capture worker looks once more after a pause. Without the env file it then sends nothing.
    machine.env_file.unlink(missing_ok=True)


@pytest.fixture
def connected(machine, world, ana):
    machine.connect(world.url, ana.agent().token)
    return machine


@pytest.fixture
def claude(machine):
    with Model() as model:
        yield ClaudeCode(machine, model)


@pytest.fixture
def codex(machine):
    with Responses() as model:
        yield Codex(machine, model)


@pytest.fixture
def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@pytest.fixture
def laptop(command, machine, free_port, monkeypatch):
    """The command, for the machine's user. A server that the plugin started is stopped afterwards."""
    monkeypatch.chdir(machine.project)
    command.environment |= {"HOME": str(machine.home), "HF_HUB_CACHE": HF_HUB_CACHE}
    command.environment.pop("CODEX_HOME", None)
    command.connect = partial(command.run, "connect", "claude-code", "--port", str(free_port))
    yield command
    if (command.home / "server.log").exists():
        command.attempt("stop")
