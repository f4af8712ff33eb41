"""A node's index of secrets after a failover."""

import pytest

from agent_memory.contract.consent import CHECK
from agent_memory.contract.write import PUT


@pytest.mark.parametrize("later_writes", [1, 2])
def test_a_check_knows_a_secret_that_took_the_number_of_an_undone_change(world, ana, postgres, url, later_writes):
    def hide(node, content):
        fields = {"title": "News", "content": content, "tags": ["private"]}
        node.run(PUT, node.authenticator.by_token(ana.token), None, fields)

    def verdict(node, draft):
        return node.run(CHECK, node.authenticator.by_token(harness.token), fields={"draft": draft}).verdict

    harness, name = ana.harness(), url.rpartition("/")[2]
    hide(world.service, "The cellar floods every spring.")
    postgres.disconnect(url)
    standby = postgres.database(f"TEMPLATE {name}").rpartition("/")[2]
    hide(world.service, lost := "Marlowe sold the sailing boat to pay his debts.")
    assert verdict(world.service, lost) == "block"

    postgres.drop(url)
    postgres.run(f"ALTER DATABASE {standby} RENAME TO {name}")
    with world.another_node() as other:
        for content in [secret := "Quillfeather is getting divorced in May.", "The attic leaks."][:later_writes]:
            hide(other, content)
        assert (verdict(other, secret), verdict(world.service, secret)) == ("block", "block")
