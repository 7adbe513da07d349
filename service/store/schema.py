"""The tables as they are today. `migrations/` is how a database gets there."""

import sqlalchemy as sa

REVISION = "0002"

metadata = sa.MetaData()
_Serial = sa.BigInteger().with_variant(sa.Integer, "sqlite")

models = sa.Table(
    "models",
    metadata,
    sa.Column("seq", _Serial, primary_key=True),
    sa.Column("id", sa.Text, nullable=False, unique=True),
    sa.Column("name", sa.Text),
    sa.Column("version", sa.BigInteger),
    sa.Column("summary", sa.Text, nullable=False),
    sa.Column("document", sa.Text, nullable=False),
    sa.Column("format_version", sa.Integer, nullable=False, server_default="1"),
    sa.UniqueConstraint("name", "version"),
    sa.Index("ix_models_format_version", "format_version", "id"),
    sqlite_autoincrement=True,
)

# Outlives the models of a name, so that a version number is never given twice.
names = sa.Table(
    "names",
    metadata,
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("last_version", sa.BigInteger, nullable=False),
)

aliases = sa.Table(
    "aliases",
    metadata,
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("alias", sa.Text, primary_key=True),
    sa.Column("model_id", sa.Text, sa.ForeignKey("models.id"), nullable=False),
)

# The ids and names whose meaning has changed lately. Every replica reads it to keep its cache true.
changes = sa.Table(
    "changes",
    metadata,
    sa.Column("seq", sa.BigInteger, primary_key=True, autoincrement=False),
    sa.Column("subject", sa.Text, nullable=False),
)

jobs = sa.Table(
    "jobs",
    metadata,
    sa.Column("seq", _Serial, primary_key=True),
    sa.Column("id", sa.Text, nullable=False, unique=True),
    sa.Column("status", sa.Text, nullable=False, index=True),
    sa.Column("attempt", sa.Integer, nullable=False),
    sa.Column("progress", sa.Double, nullable=False),
    sa.Column("created_at", sa.Double, nullable=False),
    sa.Column("heartbeat", sa.Double, nullable=False),
    sa.Column("model_id", sa.Text),
    sa.Column("error_kind", sa.Text),
    sa.Column("error", sa.Text),
    sa.Column("request", sa.Text),
    sa.Column("answer", sa.Text),
    sa.Column("request_id", sa.Text),
    sqlite_autoincrement=True,
)

# In SQLite it is empty, except in a back-up: there, uploads are files.
uploads = sa.Table(
    "uploads",
    metadata,
    sa.Column("job_id", sa.Text, primary_key=True),
    sa.Column("part", sa.Integer, primary_key=True),
    sa.Column("created_at", sa.Double, nullable=False),
    sa.Column("data", sa.LargeBinary, nullable=False),
)

history = sa.Table(
    "history",
    metadata,
    sa.Column("seq", _Serial, primary_key=True),
    sa.Column("name", sa.Text, nullable=False, index=True),
    sa.Column("time", sa.Double, nullable=False),
    sa.Column("action", sa.Text, nullable=False),
    sa.Column("version", sa.BigInteger, nullable=False),
    sa.Column("model_id", sa.Text, nullable=False),
    sa.Column("alias", sa.Text),
    sa.Column("previous_version", sa.BigInteger),
    sa.Column("request_id", sa.Text),
    sqlite_autoincrement=True,
)

# `hour` is in hours since 1970; `counts` is little-endian int64, compressed with zlib.
live_counts = sa.Table(
    "live_counts",
    metadata,
    sa.Column(
        "model_id", sa.Text, sa.ForeignKey("models.id", ondelete="CASCADE"), primary_key=True
    ),
    sa.Column("hour", sa.Integer, primary_key=True, index=True),
    sa.Column("counts", sa.LargeBinary, nullable=False),
)

# The last batch of live counts that each process added, so that none is added twice.
live_writers = sa.Table(
    "live_writers",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("batch", sa.BigInteger, nullable=False),
    sa.Column("written_at", sa.Double, nullable=False),
)
