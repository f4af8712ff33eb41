"""A stored record leaves out the fields that have their defaults, so a changed default would change stored memories."""

import json
from dataclasses import asdict

from agent_memory.store.tables.memories import decode, encode

LEAST = {
    "id": "a",
    "owner_id": "ana",
    "title": None,
    "content": "",
    "scopes": ["user:ana"],
    "author": {"by": "ana", "source": "token", "at": 0},
    "updated_at": 0,
}


def not_empty(fields):
    return {name: value for name, value in fields.items() if value not in (None, (), False)}


def test_what_a_record_leaves_out_keeps_its_meaning():
    record = LEAST | {"evidence": [{"kind": "memory", "ref": "b"}]}
    memory = decode(json.dumps(record))
    fields = {name: value for name, value in asdict(memory).items() if name not in LEAST}

    assert not_empty(fields.pop("classification")) == {"declared": "internal"}
    assert not_empty(*fields.pop("evidence")) == {"kind": "memory", "ref": "b", "derived": True}
    assert not_empty(fields) == {"status": "active", "revision": 1, "text_revision": 1}
    assert json.loads(encode(memory)) == record
