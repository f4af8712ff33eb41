"""A change of policy lets others write meanwhile, and gives nothing away if it is cut short."""

from types import SimpleNamespace

import pytest
import yaml

from agent_memory.domain.scanning import scanned
from agent_memory.errors import Conflict
from agent_memory.service import pacing, policy_changes, reclassing
from agent_memory.service.authz.viewer import HOST
from agent_memory.service.jobs import tasks
from agent_memory.service.write.changeset import RESCAN_JOB
from agent_memory.store.tables.jobs import Job
from agent_memory.warrant.policy import Policy
from tests.support.world import citing, ids, ok

HR = {"classes": {"hr": {"tags": ["hr"]}}}


class Crash(Exception):
    pass


def crash():
    raise Crash


def start(world, warrant):
    (world.home / "config.yaml").write_text(yaml.safe_dump({"warrant": warrant}))
    return world.another_node()


def given_between_steps(caller, monkeypatch):
    """A set that gathers what a caller's agent recalls in each pause."""
    given, agent = set(), caller.agent()
    pausing = SimpleNamespace(monotonic=float, sleep=lambda _: given.update(ids(agent.recall())))
    monkeypatch.setattr(pacing, "time", pausing)
    return given


@pytest.fixture
def at_scan(monkeypatch):
    """Has something happen as a module scans its nth memory. Each transaction saves two."""
    monkeypatch.setattr(pacing, "STEP", 2)

    def arrange(module, nth, action):
        calls = []

        def scan(*arguments, **options):
            calls.append(None)
            if len(calls) == nth:
                action()
            return scanned(*arguments, **options)

        monkeypatch.setattr(module, "scanned", scan)

    return arrange


def test_what_is_written_while_a_stricter_policy_is_applied_is_withheld_by_it(world, ana, at_scan):
    plain, retagged = ana.remember(), ana.remember()
    notes = [ana.remember(tags=["hr"]) for _ in range(6)]

    def write():
        ana.revise(retagged, tags=["hr"])
        ana.revise(notes[0], content="Scanned, and then edited.")
        ana.revise(notes[-1], content="Read, and then edited.")
        ana.remember(evidence=citing(ana.remember(tags=["hr"])))

    at_scan(reclassing, 5, write)
    start(world, HR).close()

    assert ids(ana.agent().recall()) == [plain]
    assert ana.get(notes[-1])["content"] == "Read, and then edited."


def test_a_change_of_policy_scans_only_the_notes_that_it_may_change(world, ana, monkeypatch):
    ordinary, tagged, scans = ana.remember(), ana.remember(tags=["hr"]), []
    for module in (reclassing, policy_changes):
        monkeypatch.setattr(module, "scanned", lambda each, scanner: scans.append(each.id) or scanned(each, scanner))
    start(world, HR).close()
    assert ids(ana.agent().recall()) == [ordinary]
    world.loosen(warrant={})
    assert (set(scans), len(ana.agent().recall())) == ({tagged}, 2)


def test_a_built_in_rule_that_is_turned_on_again_reaches_the_ordinary_notes(open_world):
    world = open_world(warrant={"classes": {"private": {"disable": ["private-label"]}}})
    ana = world.user("ana")
    note = ana.remember(content="CONFIDENTIAL: the office moves to Leeds.")
    assert ana.agent().sees(note)
    start(world, {}).close()
    assert not ana.agent().sees(note)


def test_a_stricter_policy_that_was_cut_short_is_finished_by_the_next_start(world, ana, at_scan):
    notes = [ana.remember(tags=["hr"]) for _ in range(5)]
    at_scan(reclassing, 4, crash)
    with pytest.raises(Crash):
        start(world, HR)
    assert "hr" not in world.service.core.current_gate().policy.classes
    assert not ana.agent().sees(notes[0])

    start(world, HR).close()
    assert ana.agent().recall() == []


def test_a_looser_policy_that_was_cut_short_leaves_the_rest_withheld_and_listed(world, ana, monkeypatch):
    start(world, HR).close()
    sources = [ana.remember(tags=["hr"]) for _ in range(3)]
    heirs = [ana.remember(evidence=citing(each)) for each in sources]
    with start(world, {}) as node:
        with monkeypatch.context() as patch:
            patch.setattr(pacing, "STEP", 2)
            patch.setattr(pacing, "time", SimpleNamespace(monotonic=float, sleep=lambda _: crash()))
            with pytest.raises(Crash):
                node.policy_changes.apply(HOST, node.policy_changes.plan(HOST))
        assert set(ids(ana.agent().recall())) == {*sources[:2], *heirs[:2]}

        plan = node.policy_changes.plan(HOST)
        assert {each.memory.id for each in plan.gains} == {sources[2], heirs[2]}
        node.policy_changes.apply(HOST, plan)
    assert len(ana.agent().recall()) == 6


@pytest.mark.parametrize("tags", [["hr"], []])
def test_a_write_during_the_scan_stops_a_looser_policy_only_if_it_adds_a_gain(world, ana, at_scan, tags):
    start(world, HR).close()
    note = ana.remember(tags=["hr"])
    with start(world, {}) as node:
        plan = node.policy_changes.plan(HOST)
        at_scan(policy_changes, 2, lambda: ana.remember(tags=tags))
        if tags:
            with pytest.raises(Conflict, match="changed meanwhile"):
                node.policy_changes.apply(HOST, plan)
        else:
            node.policy_changes.apply(HOST, plan)
    assert bool(ana.agent().sees(note)) == (not tags)


def test_a_scan_by_the_old_policy_is_not_saved_under_the_new(world, ana, at_scan):
    note, core = ana.remember(tags=["hr"]), world.service.core
    wanted = Policy.model_validate(HR)
    with core.changing() as change:
        change.save(scanned(change.tx.memories.get(note), core.policies.scanner(wanted)))

    def store_the_policy():
        with core.changing() as change:
            core.policies.store(change, wanted, 1)

    at_scan(tasks, 1, store_the_policy)
    tasks.Tasks(core).rescan(Job(RESCAN_JOB, note, 1, 0))
    assert not ana.agent().sees(note)


def test_a_superseded_note_is_not_given_between_the_steps_of_a_stricter_policy(world, ana, monkeypatch):
    monkeypatch.setattr(pacing, "STEP", 1)
    new = ana.remember(tags=["hr"])
    old = ana.remember(tags=["hr"])
    ok(ana.agent().link(new, old))
    given = given_between_steps(ana, monkeypatch)
    start(world, HR).close()
    assert old not in given


def test_a_superseded_note_is_not_given_between_the_steps_of_a_looser_policy(world, ana, monkeypatch):
    monkeypatch.setattr(pacing, "STEP", 1)
    agent = ana.agent()
    middle = agent.remember(tags=["hr"], supersedes=[agent.remember(tags=["hr"])])
    last = agent.remember(tags=["hr"], supersedes=[middle])
    start(world, HR).close()
    with start(world, {}) as node:
        given = given_between_steps(ana, monkeypatch)
        node.policy_changes.apply(HOST, node.policy_changes.plan(HOST))
    assert given == {last}
