"""The plugin and the package read the same env file, each with its own code."""

import pytest

from agent_memory.common.connection import Connection, write_env_file
from agent_memory.errors import BadSetting
from tests.support.plugin import PLUGIN

TEAM = "https://memory.example.test/api"
SAVED = f"AGENT_MEMORY_URL={TEAM}\nAGENT_MEMORY_TOKEN=amt_saved\n"


@pytest.fixture(params=["package", "plugin"])
def find(request, machine, monkeypatch):
    """Gives the URL and the header, or `None` if there is nothing to send."""
    monkeypatch.syspath_prepend(PLUGIN)
    monkeypatch.setenv("HOME", str(machine.home))
    monkeypatch.setattr("agent_memory.common.connection.env_file", lambda: machine.env_file)
    from memory_plugin import Failure
    from memory_plugin.settings import Settings

    def find(text, mode=0o600, **variables):
        machine.env_file.write_bytes(text.encode())
        machine.env_file.chmod(mode)
        for name, value in variables.items():
            monkeypatch.setenv(f"AGENT_MEMORY_{name}", value)
        try:
            found = Connection.find() if request.param == "package" else Settings()
        except (BadSetting, Failure) as error:
            assert "hunter2" not in str(error)  # noqa: PT017
            return None
        return found.authorization and (found.url, found.authorization)

    return find


@pytest.mark.parametrize(
    "text",
    [
        SAVED,
        "\ufeff" + SAVED.replace("\n", "\r\n"),
        f"# Mine\n\nexport AGENT_MEMORY_URL=\"{TEAM}/\"  # team\n  AGENT_MEMORY_TOKEN = 'amt_saved' ",
        f"AGENT_MEMORY_TOKEN=amt_old\n{SAVED}#AGENT_MEMORY_TOKEN=amt_older",
    ],
)
def test_the_file_as_people_type_it(find, text):
    assert find(text) == (TEAM, "Bearer amt_saved")


@pytest.mark.parametrize(
    ("variables", "found"),
    [
        ({"URL": f"{TEAM}/"}, (TEAM, "Bearer amt_saved")),
        ({"URL": "https://other.example.test"}, None),
        ({"URL": "http://[::1]:1", "TOKEN": "amt_own"}, ("http://[::1]:1", "Bearer amt_own")),
        ({"TOKEN": ""}, None),
        ({"TOKEN": "hunter2\r\nMemory-As: x"}, None),
        ({"USER": "ana", "PASS": "pw"}, (TEAM, "Basic YW5hOnB3")),
        *(({"TOKEN": form}, (TEAM, "Basic YW5hOnB3")) for form in ("ana:pw", "YW5hOnB3", "Basic YW5hOnB3")),
        *(
            ({"URL": url, "TOKEN": "amt_own"}, None)
            for url in (
                "http://memory.example.test",
                "http://127.example.test",
                "https://ana:hunter2@memory.example.test",
                "https://memory.example.test:port",
                "memory.example.test",
            )
        ),
    ],
)
def test_the_environment_wins_and_the_files_token_goes_only_to_its_url(find, variables, found):
    assert find(SAVED, **variables) == found


def test_a_file_that_others_can_read_is_not_used(find):
    assert find(SAVED, 0o644) is None


def test_what_is_written_is_read_back(find, machine):
    find("# Mine\nAGENT_MEMORY_RECALL=off\nexport AGENT_MEMORY_TOKEN=old\nAGENT_MEMORY_USER=x", 0o644)
    write_env_file({"AGENT_MEMORY_URL": TEAM, "AGENT_MEMORY_TOKEN": "ana:it' #1", "AGENT_MEMORY_USER": None})
    text = machine.env_file.read_text()
    assert (text.splitlines()[:2], len(text.splitlines())) == (["# Mine", "AGENT_MEMORY_RECALL=off"], 4)
    assert find(text, machine.env_file.stat().st_mode) == (TEAM, "Basic YW5hOml0JyAjMQ==")
