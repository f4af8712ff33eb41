"""The schemas that clients are given use JSON Schema's own keywords, so that a strict client takes them."""

from jsonschema import Draft202012Validator
from jsonschema_specifications import REGISTRY
from referencing.jsonschema import DRAFT202012

from agent_memory.mcp.tools import TOOLS

KEYWORDS = {
    keyword for uri in REGISTRY if "2020-12/meta/" in uri for keyword in REGISTRY.contents(uri).get("properties", ())
}


def unknown_keywords(schema):
    if isinstance(schema, bool):
        return set()
    return (schema.keys() - KEYWORDS).union(*map(unknown_keywords, DRAFT202012.subresources_of(schema)))


def faults(schemas):
    for schema in schemas.values():
        Draft202012Validator.check_schema(schema)
    return {name: unknown for name, schema in schemas.items() if (unknown := unknown_keywords(schema))}


def inline_schemas(node, path):
    """Those of parameters, bodies and replies."""
    for key, value in node.items() if isinstance(node, dict) else enumerate(node) if isinstance(node, list) else ():
        yield from [(path, value)] if key == "schema" else inline_schemas(value, f"{path}/{key}")


def test_every_tools_schema_is_json_schema():
    assert faults({name: tool.schema for name, tool in TOOLS.items()}) == {}


def test_every_schema_of_the_openapi_document_is_json_schema(ana):
    document = ana.request("GET", "/openapi.json").json()
    inline = dict(inline_schemas(document["paths"], "paths"))
    assert inline
    assert faults(document["components"]["schemas"] | inline) == {}


def test_a_confidence_is_a_number_from_0_to_1_as_the_schema_says(ana):
    described = Draft202012Validator(TOOLS["check"].schema)
    for confidence, is_valid in [(0, True), (1, True), (0.5, True), (2, False), (-0.1, False), (True, False)]:
        fields = {"draft": "Hello.", "withheld": [{"content": "A note.", "confidence": confidence}]}
        assert described.is_valid(fields) == ana.warrant("check", **fields).is_success == is_valid
