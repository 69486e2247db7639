"""The first format. Released migrations are never edited: a change to the schema is a new one."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def _of_inspection() -> sa.Column[int]:
    return sa.Column(
        "inspection", sa.Integer, sa.ForeignKey("inspections.number", ondelete="CASCADE"), primary_key=True
    )


def _figures(names: str) -> list[sa.Column[float]]:
    return [sa.Column(name, sa.Double) for name in names.split()]


def upgrade() -> None:
    op.create_table(
        "assets",
        sa.Column("number", sa.Integer, primary_key=True),
        sa.Column("name", sa.Text, nullable=False, unique=True),
    )
    op.create_table(
        "twins",
        sa.Column("number", sa.Integer, primary_key=True),
        sa.Column("asset", sa.Integer, sa.ForeignKey("assets.number", ondelete="CASCADE"), nullable=False),
        sa.Column("version", sa.Integer, nullable=False),
        sa.Column("checksum", sa.Text, nullable=False),
        sa.Column("definition", sa.JSON, nullable=False),
        sa.UniqueConstraint("asset", "checksum"),
    )
    op.create_table(
        "inspections",
        sa.Column("number", sa.Integer, primary_key=True),
        sa.Column("id", sa.Text, nullable=False, unique=True),
        sa.Column("asset", sa.Integer, sa.ForeignKey("assets.number"), nullable=False),
        sa.Column("twin", sa.Integer, sa.ForeignKey("twins.number"), nullable=False),
        sa.Column("readings", sa.Text, nullable=False),
        sa.Column("standing", sa.Text, nullable=False),
        sa.Column("verified", sa.Boolean, nullable=False),
        sa.Column("simulated", sa.Boolean, nullable=False),
        sa.Column("measured_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("recorded_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("operator", sa.Text),
        sa.Column("cycles", sa.BigInteger),
        sa.Column("model", sa.Text, nullable=False),
        sa.Column("verdict", sa.Text, nullable=False),
        *_figures("inspected_share peak_stress intact_peak_stress stiffness_loss"),
    )
    op.create_index("inspections_by_time", "inspections", ["measured_at", "recorded_at"])
    op.create_index("inspections_by_asset", "inspections", ["asset", "measured_at", "recorded_at"])
    op.create_index("inspections_by_twin", "inspections", ["twin"])
    op.create_table(
        "measurements",
        _of_inspection(),
        sa.Column("number", sa.Integer, primary_key=True),
        sa.Column("sensor", sa.Text, nullable=False),
        sa.Column("registration", sa.Text, nullable=False),
        *_figures("force displacement span"),
    )
    op.create_table("tags", _of_inspection(), sa.Column("tag", sa.Text, primary_key=True))
    op.create_table(
        "findings",
        _of_inspection(),
        sa.Column("number", sa.Integer, primary_key=True),
        sa.Column("kind", sa.Text, nullable=False),
        sa.Column("outline", sa.Text, nullable=False),
        *_figures("x y z width length height size volume"),
        *_figures("width_error length_error height_error volume_error probability significance"),
        sa.Column("accepted", sa.Boolean, nullable=False),
    )
    op.create_table(
        "changes",
        _of_inspection(),
        sa.Column("label", sa.Text, primary_key=True),
        sa.Column("status", sa.Text, nullable=False),
        sa.Column("finding", sa.Integer),
    )
    op.create_table(
        "archives",
        _of_inspection(),
        sa.Column("provenance", sa.JSON, nullable=False),
        sa.Column("result", sa.LargeBinary, nullable=False),
    )
