"""What is on this machine is reached directly, and a proxy that cannot be used is named."""

import os

import pytest

from agent_memory.warrant import Judge, Record, Warrant
from tests.support.stand_ins import Hub, Receiver
from tests.support.world import ids, ok

ELSEWHERE = "http://models.invalid/v1"
"""Only the proxy's stand-in is ever asked for it."""


@pytest.fixture
def proxy(monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    with Receiver() as stand_in:
        stand_in.status = 502
        yield stand_in


@pytest.mark.parametrize(("variable", "scheme"), [("HTTP_PROXY", "http"), ("all_proxy", "socks5")])
@pytest.mark.parametrize("host", ["127.0.0.1", "localhost"])
def test_models_and_the_webhook_on_this_machine_are_reached_directly(
    open_world, embeddings, judge, proxy, monkeypatch, variable, scheme, host
):
    monkeypatch.setenv(variable, proxy.url.replace("http", scheme))
    with Receiver() as receiver:
        for service in (embeddings, judge, receiver):
            service.url = service.url.replace("127.0.0.1", host)
        settings = judge.settings("classify") | embeddings.settings()
        settings["models"] |= judge.models
        world = open_world(**settings, escalationWebhook={"url": receiver.url, "secret": "0123456789abcdef"})
        kim = world.user("kim")
        car = kim.remember("Car", "A car.")
        ok(kim.agent().warrant("escalations", need="A key."))
        world.service.worker.run_due()

    assert proxy.received == []
    assert (ids(kim.agent().recall("automobile")), len(receiver.received)) == ([car], 1)


def test_another_machine_is_reached_through_the_proxy(proxy, monkeypatch):
    monkeypatch.setenv("HTTP_PROXY", proxy.url)
    judge = Judge({"backend": "openai", "model": "m", "baseUrl": ELSEWHERE}, ["classify"], retries=0)
    Warrant(judge=judge).gate([Record("r", "A note.")])
    assert [headers["Host"] for headers, _ in proxy.received] == ["models.invalid"]


@pytest.mark.parametrize("scheme", ["socks5", "gopher"])
def test_a_proxy_that_cannot_be_used_is_named_and_the_server_works_on(
    open_world, embeddings, proxy, monkeypatch, caplog, scheme
):
    monkeypatch.setenv("ALL_PROXY", proxy.url.replace("http://", f"{scheme}://kim:hunter2@"))
    settings = embeddings.settings(baseUrl=ELSEWHERE)
    world = open_world(**settings, escalationWebhook={"url": ELSEWHERE, "secret": "0123456789abcdef"})
    kim = world.user("kim")
    car = kim.remember("Car", "A car.")
    ok(kim.agent().warrant("escalations", need="A key."))
    world.service.worker.run_due()

    assert ids(kim.recall("car")) == [car]
    assert "The embedding endpoint failed (ALL_PROXY" in caplog.text
    assert "The escalation webhook failed (ALL_PROXY" in caplog.text
    assert "hunter2" not in caplog.text


@pytest.mark.slow
def test_a_mirror_of_the_hub_on_this_machine_is_reached_directly(command, proxy, tmp_path):
    with Hub() as hub:
        environment = hub.environment(tmp_path / "cache") | {"NO_PROXY": "", "no_proxy": "", "http_proxy": proxy.url}
        command.run("reembed", **environment)
    assert proxy.received == []


@pytest.mark.slow
def test_a_download_names_a_proxy_that_cannot_be_used(command, proxy, tmp_path):
    environment = {"HF_ENDPOINT": ELSEWHERE, "HF_HUB_CACHE": str(tmp_path / "cache")}
    assert "ALL_PROXY" in command.error("reembed", all_proxy=proxy.url.replace("http", "socks5"), **environment)
