"""Turns the knowledge graph of MCP's reference memory server into rows to import, one for each entity."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field, StrictStr, StringConstraints

from agent_memory.access.labels import own_label
from agent_memory.common.config import Keyword
from agent_memory.transfer.json_input import ForeignRow, invalid, numbered, rows_in, under, validated
from agent_memory.transfer.output import id_from
from agent_memory.transfer.parts import MOST_EVIDENCE, in_parts, link
from agent_memory.transfer.pipeline import Plan
from agent_memory.warrant.policy import Policy

_Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
_TAG_CHARS = 64


class _Line(ForeignRow):
    """The keys that tell an entity from a relation. The server's file has `type`, but its tools' results do not."""

    type: Annotated[Literal["entity", "relation"] | None, Keyword] = None
    name: object = None
    start: object = Field(None, alias="from")

    @property
    def kind(self) -> str | None:
        return self.type or ("entity" if self.name is not None else "relation" if self.start is not None else None)


class _Entity(ForeignRow):
    name: _Name
    entity_type: str
    observations: list[StrictStr]


class _Relation(ForeignRow):
    start: _Name = Field(alias="from")
    to: _Name
    relation_type: str


@dataclass
class _Node:
    place: str
    kind: str = ""
    observations: list[str] = field(default_factory=list)
    relations: list[_Relation] = field(default_factory=list)


def fill(plan: Plan, path: Path, importer: Callable[[], str], scopes: Sequence[str], policy: Policy) -> None:
    nodes, owner = _graph(path), importer()
    ids = {name: id_from(f"mcp-memory:{owner}:{name}") for name in nodes}
    for name, node in nodes.items():
        lines = [*node.observations, *(f"{name} {each.relation_type} {each.to}" for each in node.relations)]
        related = dict.fromkeys(ids[each.to] for each in node.relations if each.to in ids and each.to != name)
        whole = {
            "id": ids[name],
            "ownerId": owner,
            "title": name,
            "content": "\n".join([f"{name} ({node.kind})" if node.kind else name, *dict.fromkeys(lines)]),
            "tags": [f"type:{node.kind}"[:_TAG_CHARS]] * bool(node.kind),
            # The content lists every relation, so links may be cut. One slot is kept for the link between parts.
            "evidence": [link(each) for each in related][: MOST_EVIDENCE - 1],
            "scopes": list(scopes) or [own_label(owner)],
            "status": "active",
        }
        for part in in_parts(whole, plan.limits.content_chars, policy):
            plan.add({"at": node.place}, part)


def _graph(path: Path) -> dict[str, _Node]:
    """Read the graph as nodes by name. A relation that starts from an unknown name gets a node of its own."""
    nodes: dict[str, _Node] = {}
    for kind, place, raw in _rows(path):
        if kind == "entity":
            entity = validated(_Entity, raw, place)
            node = nodes.setdefault(entity.name, _Node(place))
            node.kind = node.kind or entity.entity_type.strip()
            node.observations += entity.observations
        else:
            relation = validated(_Relation, raw, place)
            nodes.setdefault(relation.start, _Node(place)).relations.append(relation)
    return nodes


def _rows(path: Path) -> Iterator[tuple[str, str, object]]:
    """Yield each row's kind, place and value, from the server's file or from the result of its `read_graph` tool."""
    for place, raw in rows_in(path):
        if kind := validated(_Line, raw, place).kind:
            yield kind, place, raw
            continue
        lists = {"entity": under(raw, "entities"), "relation": under(raw, "relations")}
        if all(rows is None for rows in lists.values()):
            raise invalid(place, "expected an entity, a relation, or a graph with the lists entities and relations")
        for kind, rows in lists.items():
            yield from ((kind, *row) for row in numbered(place, rows or [], kind))
