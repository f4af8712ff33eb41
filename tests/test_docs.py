"""The manual covers what there is, its examples run, and its links lead somewhere."""

import re
from pathlib import Path

import pytest
import typer

from agent_memory import AgentMemory, client
from agent_memory.cli import app
from agent_memory.mcp.tools import TOOLS
from agent_memory.memories.inputs import Draft, ImportRow, Query
from agent_memory.memories.views import MemoryView
from agent_memory.settings import Settings, load_settings

ROOT = Path(__file__).parents[1]
PAGES = {path: path.read_text(encoding="utf-8") for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}


def missing(names, *pages):
    text = "".join(PAGES[ROOT / "docs" / f"{page}.md"] for page in pages)
    return [name for name in names if not re.search(rf"[`.]{re.escape(name)}(?![\w/])", text)]


def examples(language):
    """Some pages need a server, so the tests of their subjects run their examples."""
    found = (
        (path, re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL))
        for path, text in PAGES.items()
        if path.stem not in ("other-stores", "client", "integrations")
    )
    return [pytest.param(code, id=f"{path.stem}-{at}") for path, codes in found for at, code in enumerate(codes)]


def commands(group, prefix=""):
    for name, command in group.commands.items():
        yield from commands(command, f"{name} ") if hasattr(command, "commands") else [prefix + name]


def test_every_route_is_documented(ana):
    paths = ana.request("GET", "/openapi.json").json()["paths"]
    assert missing([f"{method.upper()} {path}" for path in paths for method in paths[path]], "rest") == []


def test_every_tool_command_and_method_is_documented():
    assert missing(TOOLS, "mcp") == []
    assert missing(commands(typer.main.get_command(app)), "cli") == []
    assert missing([name for name in vars(AgentMemory) if name[0] != "_"], "python") == []
    assert missing([name for name in [*dir(client.Client), *client.__all__] if name[0] != "_"], "client") == []


def test_every_field_and_setting_is_documented():
    fields = [field.alias for model in (Draft, ImportRow, Query, MemoryView) for field in model.model_fields.values()]
    assert missing(fields, "memories") == []
    schema = Settings.model_json_schema()
    keys = [key for section in [schema, *schema["$defs"].values()] for key in section.get("properties", ())]
    assert missing(keys, "settings", "policy", "judge", "review") == []


@pytest.mark.parametrize("code", examples("python"))
def test_a_python_example_runs(code):
    assert "assert " in code
    exec(code, {})


@pytest.mark.parametrize("text", examples("yaml"))
def test_a_settings_example_loads(text, tmp_path, monkeypatch):
    for variable in re.findall(r"\$\{(\w+)", text):
        monkeypatch.setenv(variable, "0123456789abcdef")
    (tmp_path / "config.yaml").write_text(text, encoding="utf-8")
    assert load_settings(tmp_path) != Settings()


def test_every_link_leads_to_a_page_and_a_heading():
    for path, text in PAGES.items():
        prose = re.sub(r"```.*?```|`.*?`", "", text, flags=re.DOTALL)
        for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
            target = (path.parent / file).resolve() if file else path
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert not anchor or anchor in [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings]
