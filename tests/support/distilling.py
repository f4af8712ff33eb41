"""A server that distils, with a stand-in for the model."""

from agent_memory.common.times import HOUR
from tests.support.world import ok

RULE = "The shop is deployed on Fridays."


def pick(quote, note=None, speaker="user"):
    return {"quote": quote, "speaker": speaker, "note": note or quote}


def every_message(data):
    """The answer of a model that finds each message worth keeping."""
    return {"notes": [pick(each["text"], speaker=each["speaker"]) for each in data["messages"]]}


def settings(model, **more):
    model.answers["notes"] = every_message
    return {"models": model.models, "distilling": {"model": "small", **more}}


def distil(world):
    """Let every conversation finish, and do the work that is then due."""
    world.clock.now += HOUR
    world.service.worker.plan()
    assert world.service.worker.run_due()


def proposals(person):
    return ok(person.request("GET", "/Proposals"))["proposals"]


def proposed(person):
    return [each["content"] for each in proposals(person)]


def propose(person, said=RULE, conversation="chat", **fields):
    """Say something, distil it, and return the newest proposal."""
    ok(person.say(conversation, said, **fields))
    distil(person.world)
    return proposals(person)[-1]


def decide(person, proposal, decision, **fields):
    return person.request("POST", f"/Proposals/{proposal['id']}/{decision}", fields)


def prefer(person, accept_private=True):
    return person.request("PUT", "/Proposals/preference", {"acceptPrivate": accept_private})
