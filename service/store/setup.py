"""Makes a store ready for use: creates it, or brings it up from an earlier release."""

import logging
from pathlib import Path

import sqlalchemy as sa

from core.errors import InvalidInputError, StumpboostError, listed
from core.model.document import FORMAT_VERSION
from service.settings import Settings
from service.store import schema
from service.store.database import Database
from service.store.documents import read_document
from service.store.jobs import OPEN
from service.store.models import written
from service.store.queue import migrate_queue
from service.store.uploads import FileUploads, TableUploads

log = logging.getLogger(__name__)

# SQLite's `user_version` once the file is known to hold no upload, not even a deleted one.
_SCRUBBED = 1
_NO_PRIVILEGE = "42501"


def set_up(database: Database, settings: Settings) -> None:
    """Any number of processes may do this at once, and it resumes after a crash."""
    if database.file:
        for folder in settings.data_dir, settings.spool_dir, FileUploads(database.file).folder:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    try:
        with database.setting_up():
            revision = _revision(database)
            if database.file:
                _prepare_file(database, database.file)
            if revision != schema.REVISION:
                _migrate(database)
            migrate_queue(database)
            if database.file:
                _scrub(database, FileUploads(database.file))
            _upgrade_documents(database)
    except sa.exc.ProgrammingError as error:
        if getattr(error.orig, "sqlstate", None) != _NO_PRIVILEGE:
            raise
        cause = str(error.orig).partition("\n")[0]
        raise StumpboostError(
            f"The role cannot set up the store at {database.place}: {cause}. It needs CREATE on "
            "its schema, and either CREATE on the database or to own a schema named dbos."
        ) from None


def _revision(database: Database) -> str:
    """The schema's revision, if it is one that this release can use; "" for an empty store."""
    if database.file and not database.file.exists():
        return ""
    with database.transaction() as connection:
        tables = set(sa.inspect(connection).get_table_names())
        if not {"alembic_version", "models", "names", "aliases", "changes"} <= tables:
            if clashes := tables & {"alembic_version", *schema.metadata.tables}:
                raise StumpboostError(
                    f"The database at {database.place} has another program's table "
                    f"{listed(sorted(clashes))}, and was left untouched. "
                    "Give stumpboost a database or a schema of its own."
                )
            return ""
        found = str(connection.scalar(sa.text("SELECT version_num FROM alembic_version")))
    if found > schema.REVISION:
        raise StumpboostError(
            f"The store at {database.place} was made by a newer stumpboost (schema {found}; "
            f"this release knows {schema.REVISION}), and was left untouched. Upgrade stumpboost."
        )
    return found


def _prepare_file(database: Database, file: Path) -> None:
    if not file.exists():
        file.touch(0o600)
    with database.transaction() as connection:
        if not file.stat().st_size:
            connection.exec_driver_sql("PRAGMA auto_vacuum = FULL")
        connection.exec_driver_sql("PRAGMA journal_mode = WAL")


def _migrate(database: Database) -> None:
    from alembic import command
    from alembic.config import Config

    with database.exclusive() as connection:
        config = Config(attributes={"connection": connection})
        folder = str(Path(__file__).with_name("migrations"))
        config.set_main_option("script_location", folder.replace("%", "%%"))
        command.upgrade(config, "head")


def _scrub(database: Database, files: FileUploads) -> None:
    """Move uploads out of a SQLite file, as 0.1.0 and back-ups have them, and leave no trace."""
    with database.transaction() as connection:
        if connection.exec_driver_sql("PRAGMA user_version").scalar() == _SCRUBBED:
            return
        waiting = set(connection.scalars(sa.select(schema.jobs.c.id).where(OPEN)))
    inside = TableUploads(database)
    for job_id in waiting & set(inside.ages()):
        files.save(job_id, inside.load(job_id))
    with database.transaction() as connection:
        # Overwriting is left to VACUUM, which needs no room for what was deleted.
        connection.exec_driver_sql("PRAGMA secure_delete = OFF")
        connection.execute(schema.uploads.delete())
        connection.exec_driver_sql("PRAGMA secure_delete = ON")
    with database.transaction() as connection:
        connection.exec_driver_sql("VACUUM")
        if not connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").one().busy:
            connection.exec_driver_sql(f"PRAGMA user_version = {_SCRUBBED}")


def _upgrade_documents(database: Database) -> None:
    """Rewrite models of an earlier format, so that they can be served as they are stored."""
    models = schema.models
    with database.transaction() as connection:
        query = sa.select(models.c.id).where(models.c.format_version < FORMAT_VERSION)
        ids = connection.scalars(query).all()
    for model_id in ids:
        with database.transaction() as connection:
            text = connection.scalar(sa.select(models.c.document).filter_by(id=model_id))
            try:
                model = read_document(text or "")
            except InvalidInputError:
                log.error("A model cannot be upgraded", extra={"fields": {"model_id": model_id}})
            else:
                connection.execute(models.update().filter_by(id=model_id).values(written(model)))
