"""Record who a representation's rows are, and users' own metrics."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    # To add a foreign key on SQLite, Alembic would drop and rebuild the table, and the drop would cascade.
    op.execute(
        "ALTER TABLE representations ADD COLUMN origins_key TEXT "
        "CONSTRAINT fk_representations_origins_key REFERENCES blobs (key)"
    )
    op.create_index(op.f("ix_representations_origins_key"), "representations", ["origins_key"])
    op.create_table(
        "metrics",
        sa.Column("experiment_id", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("condition", sa.Text(), nullable=False),
        sa.Column("copy", sa.BigInteger(), nullable=False),
        sa.Column("position", sa.Double(), nullable=False),
        sa.Column("value", sa.Double(), nullable=True),
        sa.ForeignKeyConstraint(
            ["experiment_id"], ["experiments.id"], name=op.f("fk_metrics_experiment_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint(
            "experiment_id", "name", "condition", "copy", "position", name=op.f("pk_metrics")
        ),
    )
