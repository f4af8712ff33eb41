"""The database: tables, transactions and a change log. It has no rule about who may see what."""
