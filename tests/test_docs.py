"""The manual covers what there is, its examples run, and its links lead somewhere."""

import ast
import inspect
import re
from importlib import import_module
from pathlib import Path

import pytest
import typer

from agent_memory import AgentMemory
from agent_memory.cli import app
from agent_memory.client import AsyncClient, Client
from agent_memory.contract.bulk_import import ImportRow
from agent_memory.contract.memory import MemoryView
from agent_memory.contract.recall import Query
from agent_memory.contract.write import Draft
from agent_memory.mcp.tools import TOOLS
from agent_memory.settings import Settings, load_settings
from agent_memory.warrant import Warrant

ROOT = Path(__file__).parents[1]
PAGES = {path: path.read_text(encoding="utf-8") for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}
SOURCES = {path: path.read_text(encoding="utf-8") for path in sorted(ROOT.glob("src/**/*.py"))}
PLUGIN = "".join(path.read_text(encoding="utf-8") for path in ROOT.glob("claude-plugin/**/*.py"))
PUBLIC = [
    ".".join(path.relative_to(ROOT / "src").with_suffix("").parts).removesuffix(".__init__")
    for path, source in SOURCES.items()
    if re.search(r"^__all__\b", source, re.MULTILINE)
]


def page(name):
    return PAGES[ROOT / "docs" / f"{name}.md"]


PUBLIC_ROWS = re.findall(r"^\| `.*", page("python").partition("## What is public")[2], re.MULTILINE)


def missing(names, *pages):
    text = "".join(map(page, pages))
    return [name for name in names if not re.search(rf"[`.]{re.escape(name)}(?![\w/])", text)]


def linked_pages(module):
    """Those that the module's row in "What is public" leads to."""
    [row] = [row for row in PUBLIC_ROWS if f"`{module}`" in row]
    return re.findall(r"\]\(([\w-]+)\.md", row)


def examples(language):
    """Some pages need a server, so the tests of their subjects run their examples."""
    found = (
        (path, re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL))
        for path, text in PAGES.items()
        if path.stem not in ("other-stores", "client", "integrations", "subjects")
    )
    return [pytest.param(code, id=f"{path.stem}-{at}") for path, codes in found for at, code in enumerate(codes)]


def commands(group, prefix=""):
    for name, command in group.commands.items():
        yield from commands(command, f"{name} ") if hasattr(command, "commands") else [(prefix + name, command)]


def unmentioned(words, text):
    return [word for word in words if not re.search(rf"(?<![\w-]){re.escape(word)}(?![\w-])", text)]


def parameters(function):
    found = inspect.signature(function).parameters.values()
    return [each.name for each in found if each.name != "self" and each.kind is not each.VAR_KEYWORD]


def test_every_route_is_documented(ana):
    paths = ana.request("GET", "/openapi.json").json()["paths"]
    assert missing([f"{method.upper()} {path}" for path in paths for method in paths[path]], "rest") == []


def test_every_tool_is_documented():
    assert missing(TOOLS, "mcp") == []


def test_every_command_and_option_is_documented():
    """An option stands in its command's row or in the text around the tables. The movers have a page of their own."""
    root, manual = typer.main.get_command(app), page("cli")
    rows = re.findall(r"^\|.*", manual, re.MULTILINE)
    shared = "\n".join(line for line in manual.splitlines() if line not in rows)
    movers = manual.partition("## Moving in and out")[2].partition("\n## ")[0]
    assert missing([name for name, _ in commands(root)], "cli") == []
    gaps = []
    for name, command in [("", root), *commands(root)]:
        own = [row for row in rows if name and re.search(rf"`{name}[ `]", row)]
        text = "\n".join([shared, *own, page("moving") if any(row in movers for row in own) else ""])
        options = [flag for each in command.params for flag in each.opts if flag.startswith("--") and not each.hidden]
        gaps += [f"{name} {option}".strip() for option in unmentioned(options, text)]
    assert gaps == []


def test_every_environment_variable_is_documented():
    source = "".join(SOURCES.values()) + PLUGIN
    ours = re.findall(r"\b(?:AGENT_MEMORY|FLAIR|ANTHROPIC)_[A-Z_]*[A-Z]\b", source)
    # The plugin reads its own without the prefix, and its page lists them so.
    of_the_plugin = re.findall(r'\.(?:number|says|is_off)\("(\w+)"|(?:saved|given|source)\.get\("([A-Z_]+)"', PLUGIN)
    listed = re.findall(r"`([A-Z_]+)`", page("claude-code").partition("## Settings")[2])
    text = " ".join([*PAGES.values(), *(f"AGENT_MEMORY_{name}" for name in listed)])
    assert ours
    assert of_the_plugin
    assert unmentioned({*ours, *(f"AGENT_MEMORY_{''.join(each)}" for each in of_the_plugin)}, text) == []


def test_the_manual_lists_just_the_public_modules():
    assert sorted(re.findall(r"`(agent_memory[\w.]*)`", "".join(PUBLIC_ROWS))) == sorted(PUBLIC)


@pytest.mark.parametrize("name", PUBLIC)
def test_every_public_name_is_documented(name):
    module = import_module(name)
    assert all(hasattr(module, each) for each in module.__all__)
    assert missing(module.__all__, *linked_pages(name)) == []


@pytest.mark.parametrize(
    ("kind", "where"), [(AgentMemory, "python"), (Client, "client"), (AsyncClient, "client"), (Warrant, "other-stores")]
)
def test_every_method_is_documented(kind, where):
    assert missing([name for name in dir(kind) if name[0] != "_"], where, *["client"] * (kind is AgentMemory)) == []
    assert unmentioned(parameters(kind), page(where)) == []


def test_the_examples_import_only_public_names():
    blocks = [code for text in PAGES.values() for code in re.findall(r"```python\n(.*?)```", text, re.DOTALL)]
    imports = [node for code in blocks for node in ast.walk(ast.parse(code)) if isinstance(node, ast.ImportFrom)]
    used = {(node.module, each.name) for node in imports for each in node.names if "agent_memory" in node.module}
    assert used
    assert used <= {(module, name) for module in PUBLIC for name in import_module(module).__all__}


def test_every_field_and_setting_is_documented():
    declared = (field for model in (Draft, ImportRow, Query, MemoryView) for field in model.model_fields.values())
    fields = [field.alias for field in declared if not field.exclude]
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
