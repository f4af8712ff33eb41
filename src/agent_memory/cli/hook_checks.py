"""What `doctor` finds about capture and about Codex's hooks."""

import os
from collections.abc import Iterator
from pathlib import Path

from agent_memory.cli import codex
from agent_memory.cli.findings import Finding
from agent_memory.common.plugin import plugin_module
from agent_memory.common.times import SECOND, iso
from agent_memory.errors import AgentMemoryError

_LOSSES = {"refused": "Messages that the server refused", "unreadable": "Lines that could not be read"}


def of_codex() -> Iterator[Finding]:
    try:
        hooks = codex.read_hooks()
    except AgentMemoryError as error:
        yield Finding("codex", "Its hooks cannot be read.", error.message)
        return
    if not codex.has_ours(hooks):
        return
    if not codex.is_current(hooks):
        yield Finding("codex", "Its hooks are not this installation's.", "Run `agent-memory connect codex --hooks`.")
    elif not codex.have_run():
        yield Finding("codex", "It has not run the hooks yet.", f"{codex.TRUST} Then send a prompt.")
    else:
        yield Finding("codex", "It has run the hooks.")


def of_capture(saved: dict[str, str]) -> Iterator[Finding]:
    if not (hosts := plugin_module("settings").hosts_in(saved.get("AGENT_MEMORY_CAPTURE", ""))):
        yield Finding("capture", "Off. `agent-memory connect HOST --capture` turns it on.")
        return
    queue, files = plugin_module("capture.queue"), plugin_module("files")
    status = files.read(queue.path_of("status"))
    told = [f"On for {' and '.join(hosts)}."]
    if not any(queue.settings_if_on(host, str(Path.cwd())) for host in hosts):
        told.append("This folder's settings or this shell's turn it off here.")
    sent = status.get("sentAt")
    told.append(f"Last sent at {iso(int(sent * SECOND))}." if sent else "Nothing has been sent yet.")
    told += [f"{words}: {status[name]}." for name, words in _LOSSES.items() if name in status]
    if "claude-code" in hosts and not _claude_code_has_the_plugin():
        told.append("But Claude Code has not installed the plugin, which does the capturing.")
        fix = "Run `agent-memory connect claude-code`, and the `claude plugin install` steps that it prints."
        yield Finding("capture", " ".join(told), fix)
    else:
        yield Finding("capture", " ".join(told))
    if failure := status.get("failure"):
        waiting = sum(queue.has_unread(name, entry) for name, entry in queue.entries().items())
        fix = "Once that is mended, the next session sends them."
        yield Finding("capture queue", f"Sessions that wait: {waiting}. The last try failed: {failure}.", fix)


def _claude_code_has_the_plugin() -> bool:
    """Whether Claude Code lists it, for the user or for any project."""
    config = Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude")
    folder = Path(os.environ.get("CLAUDE_CODE_PLUGIN_CACHE_DIR") or config / "plugins")
    installed = plugin_module("files").read(str(folder / "installed_plugins.json")).get("plugins", ())
    return any(name.startswith("agent-memory@") for name in installed)
