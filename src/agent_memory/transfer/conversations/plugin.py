"""The plugin's transcript readers. Live capture uses them too, so a captured message is not imported again."""

from typing import TYPE_CHECKING

from agent_memory.common.plugin import plugin_module

if TYPE_CHECKING:
    from memory_plugin import repository as repository
    from memory_plugin import transcripts as transcripts
else:
    repository, transcripts = plugin_module("repository"), plugin_module("transcripts")
