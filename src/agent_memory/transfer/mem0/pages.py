"""Reads what mem0's `get_all` returned, and notices when pages of the hosted service's listing are missing."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from pydantic import JsonValue

from agent_memory.transfer.json_input import ForeignRow, Optional, Row, numbered, rows_in, under, validated
from agent_memory.transfer.output import as_json, digest


class _Page(ForeignRow):
    count: Optional[int] = None
    """The number of rows on all pages of the listing."""
    next: JsonValue = None
    previous: JsonValue = None

    @property
    def is_first(self) -> bool:
        return "previous" in self.model_fields_set and not self.previous


class Pages:
    """Reads saved pages in any order. They may belong to several listings, such as one for each user."""

    def __init__(self, paths: Sequence[Path]) -> None:
        self._paths = paths
        # Pages are keyed by a digest of their ids, so that a page which is given twice counts once.
        self._pages: dict[str, tuple[_Page, list[str]]] = {}

    def rows(self) -> Iterator[tuple[str, object]]:
        for place, value in rows_in(*self._paths):
            if (results := under(value, "results")) is None:
                yield place, value
                continue
            page = validated(_Page, value, place)
            if page.count is not None or page.next or page.previous:
                ids = [str(row.get("id", row)) for row in results if isinstance(row, dict)]
                self._pages[digest(as_json(ids).decode())] = page, ids
            yield from numbered(place, results)

    def missing(self) -> Row | None:
        """A summary of the rows that the files lack, or None if they lack none. Call it after reading `rows()`."""
        pages = [page for page, _ in self._pages.values()]
        ids = [each for _, on_page in self._pages.values() for each in on_page]
        firsts = [page for page in pages if page.is_first]
        absent = max(
            max((page.count or 0 for page in pages), default=0) - len(set(ids)),
            sum(page.count or 0 for page in firsts) - len(ids),
        )
        lacks_a_last_page = sum(not page.next for page in pages) < max(len(firsts), bool(pages))
        if absent <= 0 and not lacks_a_last_page:
            return None
        remedy = "mem0 has more pages. Save each, and give all the files in one run."
        return {"rows": absent if absent > 0 else None, "found": len(set(ids)), "remedy": remedy}
