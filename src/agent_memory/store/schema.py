"""The tables, in types that SQLite and PostgreSQL share. A change here needs a migration."""

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    false,
    text,
)

from agent_memory.store.slotted import SlottedBytes, SlottedNumber, SlottedTag, SlottedText

REVISION = "0014"
"""The newest migration. Knowing it saves loading Alembic at every start."""

metadata = MetaData()
_Serial = BigInteger().with_variant(Integer, "sqlite")

users = Table(
    "users",
    metadata,
    Column("number", _Serial, primary_key=True),
    Column("name", Text, nullable=False, unique=True),
    Column("role", Text, nullable=False),
    Column("password_hash", Text),
    Column("created_at", BigInteger, nullable=False),
    Column("removed_at", BigInteger),
    Column("accepts_proposals", Boolean, nullable=False, server_default=false()),
)

tokens = Table(
    "tokens",
    metadata,
    Column("id", Text, primary_key=True),
    Column("hash", Text, nullable=False, unique=True),
    Column("user_name", Text, ForeignKey("users.name"), nullable=False),
    Column("kind", Text, nullable=False),
    Column("read", JSON),
    Column("write", JSON),
    Column("audience", JSON),
    Column("created_at", BigInteger, nullable=False),
    Column("expires_at", BigInteger),
    Column("revoked_at", BigInteger),
    Column("name", Text),
    Column("last_used_at", BigInteger),
    Column("for_subjects", Boolean, nullable=False, server_default=false()),
)

sessions = Table(
    "sessions",
    metadata,
    Column("hash", Text, primary_key=True),
    Column("user_name", Text, ForeignKey("users.name"), nullable=False),
    Column("credential", Text, nullable=False),
    Column("password_mark", Text, nullable=False),
    Column("expires_at", BigInteger, nullable=False),
    Index("sessions_by_user", "user_name", "expires_at"),
)

# The console's forms that have been sent. `digest` is keyed by the session's secret, so it confirms no guess.
posts = Table(
    "posts",
    metadata,
    Column("digest", Text, primary_key=True),
    Column("at", BigInteger, nullable=False),
    Index("posts_by_time", "at"),
)

grants = Table(
    "grants",
    metadata,
    Column("id", Text, primary_key=True),
    Column("read", JSON, nullable=False),
    Column("write", JSON, nullable=False),
)

# `owner` stands for the subject in all other tables. `since_seq` is where the change log stood as it was added.
subjects = Table(
    "subjects",
    metadata,
    Column("owner", Text, primary_key=True),
    Column("user_name", Text, nullable=False),
    Column("id", Text().with_variant(Text(collation="C"), "postgresql"), nullable=False),
    Column("since_seq", BigInteger, nullable=False),
    Index("subjects_by_id", "id", "user_name"),
    Index("subjects_by_user", "user_name", "id"),
)

_OF_A_SUBJECT, _OF_NO_SUBJECT = text("subject IS NOT NULL"), text("subject IS NULL")

access_keys = Table(
    "access_keys",
    metadata,
    Column("number", _Serial, primary_key=True),
    Column("digest", Text, nullable=False, unique=True),
    Column("record", Text, nullable=False),
    Column("subject", Text),
    Index("access_keys_by_subject", "subject", sqlite_where=_OF_A_SUBJECT, postgresql_where=_OF_A_SUBJECT),
    Index("access_keys_shared", "number", sqlite_where=_OF_NO_SUBJECT, postgresql_where=_OF_NO_SUBJECT),
)

STANDING = text("status <> 'withdrawn'")
"""The condition of the partial index `memories_by_key`. Only a query that repeats it exactly can use that index."""

IN_THE_INBOX = {name: text(name) for name in ("has_proposals", "newly_withheld")}
"""The conditions of the inbox's two partial indexes. A query must repeat them exactly, too."""

_IS_A_MESSAGE = text("conversation IS NOT NULL")

UNDISTILLED = text("conversation IS NOT NULL AND NOT distilled")
"""The condition of the partial index `memories_to_distil`. A query must repeat it exactly, too."""

# `record` is the whole memory as JSON. The other columns, `links`, `tags` and `data` repeat what queries filter on.
memories = Table(
    "memories",
    metadata,
    Column("number", _Serial, primary_key=True),
    Column("id", Text, nullable=False, unique=True),
    Column("access_key", _Serial, ForeignKey("access_keys.number"), nullable=False),
    Column("owner_id", Text, nullable=False),
    Column("status", Text, nullable=False),
    Column("needs_review", Boolean, nullable=False),
    Column("valid_until", BigInteger),
    Column("created_at", BigInteger, nullable=False),
    Column("updated_at", BigInteger, nullable=False),
    Column("record", SlottedText, nullable=False),
    Column("awaits_approval", Boolean, nullable=False, server_default=false()),
    *(Column(name, Boolean, nullable=False, server_default=false()) for name in IN_THE_INBOX),
    Column("conversation", Text),
    # Whether distilling has read this message. It is not in `record`, since it changes nothing about the memory.
    Column("distilled", Boolean, nullable=False, server_default=false()),
    Index("memories_to_distil", "owner_id", sqlite_where=UNDISTILLED, postgresql_where=UNDISTILLED),
    Index(
        "memories_by_conversation",
        *("conversation", "owner_id", "created_at", "number"),
        sqlite_where=_IS_A_MESSAGE,
        postgresql_where=_IS_A_MESSAGE,
    ),
    *(
        Index(f"memories_{name}", "owner_id", "updated_at", sqlite_where=where, postgresql_where=where)
        for name, where in IN_THE_INBOX.items()
    ),
    Index("memories_by_creation", "created_at", "id", "access_key"),
    Index("memories_by_update", "updated_at", "number", "access_key"),
    Index("memories_by_owner", "owner_id", "updated_at"),
    Index("memories_to_review", "owner_id", "needs_review", "updated_at"),
    Index("memories_by_key", "access_key", "updated_at", "number", sqlite_where=STANDING, postgresql_where=STANDING),
    Index("memories_to_approve", "owner_id", "awaits_approval", "updated_at"),
)

# `target` has no foreign key: an imported link may name a memory that comes later.
links = Table(
    "links",
    metadata,
    Column("memory_id", Text, ForeignKey("memories.id"), primary_key=True),
    Column("kind", Text, primary_key=True),
    Column("target", Text, primary_key=True),
    Index("links_by_target", "target", "kind"),
)

tags = Table(
    "tags",
    metadata,
    Column("memory_id", Text, ForeignKey("memories.id"), primary_key=True),
    Column("tag", SlottedTag, primary_key=True),
    Index("tags_by_tag", "tag", "memory_id"),
)

# A memory's metadata. `literal` is a value as JSON, and `text` or `number` the same value for ranges.
data = Table(
    "data",
    metadata,
    Column("memory_id", Text, ForeignKey("memories.id"), primary_key=True),
    Column("key", SlottedText, primary_key=True),
    Column("literal", SlottedText, nullable=False),
    Column("text", SlottedText),
    Column("number", SlottedNumber),
)

# `data` is little-endian float32, one unit vector for each passage.
vectors = Table(
    "vectors",
    metadata,
    Column("memory_id", Text, ForeignKey("memories.id"), primary_key=True),
    Column("model", Text, primary_key=True),
    Column("dimensions", Integer, nullable=False),
    Column("data", SlottedBytes, nullable=False),
)

pins = Table(
    "pins",
    metadata,
    Column("number", _Serial, primary_key=True),
    Column("user_name", Text, nullable=False),
    Column("memory_id", Text, ForeignKey("memories.id"), nullable=False),
    Index("pins_by_user", "user_name", "memory_id", unique=True),
)

# A proposal is no memory, so nothing that reads, ranks or reports memories can give one away.
proposals = Table(
    "proposals",
    metadata,
    Column("number", _Serial, primary_key=True),
    Column("id", Text, nullable=False, unique=True),
    Column("owner_id", Text, nullable=False),
    Column("message_id", Text, ForeignKey("memories.id"), nullable=False),
    Column("dismissed", Boolean, nullable=False),
    Column("record", SlottedText, nullable=False),
    Index("proposals_by_owner", "owner_id", "dismissed"),
    Index("proposals_by_message", "message_id"),
)

changes = Table(
    "changes",
    metadata,
    Column("seq", _Serial, primary_key=True, autoincrement=False),
    Column("memory_id", Text, nullable=False),
    Column("kind", Text, nullable=False),
    Column("revision", Integer, nullable=False),
    Column("at", BigInteger, nullable=False),
    Column("access_key", BigInteger),
    Column("cause", Text),
    Column("subject", Text),
    Index("changes_by_subject", "subject", "seq"),
)

revisions = Table(
    "revisions",
    metadata,
    Column("memory_id", Text, ForeignKey("memories.id"), primary_key=True),
    Column("revision", Integer, primary_key=True),
    Column("access_key", _Serial, ForeignKey("access_keys.number"), nullable=False),
    Column("record", SlottedText, nullable=False),
)

watches = Table(
    "watches",
    metadata,
    Column("memory_id", Text, ForeignKey("memories.id"), primary_key=True),
    Column("user_name", Text, primary_key=True),
    Column("after_seq", BigInteger, nullable=False),
    Column("expires_at", BigInteger, nullable=False),
    Index("watches_by_user", "user_name", "expires_at"),
)

# One row. `access_epoch` rises with each change to a user, a token or a grant.
feed = Table(
    "feed",
    metadata,
    Column("cursor_key", LargeBinary, nullable=False),
    Column("access_epoch", BigInteger, nullable=False),
    # The checksum of the archive that the store was restored from, and the time of that.
    Column("restored", Text),
)

# Wrong passwords. `counter` is a hash of a name, an address or both.
failures = Table(
    "failures",
    metadata,
    Column("counter", Text, primary_key=True),
    Column("count", Integer, nullable=False),
    Column("at", BigInteger, nullable=False),
    Index("failures_by_time", "at"),
)

jobs = Table(
    "jobs",
    metadata,
    Column("kind", Text, primary_key=True),
    Column("subject", Text, primary_key=True),
    Column("attempts", Integer, nullable=False),
    Column("run_at", BigInteger, nullable=False),
    Index("jobs_by_time", "run_at"),
)

policies = Table(
    "policies",
    metadata,
    Column("number", _Serial, primary_key=True),
    Column("record", Text, nullable=False),
    Column("edition", Integer, nullable=False),
    Column("at", BigInteger, nullable=False),
)

turns = Table(
    "turns",
    metadata,
    Column("number", _Serial, primary_key=True),
    Column("id", Text, nullable=False, unique=True),
    Column("user_name", Text, nullable=False),
    Column("session", Text, nullable=False),
    Column("created_at", BigInteger, nullable=False),
    Column("ends_at", BigInteger, nullable=False),
    Column("record", SlottedText, nullable=False),
    Index("turns_by_session", "user_name", "session", "ends_at"),
)

escalations = Table(
    "escalations",
    metadata,
    Column("id", Text, primary_key=True),
    Column("user_name", Text, nullable=False),
    Column("status", Text, nullable=False),
    Column("created_at", BigInteger, nullable=False),
    Column("record", SlottedText, nullable=False),
    Index("escalations_by_user", "user_name", "created_at"),
)

DISCLOSED = text("verdict IN ('minimal', 'inform')")
"""The condition of the partial index `decisions_disclosed`. SQLite uses it only if a query repeats it exactly."""

WITH_VARIABLES = text("variables <> ''")
"""The condition of the partial index `decisions_with_variables`. A query must repeat it exactly, too."""

decisions = Table(
    "decisions",
    metadata,
    Column("number", _Serial, primary_key=True),
    Column("id", Text, nullable=False),
    Column("at", BigInteger, nullable=False),
    Column("event", Text, nullable=False),
    Column("reason", Text, nullable=False),
    Column("verdict", Text),
    Column("user_name", Text),
    Column("credential", Text),
    Column("turn", Text),
    Column("audience", Text),
    Column("memory_id", Text),
    Column("revision", Integer),
    Column("owner_id", Text),
    Column("scopes", Text, nullable=False),
    Column("variables", SlottedText, nullable=False),
    Index("decisions_by_time", "at", "number"),
    Index("decisions_by_user", "user_name", "at"),
    Index("decisions_disclosed", "user_name", "at", sqlite_where=DISCLOSED, postgresql_where=DISCLOSED),
    Index("decisions_with_variables", "memory_id", sqlite_where=WITH_VARIABLES, postgresql_where=WITH_VARIABLES),
)
