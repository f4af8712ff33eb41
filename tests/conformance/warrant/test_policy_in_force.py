"""The policy is kept in the store, and a change reaches what is stored."""

import pytest
import yaml

from agent_memory.errors import AgentMemoryError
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
        "classes credentials, identifiers, personal, private, origins; 1 memories classed anew"
    ]


def test_a_start_without_the_section_leaves_it_alone_and_applying_an_empty_one_clears_it(world, ana, root):
    adopt(world, warrant=ORIGINS)
    story = ana.remember(source="origins.md")
    for config in ({}, {"warrant": ORIGINS}):
        adopt(world, **config)
        assert (ana.get(story)["classes"], ana.get(story)["revision"]) == (["origins"], 1)
    heir = ana.remember(evidence=citing(story))
    adopt(world, warrant={})
    assert not ana.agent().sees(story)

    with world.another_node() as node:
        viewer = node.authenticator.by_token(root.token)
        plan = node.policy_changes.plan(viewer)
        assert plan.loosened == ["classes.origins"]
        assert [(each.memory.id, each.outcome) for each in plan.gains] == [
            (each, "the whole memory") for each in (heir, story)
        ]
        for other, code in ((ana, "super_user_required"), (root.agent(), "person_required")):
            with pytest.raises(AgentMemoryError) as refused:
                node.policy_changes.apply(node.authenticator.by_token(other.token), plan)
            assert refused.value.code == code

        ana.remember(source="origins.md")
        with pytest.raises(AgentMemoryError, match="changed meanwhile"):
            node.policy_changes.apply(viewer, plan)
        node.policy_changes.apply(viewer, node.policy_changes.plan(viewer))
    assert ana.agent().sees(story)
    assert ana.agent().sees(heir)


def test_a_start_with_an_older_policy_says_so_and_only_tightens(world, ana, caplog):
    adopt(world, warrant={"classes": {"hr": {"tags": ["hr"]}}})
    pay, story = ana.remember(tags=["hr"]), ana.remember(source="origins.md")

    adopt(world, warrant=ORIGINS)

    assert "would loosen the warrant's policy (classes.hr)" in caplog.text
    assert "warrant apply" in caplog.text
    assert [ana.get(each)["classes"] for each in (pay, story)] == [["hr"], ["origins"]]
    assert ana.agent().recall() == []


def test_a_change_of_scope_is_classed_and_a_release_outlives_a_new_policy(world, ana):
    adopt(world, warrant=ORIGINS)
    note = ana.remember()
    assert ana.revise(note, scopes=["team:web"])["withheld"] == [{"class": "origins", "rule": "label"}]
    ok(ana.post(note, "release"))
    adopt(world, warrant={"classes": {**ORIGINS["classes"], "other": {"tags": ["x"]}}})
    assert ana.agent().sees(note)


def test_applying_a_policy_frees_nothing_that_its_plan_did_not_show(world, ana, root):
    adopt(world, warrant={"classes": {name: {"tags": [name]} for name in ("fin", "hr")}})
    source = ana.remember(tags=["fin"])
    ok(ana.post(ana.remember(evidence=citing(source)), "release"))
    ana.revise(source, tags=["fin", "hr"])
    adopt(world, warrant={"classes": {"fin": {"tags": ["fin"]}}})

    with world.another_node() as node:
        viewer = node.authenticator.by_token(root.token)
        node.policy_changes.apply(viewer, plan := node.policy_changes.plan(viewer))
    assert ([each.memory.id for each in plan.gains], ana.agent().recall()) == ([source], [])
