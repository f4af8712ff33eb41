"""Two stores get the same visible memories and the same calls. One also holds what the agent may not have."""

import asyncio
import random
from collections import Counter
from typing import get_type_hints

import pytest

from agent_memory.domain.memory import TEXT_FIELDS, Evidence, Memory
from agent_memory.mcp.tools import TOOLS
from tests.support.distilling import pick, proposals, settings
from tests.support.notes import BOILER, FRIDGE
from tests.support.world import SECRET, citing, comparable, ok, row

WORDS = ["staging", "database", "deploy", "backup", "friday", "password", "acme", "rota", "vpn", "invoice"]
MARKED = "PRIVATE: staging password"
IN_EACH_TEXT_FIELD = {
    "title": {"title": MARKED},
    "content": {"content": MARKED},
    "tags": {"tags": [MARKED]},
    "source": {"source": MARKED},
    "guidance": {"guidance": "PRIVATE: Project Falcon"},
    "evidence.ref": {"evidence": [{"kind": "text", "ref": MARKED}]},
    "evidence.note": {"evidence": [{"kind": "doc", "ref": "runbook", "note": MARKED}]},
    "metadata": {"metadata": {"note": MARKED}},
    "withdrawn_reason": {},
}
PARTS = [
    f"```\n{{}}\n{SECRET}\n```",
    "<private>{}</private>",
    "- {}: pay with the card 4539 1488 0343 6467",
    "Dave is on sick leave after his cancer surgery. Mind the {}.",
]
SCOPES = [["global"], ["customer:acme"], ["global", "customer:acme"]]
CONVERSATIONS = ["monday", "tuesday", "all-hidden"]
# They differ, since a note that restates a hidden one is withheld too.
FILLER, HIDDEN_FILLER = f"{BOILER} " * 9, f"{FRIDGE} " * 8


class Side:
    def __init__(self, world, role):
        world.clock.step = 0
        self.world = world
        self.person = world.user("ana", "global", "customer:*", role=role)
        self.colleague = world.user("ben", "global", "customer:*", "team:ops")
        self.root = world.user("root", role="super_user")
        self.agent = self.person.agent(audience=["global", "customer:acme", "user:ana", "user:ben"])


class Scenario:
    def __init__(self, seed, plain, crowded):
        self.random = random.Random(seed)
        self.sides = self.plain, self.crowded = plain, crowded
        self.visible, self.hidden = [], []

    def words(self):
        return " ".join(self.random.choices(WORDS, k=self.random.randint(1, 6)))

    def new_id(self):
        return f"{self.random.getrandbits(96):024x}"

    def draft(self, filler=FILLER):
        tags = self.random.sample(WORDS[:3], self.random.randint(0, 2))
        place = {"scopes": self.random.choice(SCOPES), "project": self.random.choice(["shop", "blog", None])}
        tags += self.random.choice([[], [], ["rule"]])
        # Some have several passages, and so a choice of excerpts.
        content = self.random.choice([self.words()] * 5 + [f"{self.words()}\n{filler}\n{self.words()}"])
        metadata = {"word": self.random.choice(WORDS[:2]), "size": self.random.randrange(4)}
        return {"title": self.words(), "content": content, "tags": tags, "metadata": metadata, **place}

    def add_hidden(self):
        side, key, fields = self.crowded, self.new_id(), self.draft(HIDDEN_FILLER)
        cited = [each for each in self.visible[-2:] if side.colleague.sees(each) and side.person.sees(each)]
        fields["evidence"] = citing(*cited)
        secrets = [{"content": f"{fields['content']} {SECRET}"}, {"tags": ["private"]}, {"sensitivity": "sensitive"}]
        unapproved = {"guidance": "Keep it brief.", "guidanceApproved": False, "sensitivity": "sensitive"}
        match self.random.randrange(8):
            case 0 | 1:
                ok(side.person.put(key, **fields | self.random.choice(secrets)))
                ok(side.person.post(key, "pin"))
            case 2:
                ok(side.colleague.put(key, **fields | {"scopes": self.random.choice([["team:ops"], ["user:ben"]])}))
            case 3:
                ok(side.person.put(key, **fields | {"scopes": ["customer:globex"]}))
            case 4:
                side.root.import_rows(row("ben", id=key, **fields, contentFlag={"since": "2029-01-01"}))
            case 5:
                side.root.import_rows(row(id=key, **fields, **unapproved))
            case 6:
                ok(side.colleague.put(key, **fields | {"content": f"{fields['content']} \u202e"}))
            case 7:
                ok(side.colleague.put(key, **fields))
                side.colleague.withdraw(key)
                return
        self.hidden.append(key)

    def add_marked(self, field):
        """Hidden for what one text field says. It also proposes to replace a visible memory."""
        side, key = self.crowded, self.new_id()
        # Admission holds some of these heaps of words, in both stores alike.
        older = next(each for each in reversed(self.visible) if not self.plain.root.get(each).get("hold"))
        fields = self.draft(HIDDEN_FILLER) | {"scopes": SCOPES[-1]} | IN_EACH_TEXT_FIELD[field]
        if field == "withdrawn_reason":
            side.root.import_rows(row(id=key, **fields, status="withdrawn", withdrawnReason=MARKED))
        else:
            ok(side.person.agent().put(key, **fields, supersedes=[older]))
        self.hidden.append(key)

    def add_visible(self):
        """In the crowded store it also has parts, and links to something hidden and to something never there."""
        fields = {"id": self.new_id(), **self.draft()}
        owner = self.random.choice(["ana", "ben"])
        links = citing(*self.hidden[-2:], self.new_id(), derived=False)
        blocks = [f"Some words on {self.words()}.", *(self.words() * self.random.choice([1, 20]) for _ in range(2))]
        self.plain.root.import_rows(row(owner, **fields | {"content": "\n\n".join(blocks)}))
        for part in self.random.sample(PARTS, self.random.randint(0, 2)):
            blocks.insert(self.random.randint(0, len(blocks)), part.format(self.words()))
        self.crowded.root.import_rows(row(owner, **fields | {"content": "\n\n".join(blocks)}, evidence=links))
        self.visible.append(fields["id"])

    def add_messages(self):
        """In the crowded store, hidden messages stand between the others, and make up a conversation of their own."""
        conversation = self.random.choice(CONVERSATIONS[:2])
        for _ in range(4):
            message = {"role": "user", "id": self.new_id(), "content": f"Some words on {self.words()}."}
            ok(self.plain.person.say(conversation, message))
            message["content"] += self.random.choice(["", "\n\n" + PARTS[1].format(self.words())])
            ok(self.crowded.person.say(conversation, message))
            self.visible.append(message["id"])
            hidden = {"role": "assistant", "id": self.new_id(), "content": f"PRIVATE: {self.words()}"}
            ok(self.crowded.person.say(self.random.choice([conversation, CONVERSATIONS[2]]), hidden))
            ok(self.crowded.colleague.say(conversation, self.words()))
            self.hidden.append(hidden["id"])

    def add_proposal(self, model):
        """Both stores have the message. Only the crowded one has a note proposed from it."""
        said = f"Mind the {self.words()} of job {len(self.visible)}."
        for side in self.sides:
            ok(side.person.say("to-distil", {"role": "user", "id": f"said-{len(self.visible):016}", "content": said}))
        model.answers["notes"] = lambda _: {"notes": [pick(said)]}
        service = self.crowded.world.service
        assert not any(
            each.failure for each in service.distiller.now(service.authenticator.by_token(self.crowded.person.token))
        )
        proposal = proposals(self.crowded.person)[-1]
        assert proposal["content"] == said
        self.proposal = proposal["id"]

    def targets(self):
        return self.random.choice(self.visible), self.random.choice(self.visible + self.hidden)

    def guesses(self):
        """The words of a hidden note, and of visible ones without their parts and with them."""
        written = (self.crowded.root.get(each) for each in reversed(self.hidden) if self.crowded.person.sees(each))
        hidden = next(each for each in written if each["ownerId"] == "ana" and each["title"] and "role" not in each)
        own = [each for each in self.plain.root.recall(limit=50) if each["author"]["source"] == "import"][:2]
        notes = [hidden, *own, *(self.crowded.root.get(each["id"]) for each in own)]
        names = "title", "content", "tags", "scopes", "project", "metadata"
        return [{name: each[name] for name in names if name in each} for each in notes]

    def requests(self):
        (seen, other), fresh = self.targets(), self.new_id()
        query = {"q": self.words(), "limit": self.random.randint(1, 8)}
        self.visible.append(fresh)
        said = {"role": "user", "id": self.new_id(), "content": self.words()}
        return [
            ("PUT", "/Memory/{id}", fresh, {"json": self.draft()}),
            *(("POST", "/Memory", None, {"json": each | {"newId": self.new_id()}}) for each in self.guesses()),
            ("PUT", "/Memory/{id}", self.new_id(), {"json": self.draft() | {"evidence": citing(other)}}),
            ("PUT", "/Memory/{id}", self.new_id(), {"json": self.draft() | {"supersedes": [other]}}),
            ("PUT", "/Memory/{id}", seen, {"json": {"content": self.words()}, "revision": "*"}),
            ("POST", "/Memory/{id}/supersedes", seen, {"json": {"ids": [other]}, "revision": "*"}),
            *(
                ("GET", "/Memory", None, {"params": query | more})
                for more in ({}, {"tag": "staging"}, {"q": ""}, {"relevant": True})
            ),
            *(
                ("GET", "/Memory", None, {"params": query | more})
                for more in ({"meta.word": "staging"}, {"meta.size.gte": 2, "q": ""}, {"since": "2030-01-01T00:00:02Z"})
            ),
            ("POST", "/Memory/context", None, {"json": {"q": query["q"], "budget": 900}}),
            ("GET", "/Subjects", None, {}),
            ("GET", "/Subjects/{id}/export", "ana", {}),
            ("DELETE", "/Subjects/{id}", "ana", {}),
            ("GET", "/Memory", None, {"params": query | {"includeSuperseded": True, "scope": "global"}}),
            *(
                ("GET", path, None, {"params": {"q": query["q"]}, "headers": {"Memory-Project": "shop"}})
                for path in ("/Memory", "/Memory/bootstrap")
            ),
            *(
                ("GET", "/Memory/bootstrap", None, {"params": {"map": True, **more}, "headers": headers})
                for more in ({}, {"budget": self.random.randint(20, 200)}, {"q": query["q"]})
                for headers in ({}, {"Memory-Project": "shop"})
            ),
            *(
                ("GET", "/Memory", None, {"params": {name: True}})
                for name in ("flagged", "withheld", "includeWithdrawn")
            ),
            ("GET", "/Memory", None, {"params": {"order": "created", "limit": query["limit"]}}),
            ("GET", "/Memory/bootstrap", None, {"params": {"q": query["q"], "budget": self.random.randint(50, 900)}}),
            *(
                ("GET", path, other, {})
                for path in ("/Memory/{id}", "/Memory/{id}/candidates", "/whoami", "/health", "/ready")
            ),
            *(
                ("POST", f"/Memory/{{id}}/{action}", other, {})
                for action in (
                    "unpin",
                    "pin",
                    "confirm",
                    "restore",
                    "accept-replacement",
                    "release",
                    "approve-guidance",
                    "confirm-scope",
                    "erase",
                )
            ),
            ("GET", "/Memory/bootstrap", None, {"params": {"scopes": "global", "tags": "staging"}}),
            ("GET", "/Memory/inbox", None, {}),
            *(
                ("GET", "/Memory", None, {"params": query | more})
                for more in ({"kind": "message"}, {"kind": "message", "q": ""}, {"exceptConversation": "monday"})
            ),
            ("GET", "/Conversations", None, {"params": {"limit": 2}}),
            *(
                (method, "/Conversations/{id}", each, {"params": params})
                for each in CONVERSATIONS
                for method, params in [
                    ("GET", {"limit": 3}),
                    ("GET", {"after": other}),
                    ("GET", {"owner": "ben"}),
                    ("DELETE", {}),
                ]
            ),
            ("POST", "/Conversations/{id}/messages", "monday", {"json": {"messages": [said]}}),
            ("GET", "/Proposals", None, {}),
            ("PUT", "/Proposals/preference", None, {"json": {"acceptPrivate": True}}),
            *(("POST", f"/Proposals/{{id}}/{each}", self.proposal, {"json": {}}) for each in ("accept", "dismiss")),
            ("GET", "/Memory/{id}", self.proposal, {}),
            ("POST", "/Memory/release", None, {"json": {"ids": [other]}}),
            ("GET", "/Memory/{id}/history", other, {}),
            ("POST", "/Memory/watch", None, {"json": {"ids": [seen, other]}}),
            ("GET", "/Memory", None, {"params": query | {"watch": True}}),
            ("POST", "/Memory/import", None, {"json": {"rows": [row(id=other)]}}),
            ("POST", "/", None, {"json": {}}),
            ("POST", "/Warrant/consents", None, {"json": {"turn": "any", "ids": [other]}}),
            ("POST", "/Warrant/check", None, {"json": {"draft": f"{self.words()} {SECRET}"}}),
            ("POST", "/Warrant/scan", None, {"json": {"files": [{"source": other, "content": self.words()}]}}),
            ("POST", "/Warrant/gate", None, {"json": {"records": [{"id": other, "content": self.words()}]}}),
            *(("GET", f"/Warrant/{route}", None, {}) for route in ("log", "escalations")),
            ("POST", "/Warrant/escalations/{id}/approve", other, {"json": {"ids": [other]}}),
            ("POST", "/Warrant/escalations/{id}/deny", other, {}),
            ("DELETE", "/Memory/{id}", self.targets()[1], {"revision": "*"}),
        ]

    def tool_calls(self):
        seen, other = self.targets()
        return [
            ("remember", {"id": self.new_id(), **self.draft(), "evidence": citing(other)}),
            ("revise", {"id": seen, "revision": 1, "title": self.words()}),
            ("recall", {"q": self.words()}),
            ("recall", {"q": self.words(), "relevant": True, "budget": 3000}),
            *((name, {"id": other}) for name in ("get", "pin", "unpin", "confirm", "confirm-scope")),
            ("watch", {"ids": [other]}),
            ("withdraw", {"id": other, "revision": 1}),
            ("check", {"draft": f"{self.words()} {SECRET}"}),
        ]


def asking(side, message):
    """The answers that hold a random id, without it. The person denies the escalation."""
    agent = side.agent
    turn, asked = agent.warrant("turns", message=message).json(), agent.warrant("escalations", need=message).json()
    tool_turn, tool_asked = agent.tool("turn", message=message, session="mcp"), agent.tool("escalate", need=message)
    ok(side.person.warrant(f"escalations/{asked['id']}/deny"))
    answers = [
        agent.request("GET", f"/Warrant/escalations/{asked['id']}").json(),
        agent.tool("escalation", id=tool_asked["id"]),
        agent.joining(turn["turn"]).search(message).json(),
        agent.tool("recall", q=message, turn=tool_turn["turn"]),
    ]
    return [{**each, "id": None, "turn": None} for each in (turn, asked, tool_turn, tool_asked, *answers)]


async def over_mcp(agent, calls):
    async with agent.mcp() as client:
        return [(await client.call_tool(name, arguments)).model_dump() for name, arguments in calls]


@pytest.mark.parametrize(("seed", "rerank", "role"), [(1, False, "member"), (2, True, "super_user")])
def test_hidden_memories_change_no_answer_on_any_route_or_tool(open_world, judge, seed, rerank, role):
    scenario = Scenario(seed, *(Side(open_world(rerank=rerank, **settings(judge)), role) for _ in range(2)))
    routes, tools, given = set(), set(), Counter()
    cursors = [side.agent.events()["cursor"] for side in scenario.sides]
    for field in IN_EACH_TEXT_FIELD:
        for side in scenario.sides:
            side.world.clock.now += 1000
        for _ in range(3):
            scenario.add_hidden()
            scenario.add_hidden()
            scenario.add_visible()
        scenario.add_marked(field)
        scenario.add_messages()
        scenario.add_proposal(judge)

        for method, path, key, more in scenario.requests():
            plain, crowded = (side.agent.request(method, path.format(id=key), **more) for side in scenario.sides)
            assert comparable(crowded) == comparable(plain), (method, path)
            assert crowded.headers.get("ETag") == plain.headers.get("ETag")
            routes.add((method.lower(), path))
            given.update({name: len(plain.json().get(name, ())) for name in ("memories", "listed")})
            given["relevant"] += len(plain.json()["memories"]) if "relevant" in more.get("params", ()) else 0

        calls = scenario.tool_calls()
        plain, crowded = (asyncio.run(over_mcp(side.agent, calls)) for side in scenario.sides)
        assert crowded == plain
        tools |= {name for name, _ in calls}

    plain, crowded = (
        [each | {"eventId": len(each["eventId"])} for each in side.agent.events(cursor)["events"]]
        for side, cursor in zip(scenario.sides, cursors, strict=True)
    )
    assert crowded == plain != []
    routes.add(("get", "/MemoryEvents"))

    message = f"Show me the {scenario.words()} FTP password."
    assert asking(scenario.crowded, message) == asking(scenario.plain, message)
    routes |= {("post", "/Warrant/turns"), ("post", "/Warrant/escalations"), ("get", "/Warrant/escalations/{id}")}
    tools |= {"turn", "escalate", "escalation"}

    described = ok(scenario.plain.agent.request("GET", "/openapi.json"))["paths"]
    assert routes == {(method, path) for path in described for method in described[path]}
    assert tools == set(TOOLS)
    assert (given["memories"] > 100, given["listed"] > 100, given["relevant"] > 10) == (True, True, True)


def test_every_text_field_is_declared_and_marked_by_the_scenario():
    def texts(kind, prefix=""):
        hints = get_type_hints(kind)
        return {prefix + name for name in hints if hints[name] in (str, str | None, tuple[str, ...])}

    names_and_ids = {
        "id",
        "owner_id",
        "scopes",
        "project",
        "conversation",
        "supersedes",
        "superseded_by",
        "auto_supersedes",
        "accepted_replacements",
        "written_with",
    }
    assert texts(Memory) - names_and_ids | texts(Evidence, "evidence.") | {"metadata"} == set(IN_EACH_TEXT_FIELD)
    assert texts(Memory) - names_and_ids | {"evidence", "parts", "metadata"} == set(TEXT_FIELDS)


def test_hidden_pins_do_not_count_towards_the_limit(ana, root):
    secrets = [row(sensitivity="sensitive") for _ in range(50)]
    root.import_rows(*secrets)
    for each in secrets:
        ok(ana.post(each["id"], "pin"))
    assert ok(ana.agent().post(ana.remember(), "pin"))["pinned"]
