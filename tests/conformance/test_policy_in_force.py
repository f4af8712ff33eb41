"""The policy is kept in the store, and a change reaches what is stored."""

import yaml

from tests.support.world import citing, ids, ok

ORIGINS = {"classes": {"origins": {"paths": ["**/origins.md"], "labels": ["team:web"]}}}


def adopt(world, **config):
    """Another process starts with these settings."""
    (world.home / "config.yaml").write_text(yaml.safe_dump(config))
    world.another_node().close()


def test_a_change_applies_to_stored_memories_in_every_process_at_once(world, ana, root):
    story, plain = ana.remember(source="notes/origins.md"), ana.remember()
    heir, agent = ana.remember(evidence=citing(story)), ana.agent()
    assert len(agent.recall("content")) == 3

    adopt(world, warrant=ORIGINS)

    assert ids(agent.recall("content")) == [plain]
    assert ana.get(heir)["classes"] == ["origins"]
    assert ok(agent.create(source="origins.md"))["withheld"] == [{"class": "origins", "rule": "path"}]
    assert [each["reason"] for each in root.log() if each["event"] == "policy"] == [
        "classes credentials, private, origins; 1 memories classed anew"
    ]


def test_a_start_without_the_section_leaves_it_alone_and_an_empty_one_clears_it(world, ana):
    adopt(world, warrant=ORIGINS)
    story = ana.remember(source="origins.md")
    for config in ({}, {"warrant": ORIGINS}):
        adopt(world, **config)
        assert (ana.get(story)["classes"], ana.get(story)["revision"]) == (["origins"], 1)
    adopt(world, warrant={})
    assert ana.agent().sees(story)


def test_a_change_of_scope_is_classed_and_a_release_outlives_a_new_policy(world, ana):
    adopt(world, warrant=ORIGINS)
    note = ana.remember()
    assert ana.revise(note, scopes=["team:web"])["withheld"] == [{"class": "origins", "rule": "label"}]
    ok(ana.post(note, "release"))
    adopt(world, warrant={"classes": {**ORIGINS["classes"], "other": {"tags": ["x"]}}})
    assert ana.agent().sees(note)
