"""Run the files of the folder `0002`, in the order of their names."""

from pathlib import Path

from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    for file in sorted(Path(__file__).with_name(revision).glob("*.sql")):
        op.get_bind().exec_driver_sql(
            file.read_text(encoding="utf-8"), execution_options={"no_parameters": True}
        )
