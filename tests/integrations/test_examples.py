import pytest

from tests.support.clients import examples_of, run_example


@pytest.mark.parametrize("code", examples_of("integrations"), ids=lambda _: "example")
def test_an_example_of_the_manual_runs(code, ana, claude, monkeypatch):
    claude.commands = [{"command": "create", "path": "/memories/drinks.md", "file_text": "Likes green tea.\n"}]
    run_example(code, ana.harness(for_subjects="application's key" in code), monkeypatch)
