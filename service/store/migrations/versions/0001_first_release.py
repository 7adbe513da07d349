"""Models, names, aliases, changes, jobs and uploads."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    serial = sa.BigInteger().with_variant(sa.Integer, "sqlite")
    op.create_table(
        "models",
        sa.Column("seq", serial, primary_key=True),
        sa.Column("id", sa.Text, nullable=False, unique=True),
        sa.Column("name", sa.Text),
        sa.Column("version", sa.BigInteger),
        *(sa.Column(name, sa.Text, nullable=False) for name in ("digest", "summary", "document")),
        sa.UniqueConstraint("name", "version"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "names",
        sa.Column("name", sa.Text, primary_key=True),
        sa.Column("last_version", sa.BigInteger, nullable=False),
    )
    op.create_table(
        "aliases",
        *(sa.Column(name, sa.Text, primary_key=True) for name in ("name", "alias")),
        sa.Column("model_id", sa.Text, sa.ForeignKey("models.id"), nullable=False),
    )
    op.create_table(
        "changes",
        sa.Column("seq", sa.BigInteger, primary_key=True, autoincrement=False),
        sa.Column("subject", sa.Text, nullable=False),
    )
    op.create_table(
        "jobs",
        sa.Column("seq", serial, primary_key=True),
        sa.Column("id", sa.Text, nullable=False, unique=True),
        sa.Column("status", sa.Text, nullable=False, index=True),
        sa.Column("attempt", sa.Integer, nullable=False),
        *(sa.Column(n, sa.Double, nullable=False) for n in ("progress", "created_at", "heartbeat")),
        *(sa.Column(n, sa.Text) for n in ("model_id", "error_kind", "error", "request", "answer")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "uploads",
        sa.Column("job_id", sa.Text, primary_key=True),
        sa.Column("part", sa.Integer, primary_key=True),
        sa.Column("created_at", sa.Double, nullable=False),
        sa.Column("data", sa.LargeBinary, nullable=False),
    )
