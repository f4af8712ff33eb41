"""Runs a hook or the MCP relay. Python compiles this file at each start, so the rest is in the package."""

import sys

if sys.argv[1:] == ["mcp"]:
    from memory_plugin.relay import main
else:
    from memory_plugin.hooks import main

main()
