"""A sink that keeps an outbox table."""

from sqlalchemy import text

CREATE = "CREATE TABLE IF NOT EXISTS outbox (number INTEGER, action TEXT, id TEXT, revision INTEGER)"
READ = "SELECT action, id, revision FROM outbox ORDER BY number"


class Outbox:
    def write(self, memory, connection, action="write"):
        insert = text("INSERT INTO outbox SELECT count(*), :action, :id, :revision FROM outbox")
        connection.execute(insert, {"action": action, "id": memory.id, "revision": memory.revision})

    def withdraw(self, memory, connection):
        self.write(memory, connection, "withdraw")
