import socket
import subprocess
from functools import partial

import pytest
from huggingface_hub.constants import HF_HUB_CACHE

from tests.support.plugin import ClaudeCode, Machine, Model
from tests.support.processes import PROGRAM


@pytest.fixture
def machine(tmp_path):
    return Machine(tmp_path)


@pytest.fixture
def connected(machine, world, ana):
    machine.connect(world.url, ana.agent().token)
    return machine


@pytest.fixture
def claude(machine):
    with Model() as model:
        yield ClaudeCode(machine, model)


@pytest.fixture
def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@pytest.fixture
def laptop(command, machine, free_port, monkeypatch):
    """The command, for the machine's user. A server that the plugin started is stopped afterwards."""
    monkeypatch.chdir(machine.project)
    command.environment |= {"HOME": str(machine.home), "HF_HUB_CACHE": HF_HUB_CACHE}
    command.connect = partial(command.run, "connect", "claude-code", "--port", str(free_port))
    yield command
    subprocess.run(["pkill", "-f", f"{PROGRAM} serve --port {free_port}$"])
