"""What a host program's code is given in place of a viewer."""

from dataclasses import dataclass, field

from agent_memory.access.principals import Kind
from agent_memory.service.authz.viewer import Viewer


@dataclass(frozen=True, slots=True)
class ResolvedPrincipal:
    """A caller, as a host program's code is told of them."""

    id: str
    super_user: bool
    source: str
    read: tuple[str, ...]
    write: tuple[str, ...]
    kind: Kind
    _viewer: Viewer = field(repr=False, compare=False)

    @classmethod
    def of(cls, viewer: Viewer) -> "ResolvedPrincipal":
        me = viewer.principal
        read, write = tuple(sorted(me.read.entries)), tuple(sorted(me.write.entries))
        return cls(me.id, me.super_user, me.source, read, write, me.kind, viewer)
