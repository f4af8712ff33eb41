"""Turns what another store returns into records for the gate. No store's client is imported."""

from agent_memory.warrant.adapters.folder import from_memory_folder
from agent_memory.warrant.adapters.rows import digest, from_chroma, from_hashes, from_rows

__all__ = ["digest", "from_chroma", "from_hashes", "from_memory_folder", "from_rows"]
