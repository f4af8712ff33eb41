"""The schema of the first release."""

import os

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = None

TYPES = {
    "sqlite": {"serial": "INTEGER", "number": "INTEGER", "bytes": "BLOB", "false": "0"},
    "postgresql": {"serial": "BIGSERIAL", "number": "BIGINT", "bytes": "BYTEA", "false": "false"},
}

SHARED = """
CREATE TABLE users (
  number {serial} NOT NULL PRIMARY KEY, name TEXT NOT NULL UNIQUE, role TEXT NOT NULL, password_hash TEXT,
  created_at BIGINT NOT NULL, removed_at BIGINT);
CREATE TABLE tokens (
  id TEXT NOT NULL PRIMARY KEY, hash TEXT NOT NULL UNIQUE, user_name TEXT NOT NULL REFERENCES users (name),
  kind TEXT NOT NULL, read JSON, write JSON, audience JSON,
  created_at BIGINT NOT NULL, expires_at BIGINT, revoked_at BIGINT);
CREATE TABLE sessions (
  hash TEXT NOT NULL PRIMARY KEY, user_name TEXT NOT NULL REFERENCES users (name), credential TEXT NOT NULL,
  password_mark TEXT NOT NULL, expires_at BIGINT NOT NULL);
CREATE INDEX sessions_by_user ON sessions (user_name, expires_at);
CREATE TABLE grants (id TEXT NOT NULL PRIMARY KEY, read JSON NOT NULL, write JSON NOT NULL);
CREATE TABLE failures (counter TEXT NOT NULL PRIMARY KEY, count INTEGER NOT NULL, at BIGINT NOT NULL);
CREATE INDEX failures_by_time ON failures (at);

CREATE TABLE access_keys (number {serial} NOT NULL PRIMARY KEY, digest TEXT NOT NULL UNIQUE, record TEXT NOT NULL);
CREATE TABLE memories (
  number {serial} NOT NULL PRIMARY KEY, id TEXT NOT NULL UNIQUE,
  access_key {number} NOT NULL REFERENCES access_keys (number), owner_id TEXT NOT NULL, status TEXT NOT NULL,
  needs_review BOOLEAN NOT NULL, valid_until BIGINT, created_at BIGINT NOT NULL, updated_at BIGINT NOT NULL,
  record TEXT NOT NULL, awaits_approval BOOLEAN DEFAULT {false} NOT NULL);
CREATE INDEX memories_by_creation ON memories (created_at, id, access_key);
CREATE INDEX memories_by_owner ON memories (owner_id, updated_at);
CREATE INDEX memories_by_update ON memories (updated_at, number, access_key);
CREATE INDEX memories_to_review ON memories (owner_id, needs_review, updated_at);
CREATE INDEX memories_to_approve ON memories (owner_id, awaits_approval, updated_at);
CREATE INDEX memories_by_key ON memories (access_key, updated_at, number) WHERE status <> 'withdrawn';
CREATE TABLE revisions (
  memory_id {memory}, revision INTEGER NOT NULL, access_key {number} NOT NULL REFERENCES access_keys (number),
  record TEXT NOT NULL, PRIMARY KEY (memory_id, revision));
CREATE TABLE links (
  memory_id {memory}, kind TEXT NOT NULL, target TEXT NOT NULL, PRIMARY KEY (memory_id, kind, target));
CREATE INDEX links_by_target ON links (target, kind);
CREATE TABLE tags (memory_id {memory}, tag TEXT NOT NULL, PRIMARY KEY (memory_id, tag));
CREATE INDEX tags_by_tag ON tags (tag, memory_id);
CREATE TABLE vectors (
  memory_id {memory}, model TEXT NOT NULL, dimensions INTEGER NOT NULL, data {bytes} NOT NULL,
  PRIMARY KEY (memory_id, model));
CREATE TABLE pins (number {serial} NOT NULL PRIMARY KEY, user_name TEXT NOT NULL, memory_id {memory});
CREATE UNIQUE INDEX pins_by_user ON pins (user_name, memory_id);

CREATE TABLE changes (
  seq {number} NOT NULL PRIMARY KEY, memory_id TEXT NOT NULL, kind TEXT NOT NULL, revision INTEGER NOT NULL,
  at BIGINT NOT NULL, access_key BIGINT, cause TEXT);
CREATE TABLE watches (
  memory_id {memory}, user_name TEXT NOT NULL, after_seq BIGINT NOT NULL, expires_at BIGINT NOT NULL,
  PRIMARY KEY (memory_id, user_name));
CREATE INDEX watches_by_user ON watches (user_name, expires_at);
CREATE TABLE feed (cursor_key {bytes} NOT NULL, access_epoch BIGINT NOT NULL);
CREATE TABLE jobs (
  kind TEXT NOT NULL, subject TEXT NOT NULL, attempts INTEGER NOT NULL, run_at BIGINT NOT NULL,
  PRIMARY KEY (kind, subject));
CREATE INDEX jobs_by_time ON jobs (run_at);

CREATE TABLE policies (
  number {serial} NOT NULL PRIMARY KEY, record TEXT NOT NULL, edition INTEGER NOT NULL, at BIGINT NOT NULL);
CREATE TABLE turns (
  number {serial} NOT NULL PRIMARY KEY, id TEXT NOT NULL UNIQUE, user_name TEXT NOT NULL, session TEXT NOT NULL,
  created_at BIGINT NOT NULL, ends_at BIGINT NOT NULL, record TEXT NOT NULL);
CREATE INDEX turns_by_session ON turns (user_name, session, ends_at);
CREATE TABLE escalations (
  id TEXT NOT NULL PRIMARY KEY, user_name TEXT NOT NULL, status TEXT NOT NULL, created_at BIGINT NOT NULL,
  record TEXT NOT NULL);
CREATE INDEX escalations_by_user ON escalations (user_name, created_at);
CREATE TABLE decisions (
  number {serial} NOT NULL PRIMARY KEY, id TEXT NOT NULL, at BIGINT NOT NULL, event TEXT NOT NULL,
  reason TEXT NOT NULL, verdict TEXT, user_name TEXT, credential TEXT, turn TEXT, audience TEXT, memory_id TEXT,
  revision INTEGER, owner_id TEXT, scopes TEXT NOT NULL, variables TEXT NOT NULL);
CREATE INDEX decisions_by_time ON decisions (at, number);
CREATE INDEX decisions_by_user ON decisions (user_name, at);
CREATE INDEX decisions_disclosed ON decisions (user_name, at) WHERE verdict IN ('minimal', 'inform')
"""

BYTEWISE_INDEX = 'CREATE INDEX memories_by_creation_bytewise ON memories (created_at, id COLLATE "C", access_key)'

# Nodes cache access keys by number. With a plain sequence, a standby that missed the last writes would reuse numbers.
KEYS_NUMBERED_BY_THE_CLOCK = """
ALTER TABLE access_keys ALTER number SET DEFAULT setval(
  'access_keys_number_seq',
  greatest(nextval('access_keys_number_seq'), (1000 * extract(epoch FROM clock_timestamp()))::bigint)
)
"""


def upgrade() -> None:
    engine = op.get_bind().dialect.name
    statements = SHARED.format(memory="TEXT NOT NULL REFERENCES memories (id)", **TYPES[engine]).split(";")
    if engine == "postgresql":
        statements += [BYTEWISE_INDEX, KEYS_NUMBERED_BY_THE_CLOCK]
    for statement in statements:
        op.execute(statement.strip())
    op.execute(sa.text("INSERT INTO feed VALUES (:cursor_key, 0)").bindparams(cursor_key=os.urandom(32)))
