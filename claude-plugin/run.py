"""Runs a hook, the MCP relay or the worker. Python compiles this file at each start, so the rest is in the package."""

import sys

if sys.argv[1:] == ["mcp"]:
    from memory_plugin.relay import main
elif sys.argv[1:] == ["capture"]:
    from memory_plugin.capture.worker import main
else:
    from memory_plugin.hooks import main

main()
