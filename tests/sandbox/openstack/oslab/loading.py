"""Make SQLAlchemy load the same objects with less work. Building queries takes most of the lab's processor time."""

import sqlite3
from collections.abc import Collection
from contextlib import closing
from pathlib import Path

from sqlalchemy.orm import RelationshipProperty
from sqlalchemy.orm.interfaces import StrategizedProperty

EAGER = ("joined", "selectin", "subquery")


def choose_strategies(empty_tables: Collection[str] = ()) -> None:
    """Change how related rows are loaded. Call it before the models are first used.

    A relationship to one of `empty_tables` is not queried. A subquery, which SQLAlchemy builds again for every
    query, becomes a SELECT ... IN, which it caches.
    """
    initialise = StrategizedProperty.do_init

    def initialise_cheaply(attribute: StrategizedProperty) -> None:
        if isinstance(attribute, RelationshipProperty) and attribute.lazy in EAGER:
            if attribute.target.name in empty_tables:
                attribute.lazy = "noload"
            elif attribute.lazy == "subquery":
                attribute.lazy = "selectin"
            attribute.strategy_key = (("lazy", attribute.lazy),)
        initialise(attribute)

    StrategizedProperty.do_init = initialise_cheaply


def keep_empty(database: Path, tables: Collection[str]) -> None:
    """Refuse every row for these tables, so that leaving them out of a query can never change a reply."""
    with closing(sqlite3.connect(database)) as connection:
        for table in tables:
            refusal = f"SELECT RAISE(ABORT, 'The lab expects the table {table} to be empty. See EMPTY_TABLES.')"
            connection.execute(f"CREATE TRIGGER keep_{table}_empty BEFORE INSERT ON {table} BEGIN {refusal}; END")
