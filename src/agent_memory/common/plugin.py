"""Finds the Claude Code plugin that ships with this package, and imports its modules."""

import sys
from importlib import import_module
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType

_PACKAGE = "memory_plugin"


def marketplace() -> Path:
    """The folder to install the plugin from: the source checkout, or else the copy in the installed package."""
    package = Path(__file__).parents[1]
    return checkout if ((checkout := package.parents[1]) / ".claude-plugin").is_dir() else package / "marketplace"


def plugin_module(name: str) -> ModuleType:
    """Import a module of the plugin. Claude Code copies the plugin's folder alone, so shared code must live there."""
    if _PACKAGE not in sys.modules:
        spec = spec_from_file_location(_PACKAGE, marketplace() / "claude-plugin" / _PACKAGE / "__init__.py")
        assert spec is not None
        assert spec.loader is not None
        spec.loader.exec_module(package := module_from_spec(spec))
        sys.modules[_PACKAGE] = package
    return import_module(f"{_PACKAGE}.{name}")
