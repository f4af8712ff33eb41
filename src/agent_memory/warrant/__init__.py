"""The warrant decides which memories an agent may be given or repeat. It depends on no store or web framework."""

from agent_memory.warrant.draft_check.checker import DECLINE
from agent_memory.warrant.judge import Judge
from agent_memory.warrant.library import Warrant
from agent_memory.warrant.record import Record

__all__ = ["DECLINE", "Judge", "Record", "Warrant"]
