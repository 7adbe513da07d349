"""History, live counts, and each stored document's format."""

import json
from datetime import datetime

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.drop_column("models", "digest")
    op.add_column(
        "models", sa.Column("format_version", sa.Integer, nullable=False, server_default="1")
    )
    op.create_index("ix_models_format_version", "models", ["format_version", "id"])
    op.add_column("jobs", sa.Column("request_id", sa.Text))
    op.create_table(
        "live_counts",
        sa.Column(
            "model_id", sa.Text, sa.ForeignKey("models.id", ondelete="CASCADE"), primary_key=True
        ),
        sa.Column("hour", sa.Integer, primary_key=True, index=True),
        sa.Column("counts", sa.LargeBinary, nullable=False),
    )
    op.create_table(
        "live_writers",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("batch", sa.BigInteger, nullable=False),
        sa.Column("written_at", sa.Double, nullable=False),
    )
    history = op.create_table(
        "history",
        sa.Column("seq", sa.BigInteger().with_variant(sa.Integer, "sqlite"), primary_key=True),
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
    # Of the past, only the versions that are still there are known.
    named = "SELECT id, name, version, summary FROM models WHERE name IS NOT NULL ORDER BY seq"
    op.bulk_insert(
        history,
        [
            {
                "name": name,
                "time": datetime.fromisoformat(json.loads(summary)["created_at"]).timestamp(),
                "action": "created",
                "version": version,
                "model_id": model_id,
            }
            for model_id, name, version, summary in op.get_bind().execute(sa.text(named))
        ],
    )
