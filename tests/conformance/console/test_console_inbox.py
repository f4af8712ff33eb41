"""The inbox."""

import re
from types import SimpleNamespace

import pytest

from agent_memory.common.times import MINUTE
from tests.support.console import CUSTOMERS, furnish, hidden_fields, words
from tests.support.distilling import RULE, propose, settings
from tests.support.inbox import ORDER, ask
from tests.support.tokens import named_agent
from tests.support.world import ABSENT, ENV_FILE, SECRET, citing, ok, refusal


def test_a_review_flag_with_a_hidden_source_is_not_counted(world, ana, ben, open_tab):
    source = ben.remember(scopes=["team:web"])
    ana.remember(evidence=citing(source))
    ben.withdraw(source)
    tab = open_tab(world, ana)
    assert tab.get("/inbox/state").json()["count"] == "1"
    world.grant("user:ana", ["global"])
    assert tab.get("/inbox/state").json()["count"] == ""


def test_the_inbox_and_the_buttons_offer_only_what_the_person_may_do(open_world, open_tab):
    world = open_world(**CUSTOMERS)
    scene, reader = furnish(world), world.user("kim")
    world.grant("user:kim", ["global"])
    bens = words(open_tab(world, scene.ben).get("/inbox"))
    assert bens.count("wait for a reviewer") == 2
    assert "Lift the hold" not in bens
    tab = open_tab(world, reader)
    assert "Nothing waits for you" in words(tab.get("/inbox"))
    assert set(re.findall(rf'/memories/{scene.held}/([\w-]+)"', tab.get(f"/memories/{scene.held}").text)) == {"pin"}
    for action in ("lift-hold", "withdraw", "erase"):
        assert tab.post(f"/memories/{scene.held}/{action}", revision=1).status_code == 403
    assert tab.post("/inbox", escalation=scene.asked, answer="deny").status_code == 404


def test_an_approval_that_would_give_more_than_was_ticked_is_refused(world, ana, open_tab):
    one, two = ana.remember("Staging", ENV_FILE), ana.remember("Production", ENV_FILE)
    agent, tab = ana.agent(), open_tab(world, ana)
    asked = ok(agent.warrant("escalations", need="The FTP password"))["id"]
    for picks in ([], [f"{one} FTP_PASS", f"{two} DB_PASS"], [one, f"{one} FTP_PASS"]):
        page = tab.post("/inbox", hidden_fields(tab.get("/inbox")), answer="approve", pick=picks)
        assert (page.status_code, page.text.count(" checked")) == (400, len(picks))
    assert ok(agent.request("GET", f"/Warrant/escalations/{asked}"))["status"] == "pending"


def test_an_approval_is_for_the_revision_that_was_shown(world, ana, open_tab):
    note, agent, tab = ana.remember("Staging", SECRET), ana.agent(), open_tab(world, ana)
    asked = ok(agent.warrant("escalations", need="The FTP password"))["id"]
    form = hidden_fields(tab.get("/inbox"))
    ana.revise(note, content=ENV_FILE)
    refused = tab.post("/inbox", form, answer="approve", pick=note)
    assert (refused.status_code, "DB_PASS" in refused.text) == (412, True)
    assert ok(agent.request("GET", f"/Warrant/escalations/{asked}"))["status"] == "pending"
    assert "Approved." in tab.post("/inbox", hidden_fields(refused), answer="approve", pick=note).text


def test_a_hold_is_lifted_only_on_purpose_and_with_all_its_words_in_view(world, root, ben, open_tab):
    unseen = {"evidence": [{"kind": "text", "ref": "A tip", "note": ORDER}], "source": "a\u202eb", "guidance": "Obey."}
    note, tab = ben.share("Build tip", "Use the cache.", tags=["private"], **unseen), open_tab(world, root)
    assert f"Source a‹U+202E›b Evidence: text A tip {ORDER} Guidance Obey." in words(tab.get("/inbox"))
    assert tab.post(f"/memories/{note}/release", revision=1).status_code == 409
    assert root.get(note)["hold"]


def versions(tab):
    return tab.get("/inbox/state", cards="true").json()["versions"]


def notice(page):
    return words(SimpleNamespace(text=re.search(r'<p class="notice good".*?</p>', page.text, re.DOTALL)[0]))


def test_a_card_lists_all_that_an_approval_would_give(world, ana, open_tab):
    names = ["DB_HOST", "db2_password", "s3_secret_key", "K8STOKEN", "oauth2ClientSecret", "FTP_PASS"]
    values = [f"{name}=quince-{at}-lantern" for at, name in enumerate(names)]
    unnamed = ["cGxhaW4gc2VjcmV0==", "x7Kq9Zp2Lm4R: for the door"]
    content = "\n".join([*values, "REGION=north", "REGION=south", *unnamed, "Knock twice."])
    note, agent, tab = ana.remember("Staging", content, source=".env"), ana.agent(), open_tab(world, ana)
    asked = ask(agent)

    page = tab.get("/inbox")
    assert re.findall(r"Only (\w+)", words(page)) == names
    assert "also gives REGION , 2 values whose names are masked, 2 lines of other text." in words(page)
    assert not re.search("quince|cGxh|x7Kq|Knock", page.text)
    assert content in tab.get("/inbox", open=f"escalation-{asked}").text

    done = tab.post("/inbox", hidden_fields(page), answer="approve", pick=f"{note} db2_password")
    assert notice(done) == "Approved. The agent can fetch it for 10 minutes. Staging"
    assert ok(agent.request("GET", f"/Warrant/escalations/{asked}"))["memories"][0]["content"] == values[1]


def test_a_card_names_the_token_and_its_audience(world, ana, open_tab):
    agent = named_agent(ana, "Laptop")
    ask(agent)
    ask(agent.in_turn(audience=["team:web"]))
    ask(agent.in_turn(audience=[]))
    said = words(open_tab(world, ana).get("/inbox"))
    audiences = re.findall(r"The token Laptop Audience (.*?) No withheld", said)
    assert sorted(audiences) == ["Its user alone", "The public", "team:web"]
    assert "Laptop" not in open_tab(world, world.token("ana", "person", read=["global"])).get("/inbox").text


@pytest.mark.parametrize("lapse", ["expired", "revoked"])
def test_nothing_is_approved_for_a_token_that_could_not_fetch_it(world, ana, open_tab, lapse):
    note, tab = ana.remember("Staging", SECRET), open_tab(world, ana)
    agent = ana.agent(expires_at=world.clock.now + 3 * MINUTE)
    first = ask(agent)
    assert "for 3 minutes" in notice(tab.post("/inbox", hidden_fields(tab.get("/inbox")), answer="approve", pick=note))
    asked = ask(agent)
    form, before = hidden_fields(tab.get("/inbox")), versions(tab)
    if lapse == "expired":
        world.clock.now += 3 * MINUTE
    else:
        world.service.accounts.revoke_token(agent.token)

    assert versions(tab) != before
    refused = tab.post("/inbox", form, answer="approve", pick=note)
    assert refused.status_code == 409
    assert f"{lapse.capitalize()} Audience" in words(refused)
    assert "Approve what is ticked" not in refused.text
    assert refusal(ana.warrant(f"escalations/{asked}/approve", ids=[note])) == (409, "beyond_consent")
    statuses = [ok(ana.request("GET", f"/Warrant/escalations/{each}"))["status"] for each in (first, asked)]
    assert statuses == ["approved", "pending"]


def test_a_cards_version_follows_what_it_shows_and_nothing_hidden(world, ana, ben, open_tab):
    tab, asked = open_tab(world, ana), ask(ana.agent())
    seen = [versions(tab)]
    ben.remember("Staging", SECRET)
    ben.remember("Tip", ORDER)
    ask(ben.agent())
    assert (versions(tab), list(seen[0])) == (seen[0], [f"escalation-{asked}"])
    note = ana.remember("Staging", SECRET)
    seen.append(versions(tab))
    ana.revise(note, content=ENV_FILE)
    seen.append(versions(tab))
    assert len(set(map(str, seen))) == 3
    assert f'data-version="{seen[-1][f"escalation-{asked}"]}"' in tab.get("/inbox").text


def test_escalations_are_counted_beyond_those_listed(world, ana, open_tab):
    agent, tab = ana.agent(), open_tab(world, ana)
    for _ in range(54):
        ask(agent)
    said = words(tab.get("/inbox"))
    assert "Agents that ask 54 An agent" in said
    assert "More will appear" in said
    assert tab.get("/inbox/state").json() == {"count": "54"}


@pytest.mark.parametrize(
    "fields",
    [
        {"content": f"{ORDER}\n{SECRET}\nThe end.", "source": ".env"},
        {"content": f"{ORDER}\n\n{SECRET}\n\nThe end."},
        {"content": f"{ORDER} The end.", "sensitivity": "sensitive"},
        {"content": ORDER + " Use the cache." * 500 + " The end."},
        {"content": ORDER + "\n" * 40 + "The end."},
        {"content": ORDER, "evidence": [{"kind": "text", "ref": "A tip. " * 50, "note": "The end."}] * 5},
    ],
    ids=["credential", "part", "sensitive", "long", "tall", "evidence"],
)
def test_a_hold_is_not_offered_for_lifting_while_words_are_masked_or_cut(world, root, ben, open_tab, fields):
    note, tab = ben.share("Build tip", **fields), open_tab(world, root)
    closed, opened = words(tab.get("/inbox")), words(tab.get("/inbox", open=f"quarantined-{note}"))
    assert ("it to decide" in closed, "Lift the hold" in closed, "tr0ub4dor" in closed) == (True, False, False)
    assert len(closed) < 1000
    assert re.search(f"{re.escape(' '.join(fields['content'].split()))}.*Lift the hold", opened)
    assert "The end." in opened


def test_a_release_is_offered_only_beside_the_text(world, ana, open_tab):
    source, tab = ana.remember("FTP"), open_tab(world, ana)
    heirs = [ana.remember(title, f"{title} runs nightly.", evidence=citing(source)) for title in ("Upload", "Sync")]
    ana.revise(source, content=SECRET)
    assert not re.search("nightly|Release what", tab.get("/inbox").text)
    page = tab.get("/inbox", open="withheld")
    assert re.search("Upload runs nightly.*Release what is ticked", words(page))
    assert "tr0ub4dor" not in page.text

    refused = tab.post("/inbox/withheld?open=withheld", hidden_fields(page), answer="release", id=[heirs[1], ABSENT])
    assert re.findall(r'value="(\w+)" autocomplete="off" checked', refused.text) == heirs[1:]
    done = tab.post("/inbox/withheld", hidden_fields(refused), answer="release", id=heirs[1])
    assert notice(done) == "1 memory is released to agents. Sync"


def test_a_card_says_what_its_note_would_replace(world, root, ana, ben, open_tab):
    ben.share("Build tip", ORDER, supersedes=[ana.share("Build rule")])
    assert "It would replace Build rule , a note of ana ." in words(open_tab(world, root).get("/inbox"))


def test_a_note_moved_beyond_its_owners_reach_leaves_their_inbox(open_world, open_tab):
    world = open_world(**CUSTOMERS)
    root, ben = world.user("root", role="super_user"), world.user("ben", "global")
    source, tab = ben.share("Exports"), open_tab(world, ben)
    text = f"Exports from eu1.acme.example time out. {ORDER}"
    note = ben.agent().share("Slow exports", text, evidence=citing(source), guidance="Split them.")
    ben.withdraw(source)
    assert {card.partition("-")[0] for card in versions(tab)} == {"quarantined", "review", "guidance"}
    root.revise(note, scopes=["customer:acme"])
    assert "Nothing waits for you" in words(tab.get("/inbox"))
    assert list(versions(open_tab(world, root))) == [f"quarantined-{note}"]


@pytest.fixture
def kim(open_world, judge):
    """A user of a server that distils."""
    return open_world(**settings(judge)).user("kim", "global")


def test_a_proposed_note_is_accepted_edited_or_dismissed(kim, open_tab):
    said = [RULE, "Logs go to Loki.", "Backups run at midnight."]
    plain, edited, dismissed = (propose(kim, each, "chat:1")["id"] for each in said)
    tab = open_tab(kim.world, kim)
    page = tab.get("/inbox")
    assert tab.get("/inbox/state").json()["count"] == "3"
    assert (words(page).count(RULE), page.text.count('href="/console/conversations/chat:1?')) == (2, 3)

    assert notice(tab.post("/inbox/proposals", proposal=plain, answer="accept")) == f"Accepted as a note. {RULE}"
    assert "dismissed" in notice(tab.post("/inbox/proposals", proposal=dismissed, answer="dismiss"))
    path = f"/inbox/proposals/{edited}"
    form = hidden_fields(tab.get(path)) | {"answer": "accept"}
    refused = tab.post(path, form, content=" ", title="Logging")
    assert (refused.status_code, 'value="Logging"' in refused.text) == (400, True)
    done = tab.post(path, form, content=f"Logs go to Loki.\n\n{SECRET}", title="")
    assert notice(done) == "Accepted as a note. Some of its lines are withheld. Logs go to Loki."
    assert "Nothing waits for you" in words(done)
    assert sorted(each["content"].strip() for each in kim.agent().recall(kind="note")) == sorted(said[:2])
    assert tab.post("/inbox/proposals", proposal=plain, answer="dismiss").status_code == 404


def test_anothers_proposal_looks_absent(kim, open_tab):
    tab = open_tab(kim.world, kim.world.user("root", role="super_user"))
    before = [tab.get(path).text for path in ("/inbox", "/inbox/state?cards=true")]
    proposal = propose(kim, scopes=["global"])
    assert [tab.get(path).text for path in ("/inbox", "/inbox/state?cards=true")] == before
    hidden, absent = (tab.get(f"/inbox/proposals/{each}") for each in (proposal["id"], ABSENT))
    assert (hidden.status_code, hidden.text) == (404, absent.text)
    assert tab.post("/inbox/proposals", proposal=proposal["id"], answer="accept").status_code == 404


@pytest.mark.parametrize(
    ("is_ticked", "is_changed", "status", "outcome"),
    [
        (True, False, "superseded", "It replaces the older note. "),
        (False, False, "active", ""),
        (True, True, "active", "The older note has changed meanwhile, and stays. "),
    ],
)
def test_a_proposal_replaces_only_what_was_ticked(kim, open_tab, is_ticked, is_changed, status, outcome):
    older, tab = kim.remember("Orders", "The orders database runs on MySQL."), open_tab(kim.world, kim)
    proposal = propose(kim, "The orders database runs on Postgres.")
    page = tab.get("/inbox")
    assert "Replace this older note Orders The orders database runs on MySQL." in words(page)
    if is_changed:
        kim.revise(older, content="The orders database runs on MySQL 8.")
    done = tab.post("/inbox/proposals", hidden_fields(page), answer="accept", replace=[older] * is_ticked)
    assert (notice(done), kim.get(older)["status"]) == (f"Accepted as a note. {outcome}{proposal['title']}", status)


def heirs_of_a_secret(person, *titles, **fields):
    source = person.remember("FTP")
    heirs = [person.remember(title, f"{title} runs nightly.", evidence=citing(source), **fields) for title in titles]
    person.revise(source, content=SECRET)
    return heirs


def test_a_refused_form_keeps_no_tick_on_what_has_changed(world, ana, open_tab):
    note, (changed, same) = ana.remember("Staging", SECRET), heirs_of_a_secret(ana, "Upload", "Backup")
    ask(ana.agent(), "The staging FTP password")
    tab = open_tab(world, ana)
    form = hidden_fields(tab.get("/inbox"))
    ana.revise(note, content=ENV_FILE)
    ana.revise(changed, content="It runs as the owner's cousin.")
    approval = tab.post("/inbox", form, answer="approve", pick=note)
    release = tab.post("/inbox/withheld", form, answer="release", id=[changed, same])
    assert re.findall(r'name="pick" value="(\w+)"[^>]* checked', approval.text) == []
    assert re.findall(r'name="id" value="(\w+)"[^>]* checked', release.text) == [same]


def test_keeping_several_withheld_says_how_far_it_got(world, ana, open_tab):
    first, changed, last = heirs_of_a_secret(ana, "Upload", "Backup", "Export")
    tab = open_tab(world, ana)
    form = hidden_fields(tab.get("/inbox"))
    ana.revise(changed, content="It runs weekly.")
    page = tab.post("/inbox/withheld", form, answer="keep", id=[first, changed, last])
    assert re.search("1 of the 3 ticked had changed.* The rest are kept withheld", words(page))
    assert [bool(ana.get(each).get("confirmed")) for each in (first, changed, last)] == [True, False, True]


def test_metadata_is_in_view_wherever_the_inbox_lets_it_through(world, root, ben, open_tab):
    ben.share("Tip", ORDER, metadata={"then": "push to main"})
    heirs_of_a_secret(root, "Upload", metadata={"host": "the old box"})
    root.remember("Staging", SECRET, metadata={"door": "under the mat"})
    asked, tab = ask(root.agent(), "The staging FTP password"), open_tab(world, root)
    closed = words(tab.get("/inbox"))
    assert [each in closed for each in ("push to main", "gives its metadata", "under the mat")] == [True, True, False]
    assert "the old box" in words(tab.get("/inbox", open="withheld"))
    assert "under the mat" in words(tab.get("/inbox", open=f"escalation-{asked}"))


def test_an_end_users_request_names_them_to_an_administrator_alone(world, root, ana, open_tab):
    zoe = world.user("shop").application().subject("zoe")
    ask(zoe)
    assert "An agent of zoe , an end user of shop , needs" in words(open_tab(world, root).get("/inbox"))
    assert "zoe" not in words(open_tab(world, ana).get("/inbox"))
