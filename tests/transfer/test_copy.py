import pytest

from agent_memory.common.connection import write_env_file
from tests.support.runbook import ALLERGY, OPENING, REST, RUNBOOK
from tests.support.transfer import Harper, Tools, held_by, killed_after
from tests.support.world import DIVORCE, SECRET, citing, ids, ok, row

CUSTOMERS = {"patterns": {"hosts": [{"label": "customer:acme", "host": "db.acme.test"}]}}


def copying(source, target, url=None):
    tools = Tools(
        AGENT_MEMORY_FROM_AUTHORIZATION=f"Bearer {source.token}", AGENT_MEMORY_TO_AUTHORIZATION=f"Bearer {target.token}"
    )
    return tools.attempt("copy", "--from", url or source.world.url, "--to", target.world.url)


@pytest.fixture
def bare(open_world):
    """The administrator of a server with no rules of its own."""
    return lambda: open_world(admission={"hygiene": False}).user("root", role="super_user")


def test_a_copy_withholds_all_that_its_source_did(open_world, bare):
    world = open_world(warrant={"classes": {"people": {"markers": ["divorce"]}}}, customerContentCheck=CUSTOMERS)
    root, ana, target = world.user("root", role="super_user"), world.user("ana", "global"), bare()
    old = ana.share("Deploys", "Mondays.")
    citer = ana.share("Rota", "Follows the deploys.", evidence=citing(old))
    new = ana.share("Deploys", "Fridays.", supersedes=[old], project="shop")
    ana.share("Dave", DIVORCE, guidance="Keep to work topics.")
    ana.share("Acme", "Use db.acme.test.")
    ana.share("Odd", "Hidden\u202e text.")
    ana.withdraw(ana.share(), reason="Wrong.")
    ok(ana.post(released := ana.share("FTP", SECRET), "release"))
    ok(ana.post(erased := ana.share(), "erase"))

    done = copying(root, target)

    assert (done.error, done.summary["counts"]["created"], done.summary["erased"]) == (None, 8, [erased])
    assert done.summary["stricter"] == [{"id": released, "fields": ["classes", "sensitivity"]}]
    assert sorted(ids(target.world.user("eve", "global").agent().recall())) == sorted([citer, new])
    assert [target.get(each)["project"] for each in (new, citer)] == ["shop", None]
    assert target.get(citer)["needsReview"] == root.get(citer)["needsReview"] is not None
    assert not any(text in done.output for text in (SECRET, "divorce", root.token))

    ana.withdraw(citer)
    later = copying(root, target)
    assert later.error.code == "incomplete"
    assert later.summary["differences"] == [{"id": citer, "fields": ["status", "withdrawnAt"]}]


def test_a_copy_keeps_parts_and_personal_matters_as_they_were(root, ana, bare):
    runbook = ana.share("Runbook", f"The admin password:\n\n```\ndamson-4-lantern\n```\n\n{RUNBOOK}")
    personal, target = ana.share("About me", ALLERGY), bare()

    done = copying(root, target)

    assert (done.error, done.summary["stricter"]) == (None, [])
    assert [each["content"] for each in target.world.user("eve", "global").agent().recall()] == [
        f"The admin password:\n\n{REST}"
    ]
    assert sorted(ids(target.world.user("ana", "global").agent().recall())) == sorted([runbook, personal])


def test_a_part_that_the_target_would_not_find_withholds_its_copy_whole(open_world, root, ana):
    orphan = ana.share("Router", f"{OPENING}\n\nThe admin password:\n\n```\nquince-4-lantern\n```")
    ana.agent().revise(orphan, content=OPENING)
    others = [ana.share("Note", content) for content in (RUNBOOK, ALLERGY, f"{OPENING}\n\n{ALLERGY}")]
    lax = {"credentials": {"disable": ["stated-secret"]}, "personal": {"disable": ["personal-matter"]}}
    target = open_world(warrant={"classes": lax}).user("root", role="super_user")

    done, again = copying(root, target), copying(root, target)

    assert target.world.user("eve", "global").agent().recall() == []
    assert [target.get(each)["revision"] for each in (orphan, others[0])] == [1, 1]
    assert (done.error, again.error, again.summary["counts"]["unchanged"]) == (None, None, 4)
    assert sorted(ids(done.summary["stricter"])) == sorted([orphan, *others])


def test_a_killed_copy_ends_as_a_clean_one(root, bare):
    rows = [row(createdAt="2026-01-01", scopes=["user:ana"]) for _ in range(120)]
    root.import_rows(*rows, row(supersedes=[rows[0]["id"]]))
    killed, clean = bare(), bare()
    with killed_after(1):
        copying(root, killed)
    assert [copying(root, each).summary["counts"]["created"] for each in (killed, clean)] == [21, 121]
    assert held_by(killed.world.service) == held_by(clean.world.service)


def test_a_target_with_other_rows_or_a_lesser_credential_is_refused(root, ana, bare):
    root.share()
    other = (target := bare()).share()
    assert copying(root, target).error.code == "target_not_empty"
    for lesser in (ana, root.agent()):
        assert copying(lesser, target).error.code == "include_withdrawn_forbidden"
    assert ids(target.recall()) == [other]
    urls = ("--from", root.world.url, "--to", target.world.url)
    assert "AGENT_MEMORY_FROM_AUTHORIZATION" in Tools(root).error("copy", *urls)
    write_env_file({"AGENT_MEMORY_FROM_AUTHORIZATION": root.token, "AGENT_MEMORY_TO_AUTHORIZATION": target.token})
    assert "target_not_empty" in Tools().error("copy", *urls)


def test_a_harper_hosted_source_is_copied_only_if_it_lists_what_is_withdrawn(root):
    absent = dict.fromkeys(["title", "supersededBy", "needsReview", "contentFlag", "validUntil", "withdrawnReason"])
    memories = [
        row(createdAt=f"2026-01-0{day}T00:00:00.000Z", revision=3, tags=[], evidence=[], **absent) for day in (1, 2, 3)
    ]
    with Harper(memories) as harper:
        harper.echoes = False
        assert (copying(root, root, harper.url).error.code, root.recall()) == ("withdrawn_not_listed", [])
        harper.echoes, harper.subjects_status = True, 500
        assert (copying(root, root, harper.url).error.code, root.recall()) == ("unavailable", [])
        harper.subjects_status = 404
        assert copying(root, root, harper.url).error is None
    assert ids(root.recall(order="created")) == ids(memories)


def test_a_chain_holds_in_the_copy_without_its_erased_middle(ana, root, bare):
    mondays = ana.share(content="Mondays.")
    wednesdays = ana.share(content="Wednesdays.", supersedes=[mondays])
    fridays, target = ana.share(content="Fridays.", supersedes=[wednesdays]), bare()
    ok(ana.post(wednesdays, "erase"))

    assert (copying(root, target).error, ids(target.recall())) == (None, [fridays])


def test_a_copy_keeps_a_conversation_in_order_and_counts_its_days_anew(world, root, ana, bare):
    said = [{"role": "user", "content": f"Point {number}.", "at": "2020-01-01"} for number in range(8)]
    ok(ana.say("chat", *said))
    target = bare()
    assert copying(root, target).error is None
    copied = ok(target.request("GET", "/Conversations/chat?owner=ana"))["messages"]
    assert [each["content"] for each in copied] == ana.said("chat")
    assert (copied[0]["at"][:4], copied[0]["updatedAt"][:4]) == ("2020", "2030")
