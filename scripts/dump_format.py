"""Write an SQL dump of a small store in the current format, for the tests of later versions."""

import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

from ngramdb import Store
from ngramdb.store.migrations import APPLICATION_ID, FORMAT_VERSION

OUTPUT_DIRECTORY = Path(__file__).parent.parent / "tests" / "store" / "formats"


def create_sample_store(path: Path) -> None:
    with Store(path, create=True) as store:
        store.configure(lowercase=True, index=[("byte", 6), ("char", 2)])
        meta = {"year": 1850, "род": "ode"}
        store.add("One Night,\r\none night.", "Ann", name="a.txt", meta=meta)
        store.add("Ноћ 夜", "Ђура", name="b.txt", reference=True)


def dump_store(path: Path) -> str:
    """Return the SQL that recreates the store at `path`."""
    with closing(sqlite3.connect(path)) as connection:
        statements = [
            f"PRAGMA application_id = {APPLICATION_ID};",
            f"PRAGMA user_version = {FORMAT_VERSION};",
            *connection.iterdump(),
        ]
    # A carriage return would not survive a checkout that converts line endings.
    return "\n".join(statements).replace("\r", "' || char(13) || '") + "\n"


def main() -> None:
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory) / "sample.db"
        create_sample_store(path)
        (OUTPUT_DIRECTORY / f"{FORMAT_VERSION}.sql").write_text(dump_store(path), "utf-8")


if __name__ == "__main__":
    main()
