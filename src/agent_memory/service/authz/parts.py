"""What a reply has, and says, of a memory's withheld parts."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from agent_memory.contract.memory import WithheldPart, Withholding
from agent_memory.domain.memory import Memory
from agent_memory.service.authz.viewer import Viewer
from agent_memory.warrant import variables
from agent_memory.warrant.parts import Marked, Part, joined


def with_parts(viewer: Viewer, memory: Memory) -> tuple[Memory, dict[str, object]]:
    """The memory with the parts that a viewer gets in its content, and the fields of its view that tell of them."""
    if not viewer.gated:
        whole, marks = joined(memory.content, memory.parts)
        return replace(memory, content=whole, parts=()), {"withheld_parts": tuple(map(_described, marks))}
    hidden = viewer.hidden_parts(memory)
    values = [name for name in viewer.consent_for(memory).variables if name not in memory.named_parts]
    content = "\n\n".join(filter(None, [memory.showing_all_but(hidden).content, text_of(memory, values)]))
    given = (*(name for name in memory.named_parts if name not in hidden), *values)
    return replace(memory, content=content, parts=()), {"parts_given": given}


def text_of(memory: Memory, names: Iterable[str]) -> str:
    """The named parts of a memory, as `#2`, and the named values in its parts, as `#2:DB_PASS`."""
    parts, named = memory.named_parts, (name.partition(":") for name in names)
    return "\n\n".join(
        variables.only(parts[part].words, [value]) if value else parts[part].words
        for part, _, value in named
        if part in parts
    )


def parts_of_its_own(viewer: Viewer, memory: Memory, rest: str, parts: Sequence[Part]) -> tuple[WithheldPart, ...]:
    """What an agent is told of the parts in the content that it sent. The memory's other parts have no say."""
    _, marks = joined(rest, parts)
    return tuple(
        _described(mark)
        for mark, part in zip(marks, parts, strict=True)
        if memory.shared_with or not viewer.may_read(memory.of_parts([part]).key)
    )


def _described(mark: Marked) -> WithheldPart:
    causes = tuple(Withholding(class_name=each.class_name, rule=each.rule) for each in mark.reasons)
    return WithheldPart(first_line=mark.lines.start + 1, last_line=mark.lines.stop, causes=causes)
