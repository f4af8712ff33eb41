"""The types of the columns that can hold a memory's words. On SQLite they hold the number of a slot instead.

SQLite moves rows between pages, and leaves copies behind that `secure_delete` misses. But a row of the table `slots`
never moves, since that table is only appended to, and overwritten with values of the same size. So a value in a slot
is in one place in the file, and a trigger zeroes it when the row that refers to it is changed or deleted.

Selecting or comparing such a column reads the slot. Passing it to an SQL function needs `value_of`, and writing it
needs `tables/slots.py`. On PostgreSQL the column holds the value itself.
"""

import zlib
from typing import Any

from sqlalchemy import ColumnElement, Double, LargeBinary, Text, TypeDecorator, literal
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql import operators
from sqlalchemy.sql.compiler import SQLCompiler
from sqlalchemy.sql.functions import FunctionElement

SLOT_OF_TAG = "SELECT CAST(slot AS TEXT) FROM tag_slots JOIN slots ON number = slot WHERE bucket = {} AND body = {}"


def bucket_of(tag: str) -> int:
    """One byte that narrows the search for a tag's slot. More could confirm a guess at an erased tag."""
    return zlib.crc32(tag.encode()) & 0xFF


class value_of(FunctionElement[Any]):
    """The value of a slotted column."""

    inherit_cache = True

    def __init__(self, column: ColumnElement[Any]) -> None:
        super().__init__(column)
        self.type = column.type.impl_instance if isinstance(column.type, Slotted) else column.type


@compiles(value_of)
def _value_of(element: value_of, compiler: SQLCompiler, **options: Any) -> str:
    column = compiler.process(element.clauses, **options)
    if compiler.dialect.name != "sqlite":
        return column
    return f"CASE {column} WHEN '' THEN '' ELSE (SELECT body FROM slots WHERE slots.number = {column}) END"


class _stored_tag(FunctionElement[str]):
    inherit_cache = True
    type = Text()


@compiles(_stored_tag)
def _slot_of_tag(element: _stored_tag, compiler: SQLCompiler, **options: Any) -> str:
    bucket, tag = element.clauses
    if compiler.dialect.name != "sqlite":
        return compiler.process(tag, **options)
    return f"({SLOT_OF_TAG.format(compiler.process(bucket, **options), compiler.process(tag, **options))})"


class Slotted(TypeDecorator[Any]):
    class comparator_factory(TypeDecorator.Comparator[Any]):
        def operate(self, op: operators.OperatorType, *other: Any, **options: Any) -> ColumnElement[Any]:
            return value_of(self.expr).operate(op, *other, **options)

    def column_expression(self, column: ColumnElement[Any]) -> ColumnElement[Any]:
        return value_of(column)


class SlottedText(Slotted):
    impl, cache_ok = Text, True


class SlottedNumber(Slotted):
    impl, cache_ok = Double, True


class SlottedBytes(Slotted):
    impl, cache_ok = LargeBinary, True


class SlottedTag(Slotted):
    """All rows with the same tag share its slot, so that an index finds them. It compares with a string alone."""

    impl, cache_ok = Text, True

    class comparator_factory(Slotted.comparator_factory):
        def __eq__(self, tag: str) -> ColumnElement[bool]:  # type: ignore[override]
            return _stored_tag(literal(bucket_of(tag)), literal(tag)) == self.expr
