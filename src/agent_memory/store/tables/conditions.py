"""A selection's conditions in SQL, on a row of the table `memories`."""

from sqlalchemy import ColumnElement, exists, false, or_

from agent_memory.domain.filters import Above, Below, Condition, HasValue, InRange, Outside, Tagged
from agent_memory.store.schema import data, memories, tags
from agent_memory.store.slotted import value_of
from agent_memory.store.tables.rows import bytewise


def in_sql(condition: Condition) -> ColumnElement[bool]:
    match condition:
        case Tagged(tag):
            return exists().where(tags.c.memory_id == memories.c.id, tags.c.tag == tag)
        case Outside(conversation):
            return memories.c.conversation.is_distinct_from(conversation)
        case Above(column, value):
            return or_(memories.c[column].is_(None), memories.c[column] > value)
        case Below(column, value):
            return memories.c[column] < value
        case HasValue(key, literals):
            return _has_datum(key, or_(*(data.c.literal == each for each in literals)))
        case InRange(key, _, text, number):
            compare = condition.compare
            as_number = false() if number is None else compare(data.c.number, number)
            return _has_datum(key, or_(compare(bytewise(value_of(data.c.text)), text), as_number))


def _has_datum(key: str, fits: ColumnElement[bool]) -> ColumnElement[bool]:
    return exists().where(data.c.memory_id == memories.c.id, data.c.key == key, fits)
