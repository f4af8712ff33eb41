"""Random operations by several users and their agents give what the reference model gives."""

import itertools
from functools import partial

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule, run_state_machine_as_test

from agent_memory.access.grants import Grant
from agent_memory.access.principals import Kind
from agent_memory.contract.recall import BOOTSTRAP, SEARCH
from agent_memory.contract.write import PUT, SUPERSEDE, WITHDRAW
from agent_memory.errors import AgentMemoryError, NotFound
from agent_memory.service import Service
from agent_memory.service.write.preconditions import ANY_REVISION
from tests.support.reference import Actor, Reference, Refused
from tests.support.world import Clock, citing

LABELS = {"ana": {"global", "team:a"}, "ben": {"global", "team:a", "team:b"}, "eve": {"global"}}
ACTORS = [Actor(user, is_agent) for user in LABELS for is_agent in (False, True)]

actors = st.sampled_from(ACTORS)
places = st.integers(0, 30)
scope_sets = st.sampled_from(
    [["global"]] * 3 + [["own"], ["team:a"], ["team:b"], ["global", "team:a"], ["global", "own"]]
)
troubles = st.sampled_from([None, None, None, "sensitive", "held", "expired"])
# Left to chance alone, most changes would be refused for not coming from the owner.
editors = st.one_of(st.booleans(), st.booleans(), actors)


class Machine(RuleBasedStateMachine):
    def __init__(self, home, engine, outcomes):
        super().__init__()
        self.service = Service(home, clock=Clock(), engine=engine(home))
        self.model = Reference(dict(LABELS))
        self.outcomes = outcomes
        self.serial = itertools.count()
        self.revisions = {}
        for user, labels in LABELS.items():
            self.service.accounts.add_user(user, "member", None)
            self.regrant(user, labels)
        kinds = {False: Kind.PERSON, True: Kind.AGENT}
        self.tokens = {actor: self.service.accounts.create_token(actor.user, kinds[actor.is_agent]) for actor in ACTORS}

    def teardown(self):
        self.service.close()

    def viewer(self, actor):
        return self.service.authenticator.by_token(self.tokens[actor])

    def key(self, place):
        return list(self.model.notes)[-1 - place % len(self.model.notes)]

    def edit(self, editor, place):
        key = self.key(place)
        return (editor if isinstance(editor, Actor) else Actor(self.model.notes[key].owner, editor)), key

    def both(self, in_model, in_service, actor, key, for_model=(), for_service=()):
        expected = actual = "ok"
        try:
            in_model(actor, key, *for_model)
        except Refused as refused:
            expected = str(refused)
        try:
            in_service(self.viewer(actor), key, *for_service)
        except AgentMemoryError as error:
            actual = error.code
        assert actual == expected
        self.outcomes.add(actual)

    def fields(self, user, scopes, trouble):
        labels = {f"user:{user}" if label == "own" else label for label in scopes}
        return labels, {
            "content": f"note {next(self.serial)}" + "\u202e" * (trouble == "held"),
            "scopes": list(labels),
            "tags": ["private"] * (trouble == "sensitive"),
            "validUntil": "2020-01-01" if trouble == "expired" else None,
        }

    @initialize()
    def first_notes(self):
        for actor in ACTORS[:3]:
            self.create(actor, ["global"], [], [], None)

    @rule(
        user=st.sampled_from(list(LABELS)), labels=st.sets(st.sampled_from(["team:a", "team:b"])), shares=st.booleans()
    )
    def regrant(self, user, labels, shares=True):
        self.model.labels[user] = labels = labels | ({"global"} if shares or labels else set())
        self.service.accounts.set_grant(Grant(f"user:{user}", list(labels), list(labels)))

    @rule(
        actor=actors,
        scopes=scope_sets,
        cites=st.lists(places, max_size=2),
        older=st.lists(places, max_size=2),
        trouble=troubles,
    )
    def create(self, actor, scopes, cites, older, trouble):
        cites, older = (list(dict.fromkeys(map(self.key, each))) for each in (cites, older))
        labels, fields = self.fields(actor.user, scopes, trouble)
        fields |= {"title": "t", "evidence": citing(*cites), "supersedes": older}
        key = f"memory-{next(self.serial):09}"
        self.both(
            self.model.create, partial(self.service.run, PUT), actor, key, (labels, cites, older, trouble), [fields]
        )

    @rule(editor=editors, place=places, scopes=scope_sets, trouble=troubles)
    def revise(self, editor, place, scopes, trouble):
        actor, key = self.edit(editor, place)
        labels, fields = self.fields(actor.user, scopes, trouble)
        self.both(
            self.model.revise, partial(self.service.run, PUT), actor, key, (labels, trouble), (fields, ANY_REVISION)
        )

    @rule(editor=editors, place=places)
    def withdraw(self, editor, place):
        self.both(
            self.model.withdraw, partial(self.service.run, WITHDRAW), *self.edit(editor, place), (), ({}, ANY_REVISION)
        )

    @rule(editor=editors, place=places, other=places)
    def link(self, editor, place, other):
        old = self.key(other)
        links = ({"ids": [old]}, ANY_REVISION)
        self.both(self.model.link, partial(self.service.run, SUPERSEDE), *self.edit(editor, place), [old], links)

    @rule(actor=actors, place=st.integers(0, 2), trouble=troubles)
    def replace_a_recent_one(self, actor, place, trouble):
        """Left to chance alone, few links would make a chain."""
        self.create(actor, sorted(self.model.notes[self.key(place)].scopes), [], [place], trouble)

    @rule(editor=editors, place=places)
    def confirm(self, editor, place):
        self.both(self.model.confirm, self.service.lifecycle.confirm, *self.edit(editor, place))

    @rule(editor=editors, place=places, action=st.sampled_from(["accept", "accept", "restore"]))
    def accept_or_restore(self, editor, place, action):
        self.both(getattr(self.model, action), getattr(self.service.linker, action), *self.edit(editor, place))

    @rule(actor=actors, place=places)
    def pin(self, actor, place):
        self.both(self.model.pin, self.service.pins.pin, actor, self.key(place))

    @invariant()
    def everyone_sees_what_the_model_says(self):
        for actor in ACTORS:
            viewer = self.viewer(actor)
            expected = {key: self.model.view(actor, key) for key in self.model.notes if self.model.sees(actor, key)}
            assert dict(filter(None, (self.fetch(actor, viewer, key) for key in self.model.notes))) == expected

            active = {
                key for key in expected if expected[key]["status"] == "active" and not self.model.notes[key].expired
            }
            for query in ({}, {"q": "note"}, {"order": "created"}):
                assert {
                    each.id for each in self.service.run(SEARCH, viewer, fields={**query, "limit": 50}).memories
                } == active
            pinned = {
                each.id for each in self.service.run(BOOTSTRAP, viewer, fields={}).memories if each.section == "pinned"
            }
            assert pinned == {key for key in active if (actor.user, key) in self.model.pins}
            if not actor.is_agent:
                waiting = {key for key in expected if expected[key]["proposedReplacements"] is not None}
                assert {each.id for each in self.service.inboxes.waiting(viewer).replaced} == waiting
                self.outcomes.update(["a proposal"] * len(waiting))
        for key, note in self.model.notes.items():
            if (
                any(key not in self.model.notes[each].supersedes for each in self.model.replacements(key))
                and not note.withdrawn
            ):
                self.outcomes.add("a chain")

    def fetch(self, actor, viewer, key):
        try:
            memory = self.service.reader.get(viewer, key).memory.model_dump(mode="json")
        except NotFound:
            return None
        # One revision means one state of the row.
        state = [memory[field] for field in ("status", "scopes", "sensitivity", "confirmed", "updatedAt")]
        if actor.is_agent and memory["status"] == "withdrawn":
            assert memory["content"] == ""
        else:
            assert self.revisions.setdefault((key, memory["revision"], "text"), memory["content"]) == memory["content"]
        assert self.revisions.setdefault((key, memory["revision"]), state) == state
        memory["review"] = memory["needsReview"] and memory["needsReview"]["sourceId"]
        return key, {field: memory.get(field) for field in self.model.view(actor, key)}


@pytest.mark.slow
def test_random_operations_agree_with_the_model(engine, tmp_path_factory):
    outcomes = set()
    run_state_machine_as_test(
        lambda: Machine(tmp_path_factory.mktemp("model"), engine, outcomes),
        settings=settings(max_examples=12, stateful_step_count=30),
    )
    assert outcomes >= {"ok", "memory_not_found", "not_memory_owner", "memory_superseded", "supersede_scope_narrowing"}
    assert outcomes >= {"a proposal", "a chain"}
