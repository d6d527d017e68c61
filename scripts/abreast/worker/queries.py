"""Counts SQL statements, by the calls of the database drivers' own methods."""

from __future__ import annotations

import re
import sys
from functools import cache

from .case import Prepared
from .counting import Counter

_DRIVERS = ("sqlite3", "psycopg2", "psycopg", "pymysql", "MySQLdb", "asyncpg", "duckdb", "pyodbc")
# A native method is named for the method that overrides it, if one does, as in Django.
_NATIVE = re.compile(
    rf"'execute(many|script)?' of '({'|'.join(_DRIVERS)})\.|<function \S*Cursor\w*\.execute(many)? "
    r"|duckdb\S*\.execute"
)
_IN_PYTHON = re.compile(
    r"/psycopg/cursor(_async)?\.py:execute(many)?$|/(pymysql|MySQLdb)/cursors\.py:_query$"
    r"|/asyncpg/connection\.py:(execute|executemany|fetch|fetchrow|fetchval)$"
)


@cache
def is_query(file: str, name: str) -> bool:
    """Say whether each call of this function sends a statement. `executemany` counts as one."""
    return bool(_IN_PYTHON.search(f"{file}:{name}") if file else _NATIVE.search(name))


def count_queries(case: Prepared) -> int | None:
    """Make one call and return its statements, or None without a call if no driver is loaded."""
    if not any(name in sys.modules for name in _DRIVERS):
        return None
    counter, entries = Counter(), []
    if case.before:
        case.before()
    if case.between:
        case.between(counter.start, lambda: entries.extend(counter.stop()))
    else:
        counter.start()
        try:
            case.call()
        finally:
            entries = counter.stop()
    return sum(calls for file, _, name, calls, *_ in entries if is_query(file, name))
