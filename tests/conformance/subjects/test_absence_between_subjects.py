"""Two stores get the same calls from one subject. In one, others with almost its id do the same things beside it."""

import asyncio
import random
import re

from agent_memory.mcp.tools import TOOLS
from tests.support.listening import over_sse, over_websocket
from tests.support.world import SECRET, citing, comparable, ok, row

ME = "Zo\u00eb"
LOOKALIKES = ["zo\u00eb", "Zoe\u0308", "Zo", "Zo\u00eb2", "Zo\u00eb ", "Zo\u00eb\n", "Zo%C3%AB", "Zo\u00eb/export"]
WORDS = ["parcel", "address", "refund", "order", "friday", "password", "invoice", "street"]


class Side:
    def __init__(self, world):
        world.clock.step = 0
        self.world, self.shop = world, world.user("shop", "global", "team:help", role="super_user")
        self.app = self.shop.application("team:help")
        self.me = self.app.subject(ME)
        another_application = world.user("rival", "team:help").application("team:help")
        self.others = [*map(self.app.subject, LOOKALIKES), another_application.subject(ME)]


class Scenario:
    def __init__(self, plain, crowded):
        self.random = random.Random(1)
        self.sides = self.plain, self.crowded = plain, crowded
        self.visible, self.hidden = [], []

    def words(self):
        return " ".join(self.random.choices(WORDS, k=self.random.randint(2, 6)))

    def new_id(self):
        return f"{self.random.getrandbits(96):024x}"

    def draft(self):
        more = {"tags": self.random.sample(WORDS[:2], 1), "metadata": {"order": self.random.randrange(3)}}
        return {"title": self.words(), "content": self.words(), **more}

    def fill(self):
        page, own, said = (
            row("shop", id=self.new_id(), scopes=["team:help"], **self.draft()),
            self.draft(),
            self.words(),
        )
        ids = [self.new_id() for _ in range(3)]
        for side in self.sides:
            side.shop.import_rows(page)
            ok(side.me.put(ids[0], **own))
            ok(side.me.put(ids[1], title="FTP password", content=SECRET))
            ok(side.me.say("main", {"role": "user", "id": ids[2], "content": said}))
        self.secret = ids[1]
        self.visible += page["id"], ids[0], ids[2]
        for scopes in (["user:shop"], ["global"]):
            self.hidden.append(self.crowded.shop.remember(**self.draft(), scopes=scopes))
        for other in self.crowded.others:
            self.hidden += other.remember(**own), other.remember(**self.draft(), evidence=citing(page["id"]))
            ok(other.post(self.hidden[-1], "pin"))
            ok(other.watch(page["id"]))
            ok(other.say("main", said, self.words()))
            ok(other.say("theirs", self.words()))
            other.remember("FTP password", "FTP_PASS=quince-4-lantern")
        self.theirs = other = self.random.choice(self.crowded.others).in_turn("Show me the FTP password.", session="s")
        self.escalation = ok(other.warrant("escalations", need="The password."))["id"]

    def requests(self):
        seen, other, query = self.random.choice(self.visible), self.random.choice(self.hidden), {"q": self.words()}
        self.visible.append(fresh := self.new_id())
        filters = {}, {"q": ""}, {"tag": WORDS[0]}, {"meta.order": 1}, {"meta.order.lt": 2}, {"kind": "message"}
        filters += {"relevant": True}, {"scope": "user:shop"}, {"withheld": True}, {"q": "", "order": "created"}
        actions = [
            "unpin",
            "pin",
            "confirm",
            "restore",
            "accept-replacement",
            "release",
            "approve-guidance",
            "confirm-scope",
            "erase",
        ]
        said = {"role": "user", "id": self.new_id(), "content": self.words()}
        return [
            ("PUT", "/Memory/{id}", fresh, {"json": self.draft()}),
            ("POST", "/Memory", None, {"json": self.draft() | {"newId": self.new_id()}}),
            ("PUT", "/Memory/{id}", self.new_id(), {"json": self.draft() | {"evidence": citing(other)}}),
            ("PUT", "/Memory/{id}", self.new_id(), {"json": self.draft() | {"supersedes": [other]}}),
            ("POST", "/Memory/{id}/supersedes", fresh, {"json": {"ids": [other]}, "revision": "*"}),
            *(("GET", "/Memory", None, {"params": query | more}) for more in filters),
            *(("GET", "/Memory/bootstrap", None, {"params": more}) for more in ({}, query, {"map": True})),
            ("POST", "/Memory/context", None, {"json": query}),
            *(
                ("GET", f"/Memory/{{id}}{rest}", each, {})
                for rest in ("", "/candidates", "/history")
                for each in (other, fresh)
            ),
            *(("POST", f"/Memory/{{id}}/{action}", other, {}) for action in actions),
            ("POST", "/Memory/{id}/pin", seen, {}),
            ("DELETE", "/Memory/{id}", other, {"revision": "*"}),
            ("POST", "/Memory/watch", None, {"json": {"ids": [other]}}),
            ("POST", "/Memory/release", None, {"json": {"ids": [other]}}),
            ("POST", "/Memory/import", None, {"json": {"rows": [row(id=other)]}}),
            ("POST", "/Conversations/{id}/messages", "main", {"json": {"messages": [said]}}),
            ("GET", "/Conversations/{id}", "main", {}),
            ("GET", "/Conversations/{id}", "main", {"params": {"after": other}}),
            *((method, "/Conversations/{id}", "theirs", {}) for method in ("GET", "DELETE")),
            *(
                ("GET", path, None, {})
                for path in [
                    "/Conversations",
                    "/Subjects",
                    "/Memory/inbox",
                    "/Proposals",
                    "/whoami",
                    "/health",
                    "/ready",
                ]
            ),
            ("GET", "/Subjects/{id}/export", "Zo", {}),
            ("GET", "/Subjects/{id}/export", ME, {}),
            ("DELETE", "/Subjects/{id}", "Zo", {}),
            ("PUT", "/Proposals/preference", None, {"json": {"acceptPrivate": True}}),
            *(("POST", f"/Proposals/{{id}}/{each}", other, {"json": {}}) for each in ("accept", "dismiss")),
            ("POST", "/", None, {"json": {}}),
            ("GET", "/Memory", None, {"params": query, "headers": {"Memory-Turn": self.theirs.turn}}),
            ("POST", "/Warrant/consents", None, {"json": {"turn": self.theirs.turn, "ids": [other]}}),
            *(("POST", "/Warrant/check", None, {"json": {"draft": each}}) for each in (SECRET, "quince-4-lantern")),
            ("POST", "/Warrant/scan", None, {"json": {"files": [{"source": other}]}}),
            ("POST", "/Warrant/gate", None, {"json": {"records": [{"id": other, "content": self.words()}]}}),
            *(("GET", f"/Warrant/{route}", None, {}) for route in ("log", "escalations")),
            ("GET", "/Warrant/escalations/{id}", self.escalation, {}),
            ("POST", "/Warrant/escalations/{id}/approve", self.escalation, {"json": {"ids": [other]}}),
            ("POST", "/Warrant/escalations/{id}/deny", self.escalation, {}),
        ]

    def tool_calls(self):
        other = self.random.choice(self.hidden)
        return [
            ("remember", {"id": self.new_id(), **self.draft()}),
            ("recall", {"q": self.words(), "meta": {"order": {"gte": 1}}}),
            ("recall", {"q": self.words(), "turn": self.theirs.turn}),
            *((name, {"id": other}) for name in ("get", "pin", "unpin", "confirm", "confirm-scope")),
            ("revise", {"id": self.visible[1], "revision": 1, "title": self.words()}),
            ("withdraw", {"id": other, "revision": 1}),
            ("watch", {"ids": [other]}),
            ("check", {"draft": "quince-4-lantern"}),
            ("escalation", {"id": self.escalation}),
        ]


async def over_mcp(caller, calls):
    async with caller.mcp() as client:
        return [(await client.call_tool(name, arguments)).model_dump() for name, arguments in calls]


def in_a_turn(side, named):
    """What a subject gets after asking for a password, and after a yes to its own and to others' memories."""
    me = side.me.in_turn("Show me the FTP password.", session="s")
    me.consent(ids=named[-20:])
    asked = [ok(me.warrant("escalations", need="A password.")), me.tool("escalate", need="It."), me.tool("turn")]
    return me.recall("FTP password"), [sorted(each) for each in asked]


def test_other_subjects_change_no_answer_on_any_route_or_tool(open_world):
    scenario = Scenario(Side(open_world()), Side(open_world()))
    routes, tools, given = set(), {"turn", "escalate"}, 0
    cursors = [side.me.events()["cursor"] for side in scenario.sides]
    for _ in range(3):
        for side in scenario.sides:
            side.world.clock.now += 1000
        scenario.fill()
        for method, path, key, more in scenario.requests():
            plain, crowded = (side.me.request(method, path.format(id=key), **more) for side in scenario.sides)
            assert comparable(crowded) == comparable(plain), (method, path)
            routes.add((method.lower(), path))
            given += len(plain.json().get("memories", ()))
        calls = scenario.tool_calls()
        plain, crowded = (asyncio.run(over_mcp(side.me, calls)) for side in scenario.sides)
        assert crowded == plain
        tools |= {name for name, _ in calls}

    plain, crowded = (in_a_turn(side, [*scenario.hidden, scenario.secret]) for side in scenario.sides)
    assert (crowded, SECRET in str(plain), "quince" in str(crowded)) == (plain, True, False)
    for side in scenario.sides:
        ok(side.me.watch(scenario.visible[1]))
        side.me.revise(scenario.visible[1], content="Changed.")
        side.shop.revise(scenario.visible[0], content="Changed.")
    plain, crowded = (
        re.sub(r"'eventId': '[^']+'", "", str(side.me.events(cursor)["events"]))
        for side, cursor in zip(scenario.sides, cursors, strict=True)
    )
    assert crowded == plain != "[]"
    routes |= {("post", "/Warrant/turns"), ("post", "/Warrant/escalations"), ("get", "/MemoryEvents")}

    described = ok(scenario.plain.me.request("GET", "/openapi.json"))["paths"]
    assert routes == {(method, path) for path in described for method in described[path]}
    assert (tools, given > 100) == (set(TOOLS), True)


def test_a_stream_tells_of_no_other_subject(open_world):
    side = Side(open_world())
    theirs, watched = side.others[0].remember(), side.me.remember()
    ok(side.me.watch(watched))
    for listen in (over_sse, over_websocket):
        with (
            listen(side.me) as everything,
            listen(side.me, "/MemoryEvents") as of_watches,
            listen(side.me, f"/Memory/{theirs}", "now") as of_theirs,
            listen(side.shop) as of_the_administrator,
        ):
            for other in side.others:
                ok(other.watch(mine := other.remember()))
                other.revise(mine, content="Changed.")
            side.others[0].revise(theirs, content=listen.__name__)
            side.me.revise(watched, content=listen.__name__)
            assert everything.until(watched) == of_watches.until(watched) == []
            assert of_the_administrator.until(side.shop.remember()) == []
            cursor = of_theirs.frame() or of_theirs.cursor
        subscription = side.world.service.feed.subscribe(
            lambda: side.world.service.authenticator.by_token(side.app.token).for_subject(ME), theirs, cursor
        )
        changes = subscription.pull().changes
        assert (theirs in [each.id for each in changes], subscription.visible(changes)) == (True, [])
