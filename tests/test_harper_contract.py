"""What the Harper plugin's users have written down works here: their config.yaml, their grants and their curl lines."""

import json
import shlex
import subprocess

import pytest
import yaml

from agent_memory.contract.validation import parse
from agent_memory.contract.write import Erasure
from agent_memory.settings import load_settings
from tests.support.console import words
from tests.support.transfer import Tools
from tests.support.world import ids, new_id

CONFIG = """
rest: true
'@harperfast/agent-memory':
  package: '@harperfast/agent-memory'
  urlPath: 'Memory'
  mcp: false
  embeddingModel: 'default'
  supersession: {similarity: 0.82, judge: 'judge', mode: 'suggest'}
  customerContentCheck:
    mode: 'flag'
    model: 'content-check'
    patterns:
      namesFile: 'NAMES_FILE'
      namesSecret: 'CUSTOMER_NAMES'
      hosts:
        - { label: 'cloud-host', host: '*.cloud.test' }
        - { label: 'lab-ip', cidr: '10.9.0.0/16' }
authentication:
  authorizeLocal: false
models:
  embedding:
    default: { backend: openai, model: words, apiKey: '${EMBEDDING_KEY}', baseUrl: 'EMBEDDINGS/v1' }
  generative:
    judge: { backend: openai, model: small, baseUrl: 'CHAT/v1' }
    content-check: { backend: openai, model: small, baseUrl: 'CHAT/v1' }
"""
GRANTS = [
    {"id": "role:engineer", "read": ["global"], "write": ["global"]},
    {"id": "user:carol", "read": ["customer:*"], "write": ["customer:acme"]},
    {"id": "user:dave", "read": ["customer:*"], "write": ["customer:*"]},
]
JSON = "-H 'Content-Type: application/json'"


@pytest.fixture
def config(tmp_path, monkeypatch, embeddings, judge):
    (tmp_path / "names.json").write_text('{"acme": ["Acme", "Acme Corp"]}')
    monkeypatch.setenv("CUSTOMER_NAMES", '{"Globex Group": ["Globex", "GBX"]}')
    monkeypatch.setenv("EMBEDDING_KEY", "not-a-real-key")
    text = CONFIG.replace("NAMES_FILE", str(tmp_path / "names.json"))
    return yaml.safe_load(text.replace("EMBEDDINGS", embeddings.url).replace("CHAT", judge.url))


@pytest.fixture
def curl(open_world, config):
    """Runs a line as a user with a password, and gives the reply's JSON, or its text if `-i` asks for the headers."""
    world = open_world(**config)
    for name, role in [("root", "super_user"), ("carol", "engineer"), ("dave", "engineer")]:
        world.service.accounts.add_user(name, role, "pass")

    def run(user, path, options=""):
        line = ["curl", "-sS", "--fail-with-body", "--noproxy", "*", "-u", f"{user}:pass", *shlex.split(options)]
        done = subprocess.run([*line, world.url.removeprefix("http://") + path], capture_output=True, text=True)
        assert done.returncode == 0, done.stdout
        return done.stdout if options == "-i" else json.loads(done.stdout)

    upsert = {"operation": "upsert", "database": "memory", "table": "ScopeGrant", "records": GRANTS}
    run("root", "/", sending("POST", upsert))
    return run


def sending(method, body, revision=None):
    return f"-X {method} {JSON} -d '{json.dumps(body)}'" + (f" -H 'If-Match: \"{revision}\"'" if revision else "")


def create(curl, content, **fields):
    fields = {"title": "Queue depth", "content": content, **({"scopes": ["customer:acme"]} | fields)}
    return curl("carol", f"/Memory/{new_id()}", sending("PUT", fields))


def test_nested_settings_mean_the_same_as_those_at_the_top_level(tmp_path, config):
    flat = config["@harperfast/agent-memory"] | {"models": config["models"]}
    del flat["package"]
    loaded = []
    for layout in (config, flat):
        (tmp_path / "config.yaml").write_text(yaml.safe_dump(layout))
        loaded.append(load_settings(tmp_path))
    assert loaded[0] == loaded[1]
    assert (loaded[0].mcp, loaded[0].supersession.similarity, loaded[0].embedder.model) == (False, 0.82, "words")


def test_a_memory_is_found_pinned_revised_and_withdrawn(curl):
    note = create(curl, "Backs up past 30% load.", tags=["ops"])["id"]
    citer = create(curl, "See the other note.", title="Runbook", evidence=[{"kind": "memory", "ref": note}])["id"]
    assert ids(curl("carol", "/Memory/?q=load&limit=5")["memories"])[0] == note
    assert note in ids(curl("carol", "/Memory/bootstrap?q=queue&budget=8000")["memories"])
    assert 'etag: "1"' in curl("carol", f"/Memory/{note}", "-i").lower()
    assert curl("carol", f"/Memory/{note}/pin", sending("POST", {}))["pinned"]
    assert not curl("carol", f"/Memory/{note}/unpin", sending("POST", {}))["pinned"]
    assert curl("carol", f"/Memory/{note}", sending("PUT", {"content": "Past 25%."}, 1))["revision"] == 2
    withdrawn = curl("carol", f"/Memory/{note}?reason=obsolete", "-X DELETE -H 'If-Match: \"2\"'")["memory"]
    assert withdrawn["status"] == "withdrawn"
    assert curl("carol", f"/Memory/{citer}")["memory"]["needsReview"]
    assert not curl("carol", f"/Memory/{citer}/confirm", sending("POST", {}))["memory"]["needsReview"]


def test_memories_are_replaced_linked_and_listed(curl):
    first = create(curl, "Backs up past 30% load on the old kernel.")["id"]
    second = create(curl, "Backs up past 20% load on the old kernel.")
    [candidate] = second["candidates"]
    assert candidate.items() >= {"id": first, "title": "Queue depth", "verdict": "supersedes"}.items()
    assert candidate["similarity"] >= 0.82
    assert ids(curl("carol", f"/Memory/{second['id']}/candidates")["candidates"]) == [first]
    curl("carol", f"/Memory/{second['id']}/supersedes", sending("POST", {"ids": [first]}, 1))
    third = create(curl, "No longer backs up.", supersedes=[second["id"]])["id"]
    fourth = create(curl, "Another matter.")["id"]

    listed = curl("carol", "/Memory/?order=created&limit=50")["memories"]
    assert ids(listed) == [third, fourth]
    rest = curl("carol", f"/Memory/?order=created&limit=50&after={listed[0]['createdAt']},{third}")
    assert ids(rest["memories"]) == [fourth]


def test_a_reviewer_moves_or_confirms_what_the_patterns_flagged(curl):
    texts = ["Acme Corp is slow.", "GBX is slow.", "Use db.cloud.test.", "Use 10.9.3.4."]
    moved, confirmed, *others = (create(curl, each, scopes=["global"])["id"] for each in texts)
    queue = curl("dave", "/Memory/?flagged=true")["memories"]
    labels = sorted(label for each in queue for label in each["contentFlag"]["labels"])
    assert labels == ["cloud-host", "customer:Globex-Group", "customer:acme", "lab-ip"]
    curl("dave", f"/Memory/{moved}", sending("PUT", {"scopes": ["customer:acme"]}, 1))
    curl("dave", f"/Memory/{confirmed}/confirm-scope", sending("POST", {}))
    assert set(ids(curl("dave", "/Memory/?flagged=true")["memories"])) == set(others)


def test_a_host_rules_name_survives_a_copy_and_is_never_taken_for_a_scope(open_world, open_tab):
    rules = [{"label": label, "host": "db.cloud.test"} for label in ("cloud host", "customer:acme")]
    world = open_world(customerContentCheck={"patterns": {"hosts": rules}})
    root, target = world.user("root", role="super_user"), open_world().user("root", role="super_user")
    note = world.user("ana", "global").share("Hosts", "Use db.cloud.test.")

    tools = Tools(
        AGENT_MEMORY_FROM_AUTHORIZATION=f"Bearer {root.token}", AGENT_MEMORY_TO_AUTHORIZATION=f"Bearer {target.token}"
    )
    assert tools.attempt("copy", "--from", world.url, "--to", target.world.url).error is None
    assert target.get(note)["contentFlag"]["labels"] == ["cloud host", "customer:acme"]

    tab = open_tab(world, root)
    assert "cloud host" in words(tab.get("/inbox"))
    assert 'value="customer:acme"' in tab.get(f"/memories/{note}/rescope").text

    viewer = world.service.authenticator.by_token(root.token)
    plan = world.service.eraser.plan(viewer, parse(Erasure, {"scopes": ["customer:acme"]}))
    assert (plan.memories, plan.mentions) == ([], [note])
