"""The first format."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "erasures",
        sa.Column("sequence", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("loss", sa.String(16), nullable=False),
        sa.Column("subject_id", sa.Integer(), nullable=False),
        sa.PrimaryKeyConstraint("sequence", name=op.f("pk_erasures")),
    )
    op.create_table(
        "folders",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("name", sa.String(), nullable=False),
        sa.Column("role", sa.String(16), nullable=False),
        sa.Column("present", sa.Boolean(), nullable=False),
        sa.Column("surveyed", sa.Boolean(), nullable=False),
        sa.Column("validity", sa.String(), nullable=False),
        sa.Column("cursor", sa.String(), nullable=True),
        sa.Column("stamp", sa.String(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_folders")),
        sa.UniqueConstraint("name", name=op.f("uq_folders_name")),
    )
    op.create_table(
        "notes",
        sa.Column("name", sa.String(), nullable=False),
        sa.Column("value", sa.String(), nullable=False),
        sa.PrimaryKeyConstraint("name", name=op.f("pk_notes")),
    )
    op.create_table(
        "populations",
        sa.Column("folder_id", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("generation", sa.Integer(), nullable=False),
        sa.Column("evolved", sa.Double(), nullable=False),
        sa.Column("trees", sa.String(), nullable=False),
        sa.PrimaryKeyConstraint("folder_id", name=op.f("pk_populations")),
    )
    op.create_table(
        "snapshots",
        sa.Column("name", sa.String(), nullable=False),
        sa.Column("sequence", sa.Integer(), nullable=False),
        sa.Column("content", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("name", name=op.f("pk_snapshots")),
    )
    op.create_table(
        "mail",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("fingerprint", sa.String(), nullable=False),
        sa.Column("arrived", sa.Double(), nullable=False),
        sa.Column("noticed", sa.Double(), nullable=False),
        sa.Column("fate", sa.String(16), nullable=True),
        sa.Column("home_id", sa.Integer(), nullable=True),
        sa.Column("filed_to_id", sa.Integer(), nullable=True),
        sa.Column("not_before", sa.Double(), nullable=False),
        sa.Column("ripens", sa.Double(), nullable=True),
        sa.Column("unsettled", sa.Boolean(), nullable=False),
        sa.Column("doubled", sa.Boolean(), nullable=False),
        sa.Column("gone_since", sa.Double(), nullable=True),
        sa.ForeignKeyConstraint(["filed_to_id"], ["folders.id"], name=op.f("fk_mail_filed_to_id")),
        sa.ForeignKeyConstraint(["home_id"], ["folders.id"], name=op.f("fk_mail_home_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_mail")),
        sa.UniqueConstraint("fingerprint", name=op.f("uq_mail_fingerprint")),
    )
    op.create_index("ix_mail_doubled", "mail", ["id"], unique=False, sqlite_where=sa.text("doubled = 1"))
    op.create_index(op.f("ix_mail_fate"), "mail", ["fate"], unique=False)
    op.create_index(op.f("ix_mail_gone_since"), "mail", ["gone_since"], unique=False)
    op.create_index(op.f("ix_mail_ripens"), "mail", ["ripens"], unique=False)
    op.create_index("ix_mail_unsettled", "mail", ["id"], unique=False, sqlite_where=sa.text("unsettled = 1"))
    op.create_table(
        "copies",
        sa.Column("folder_id", sa.Integer(), nullable=False),
        sa.Column("uid", sa.String(), nullable=False),
        sa.Column("mail_id", sa.Integer(), nullable=True),
        sa.Column("flags", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(["folder_id"], ["folders.id"], name=op.f("fk_copies_folder_id")),
        sa.ForeignKeyConstraint(["mail_id"], ["mail.id"], name=op.f("fk_copies_mail_id")),
        sa.PrimaryKeyConstraint("folder_id", "uid", name=op.f("pk_copies")),
        sqlite_with_rowid=False,
    )
    op.create_index(op.f("ix_copies_mail_id"), "copies", ["mail_id"], unique=False)
    op.create_table(
        "decisions",
        sa.Column("mail_id", sa.Integer(), nullable=False),
        sa.Column("at", sa.Double(), nullable=False),
        sa.Column("outcome", sa.String(16), nullable=False),
        sa.Column("folder_id", sa.Integer(), nullable=True),
        sa.Column("confidence", sa.Double(), nullable=False),
        sa.Column("importance", sa.Double(), nullable=True),
        sa.Column("message_id", sa.String(), nullable=False),
        sa.Column("subject", sa.String(), nullable=False),
        sa.Column("sender", sa.String(), nullable=False),
        sa.Column("reason", sa.String(), nullable=False),
        sa.Column("evidence", sa.JSON(), nullable=False),
        sa.Column("runner_up", sa.String(), nullable=True),
        sa.Column("runner_up_confidence", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(["folder_id"], ["folders.id"], name=op.f("fk_decisions_folder_id")),
        sa.ForeignKeyConstraint(["mail_id"], ["mail.id"], name=op.f("fk_decisions_mail_id")),
        sa.PrimaryKeyConstraint("mail_id", name=op.f("pk_decisions")),
    )
    op.create_index("ix_decisions_by_folder", "decisions", ["folder_id", "at", "outcome"], unique=False)
    op.create_index("ix_decisions_tally", "decisions", ["at", "outcome", "folder_id"], unique=False)
    op.create_table(
        "deliveries",
        sa.Column("digest", sa.String(), nullable=False),
        sa.Column("mail_id", sa.Integer(), nullable=False),
        sa.Column("at", sa.Double(), nullable=False),
        sa.Column("folder_id", sa.Integer(), nullable=True),
        sa.Column("judged", sa.Boolean(), nullable=False),
        sa.Column("stored", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(["folder_id"], ["folders.id"], name=op.f("fk_deliveries_folder_id")),
        sa.ForeignKeyConstraint(["mail_id"], ["mail.id"], name=op.f("fk_deliveries_mail_id")),
        sa.PrimaryKeyConstraint("digest", name=op.f("pk_deliveries")),
    )
    op.create_index(op.f("ix_deliveries_at"), "deliveries", ["at"], unique=False)
    op.create_index(op.f("ix_deliveries_mail_id"), "deliveries", ["mail_id"], unique=False)
    op.create_table(
        "labels",
        sa.Column("mail_id", sa.Integer(), nullable=False),
        sa.Column("folder_id", sa.Integer(), nullable=False),
        sa.Column("kind", sa.String(16), nullable=False),
        sa.Column("taught", sa.Double(), nullable=True),
        sa.Column("sequence", sa.Integer(), nullable=True),
        sa.ForeignKeyConstraint(["folder_id"], ["folders.id"], name=op.f("fk_labels_folder_id")),
        sa.ForeignKeyConstraint(["mail_id"], ["mail.id"], name=op.f("fk_labels_mail_id")),
        sa.PrimaryKeyConstraint("mail_id", name=op.f("pk_labels")),
    )
    op.create_index(op.f("ix_labels_folder_id"), "labels", ["folder_id"], unique=False)
    op.create_index(op.f("ix_labels_sequence"), "labels", ["sequence"], unique=False)
    op.create_table(
        "moves",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("mail_id", sa.Integer(), nullable=False),
        sa.Column("at", sa.Double(), nullable=False),
        sa.Column("cause", sa.String(16), nullable=False),
        sa.Column("stage", sa.String(16), nullable=False),
        sa.Column("source_id", sa.Integer(), nullable=False),
        sa.Column("validity", sa.String(), nullable=False),
        sa.Column("uid", sa.String(), nullable=False),
        sa.Column("target_id", sa.Integer(), nullable=False),
        sa.Column("other_copies", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(["mail_id"], ["mail.id"], name=op.f("fk_moves_mail_id")),
        sa.ForeignKeyConstraint(["source_id"], ["folders.id"], name=op.f("fk_moves_source_id")),
        sa.ForeignKeyConstraint(["target_id"], ["folders.id"], name=op.f("fk_moves_target_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_moves")),
    )
    op.create_index(op.f("ix_moves_mail_id"), "moves", ["mail_id"], unique=False)
    op.create_index(op.f("ix_moves_stage"), "moves", ["stage"], unique=False)
    op.create_table(
        "texts",
        sa.Column("mail_id", sa.Integer(), nullable=False),
        sa.Column("content", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(["mail_id"], ["mail.id"], name=op.f("fk_texts_mail_id")),
        sa.PrimaryKeyConstraint("mail_id", name=op.f("pk_texts")),
    )
