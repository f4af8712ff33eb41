"""A node's index of secrets, and its policy, after a failover."""

import pytest
import yaml

from agent_memory.contract.consent import CHECK
from agent_memory.contract.write import PUT
from tests.support.world import ids


def standby_of(postgres, url):
    """Copy the database, and return a function that puts the copy in its place."""
    name = url.rpartition("/")[2]
    postgres.disconnect(url)
    standby = postgres.database(f"TEMPLATE {name}").rpartition("/")[2]

    def promote():
        postgres.drop(url)
        postgres.run(f"ALTER DATABASE {standby} RENAME TO {name}")

    return promote


@pytest.mark.parametrize("later_writes", [1, 2])
def test_a_check_knows_a_secret_that_took_the_number_of_an_undone_change(world, ana, postgres, url, later_writes):
    def hide(node, content):
        fields = {"title": "News", "content": content, "tags": ["private"]}
        node.run(PUT, node.authenticator.by_token(ana.token), None, fields)

    def verdict(node, draft):
        return node.run(CHECK, node.authenticator.by_token(harness.token), fields={"draft": draft}).verdict

    harness = ana.harness()
    hide(world.service, "The cellar floods every spring.")
    promote = standby_of(postgres, url)
    hide(world.service, lost := "Marlowe sold the sailing boat to pay his debts.")
    assert verdict(world.service, lost) == "block"

    promote()
    with world.another_node() as other:
        for content in [secret := "Quillfeather is getting divorced in May.", "The attic leaks."][:later_writes]:
            hide(other, content)
        assert (verdict(other, secret), verdict(world.service, secret)) == ("block", "block")


def test_a_write_is_classed_by_a_policy_that_took_the_number_of_an_undone_one(world, ana, postgres, url):
    def withhold(tag):
        (world.home / "config.yaml").write_text(yaml.safe_dump({"warrant": {"classes": {tag: {"tags": [tag]}}}}))
        world.another_node().close()

    def is_given(tag):
        node, fields = world.service, {"title": "News", "content": f"The {tag} team moves upstairs.", "tags": [tag]}
        written = node.run(PUT, node.authenticator.by_token(ana.token), None, fields)
        return written.id in ids(ana.agent().recall())

    promote = standby_of(postgres, url)
    withhold("hr")
    assert not is_given("hr")

    promote()
    withhold("legal")
    assert not is_given("legal")
    assert is_given("sales")
