"""Every form that posts, under a double click, a reload and Back."""

from typing import get_args
from urllib.parse import parse_qs, urlsplit

import pytest
from playwright.sync_api import expect
from starlette.routing import compile_path

from agent_memory.common.times import DAY, format_time, to_datetime
from agent_memory.console.app import all_pages
from agent_memory.console.pages.memories import DONE
from agent_memory.service.review.bulk import Action
from agent_memory.store import schema
from tests.support.browser import press, press_twice, reload_and_go_back
from tests.support.console import CUSTOMERS, PASSWORD, furnish
from tests.support.distilling import RULE, propose, settings
from tests.support.inbox import ask
from tests.support.world import SECRET, citing, ok

POSTED = [path for path, (_, action) in all_pages().items() if action]
ON_A_MEMORY = "/memories/{id}/{action}"
STATE = ("memories", "pins", "tokens", "users", "grants", "escalations", "proposals", "subjects", "sessions", "posts")


@pytest.fixture
def world(open_world, judge):
    return open_world(**CUSTOMERS, **settings(judge))


def forms(world):
    """For each form: its page, what to type, tick (a bool) or press (None) first, its button, and the reply."""
    old = world.user("kim", "global")
    old.remember("Forgotten")
    old.remember("Freeze", "No merges.", validUntil=format_time(to_datetime(world.clock.now + DAY)))
    world.clock.now += 31 * DAY
    scene = furnish(world)
    ana, ben, note = scene.ana, scene.ben, f"memories/{scene.dinner}"
    *_, edited = (propose(ana, said) for said in (RULE, "Backups run at midnight.", "Logs go to Loki."))
    ask(scene.agent, "The weather")
    source = ana.remember("FTP")
    for title in ("Upload", "Download"):
        ana.remember(title, f"{title}s run nightly.", evidence=citing(source))
    ana.revise(source, content=SECRET)
    for title in ("Rota", "Budget"):
        ben.share(f"New {title}", "For few.", supersedes=[ana.share(title, "For all.")], sensitivity="sensitive")
    ben.share("Status page", "Ours is modelled on status.acme.example.")
    for _ in range(2):
        ana.remember("Twice", "The office closes at six.")
    ana.remember("Bulk", tags=["bulk"], sensitivity="sensitive")
    ok(world.user("shop").application().subject("zoe").say("main", "I live in Elm Street."))
    everything, bulk = {"Select all": True}, "memories?tag=bulk"
    passwords = {"Current password": PASSWORD, "New password": "new", "New password again": "new"}
    return [
        ("login", {"Person token": old.token}, "Log in with the token", "Connect an agent"),
        ("tidy?list=never-given", everything | {"Keep": None}, "Keep 1 memory", "Kept 1 memory."),
        ("tidy?list=expired", everything | {"Renew": None}, "Renew 1 memory", "Renewed 1 memory."),
        ("tidy", {}, "Log out", "You are logged out."),
        ("login", {"Name": "ana", "Password": PASSWORD}, "Log in", "agents read"),
        ("inbox", {"Only FTP_PASS": True}, "Approve what is ticked", "Approved."),
        ("inbox", {}, "Deny", "Denied."),
        ("inbox", {}, "Lift the hold", "The hold is lifted."),
        ("inbox", {}, "Let it stay", "It stays where it is"),
        ("inbox", {"Move to the customer": None}, "Move", "Moved."),
        ("inbox", {"Reveal it to decide": None}, "Accept the proposed one", "The replacement is accepted."),
        ("inbox", {"Reveal it to decide": None}, "Keep the current one", "It is current"),
        ("inbox", {"Upload": False}, "Keep it withheld", "1 memory is kept withheld."),
        ("inbox?open=withheld", {}, "Release what is ticked", "1 memory is released"),
        ("inbox", {}, "It still holds", "Confirmed as still true."),
        ("inbox", {}, "Approve the guidance", "The guidance is approved."),
        (f"inbox/proposals/{edited['id']}", {"Note": "Logs stay in Loki."}, "Accept", "Accepted as a note."),
        ("inbox", {}, "Accept", "Accepted as a note."),
        ("inbox", {}, "Dismiss", "The proposal is dismissed."),
        ("new", {"Title": "Coffee", "Content": "It is on the left."}, "Save", "Saved."),
        (f"new?replaces={scene.checklist}", {"Content": "Tag on Tuesday."}, "Save", "Saved."),
        (f"memories/{scene.monday}", {}, "Restore", "It is current"),
        (f"{note}/edit", {"Title": "Dinner"}, "Save", "Saved."),
        (note, {}, "Pin", "Pinned."),
        (note, {}, "Unpin", "Unpinned."),
        (f"{note}/release?reveal=true", {}, "Release", "Released to agents"),
        (f"{note}/withdraw", {"Reason": "Past."}, "Withdraw", "Withdrawn."),
        (f"{note}/erase", {}, "Erase", "Erased for good."),
        (bulk, everything | {"Tag": None, "Tags to add": "old"}, "Tag 1 memory", "Tagged 1 memory."),
        (bulk, everything | {"Move": None, "New project": "shop"}, "Move 1 memory", "Moved 1 memory."),
        (bulk, everything | {"Reveal and release": None}, "Release 1 memory", "Released 1 memory."),
        (bulk, everything | {"Withdraw": None}, "Withdraw 1 memory", "Withdrew 1 memory."),
        ("tidy", {}, "Keep this one", "Kept, in place of its duplicate."),
        ("conversations/chat/erase", {}, "Erase", "Erased the conversation for good"),
        ("subjects", {"Erase": None}, "Erase for good", "The subject is erased"),
        ("preview", {"Your message": "When do we ship?"}, "Show what it gets", "The agent is given"),
        ("tokens", {"Name": "Laptop"}, "Make the token", "The token is made"),
        ("tokens", {"Revoke": None}, "Revoke for good", "is revoked."),
        ("grants?holder=role:dev", {"Reads": "global"}, "Save the grant", "is saved."),
        ("users", {"Name": "al"}, "Add the user", "al is added."),
        ("users", {"New password": "first"}, "Set", "The password is set"),
        ("users/remove?user=al", {}, "Remove for good", "al is removed."),
        ("password", passwords, "Save the password", "Your password is set"),
    ]


def kinds_of(request):
    """The route that a post took, and its action where the route has several."""
    path = urlsplit(request.url).path.removeprefix("/console")
    route = next(each for each in POSTED if compile_path(each)[0].match(path))
    bulk = parse_qs(request.post_data).get("action", [])
    return {route, *(f"bulk {each}" for each in bulk), *[path.rpartition("/")[2]] * (route == ON_A_MEMORY)}


def test_every_form_acts_once_whatever_is_clicked_twice_reloaded_or_gone_back_to(page, world):
    def stored():
        world.service.accounts.token_uses.flush()
        return [set(map(repr, world.query(getattr(schema, name).select()))) for name in STATE]

    posts, covered = [], set()
    page.on("request", lambda sent: sent.method == "POST" and posts.append(sent))
    for path, steps, button, reply in forms(world):
        page.goto(path)
        page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
        for label, value in steps.items():
            if value is None:
                press(page, label)
            elif isinstance(value, bool):
                page.get_by_role("checkbox", name=label).last.set_checked(value)
            else:
                page.get_by_label(label, exact=True).first.fill(value)
        posts.clear()
        before = stored()
        press_twice(page, button)
        expect(page.locator("main"), button).to_contain_text(reply)
        expect(page.locator(".notice.bad"), button).to_have_count(0)
        after = stored()
        reload_and_go_back(page)
        assert (len(posts), after != before, stored()) == (1, path != "preview", after), button
        covered |= kinds_of(posts[0])
    assert covered == {*POSTED, *DONE, *(f"bulk {each}" for each in get_args(Action))}
