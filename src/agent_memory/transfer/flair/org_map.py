"""Reads the `--org-map` file, which maps organizations' names to customer slugs. No error quotes a name."""

from collections.abc import Iterator
from pathlib import Path

from pydantic import JsonValue, RootModel

from agent_memory.access.labels import is_label
from agent_memory.screening.customers import words_of
from agent_memory.transfer.flair.report import CUSTOMER
from agent_memory.transfer.json_input import invalid, read_document

_LONGEST_NAME = 200
_FORMS = 'Write {"Acme Corp": "acme"}, or {"acme": ["Acme", "Acme Corp"]}'


def organizations_in(path: Path) -> Iterator[tuple[str, list[str]]]:
    """Yield the scope label and the words of each name. An entry is either `name: slug` or `slug: [names]`."""
    for number, (key, value) in enumerate(read_document(path, RootModel[dict[str, JsonValue]]).root.items(), start=1):
        slug, names = (value, [key]) if isinstance(value, str) else (key, value)
        label = CUSTOMER + slug.strip().removeprefix(CUSTOMER)
        # Capitals in a text value show an entry that is the wrong way round, which would give a wrong scope.
        if not is_label(label) or (isinstance(value, str) and label != label.lower()):
            raise invalid(path, f"entry {number}: a slug is in lower case, with no white space or '*'. {_FORMS}")
        for name in names if isinstance(names, list) else [None]:
            if not (isinstance(name, str) and len(name) <= _LONGEST_NAME and (words := words_of(name))):
                raise invalid(path, f"entry {number}: a name is text of up to {_LONGEST_NAME} characters. {_FORMS}")
            yield label, words
