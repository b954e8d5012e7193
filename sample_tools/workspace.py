"""A workspace admin on SQLite. The members are made up, and the database lives as long as the process."""

import sqlite3
import threading
from enum import StrEnum

READ_ONLY = ["find_member", "list_members"]

_database = sqlite3.connect(":memory:", check_same_thread=False, isolation_level=None)
_database.row_factory = sqlite3.Row
_database.executescript("""
    CREATE TABLE members (id INTEGER PRIMARY KEY, name TEXT UNIQUE, office TEXT, role TEXT);
    INSERT INTO members VALUES
        (1, 'Ada', 'Oslo', 'admin'), (2, 'Grace', 'Lima', 'editor'), (3, 'Alan', 'Tokyo', 'viewer');
""")
_one_at_a_time = threading.Lock()  # read-only calls arrive together


class Role(StrEnum):
    VIEWER = "viewer"
    EDITOR = "editor"
    ADMIN = "admin"


def _query(sql: str, *values: object) -> list[dict[str, object]]:
    with _one_at_a_time:
        return [dict(row) for row in _database.execute(sql, values)]


def _one(rows: list[dict[str, object]]) -> dict[str, object]:
    if not rows:
        raise LookupError("no such member")
    return rows[0]


def find_member(name: str) -> dict[str, object]:
    """Look up one workspace member by name: their id, office and role.

    Parameters
    ----------
    name : str
        The member's first name.
    """
    return _one(_query("SELECT * FROM members WHERE name = ? COLLATE NOCASE", name))


def list_members(role: Role | None = None) -> list[dict[str, object]]:
    """List everyone in the workspace.

    Parameters
    ----------
    role : Role, optional
        Only the members with this role.
    """
    return _query("SELECT * FROM members WHERE role = coalesce(?, role)", role and role.value)


def set_role(member_id: int, role: Role) -> dict[str, object]:
    """Change what a member may do in the workspace.

    Parameters
    ----------
    member_id : int
        The id that find_member gives.
    role : Role
        The new role.
    """
    _query("UPDATE members SET role = ? WHERE id = ?", role.value, member_id)
    return _one(_query("SELECT * FROM members WHERE id = ?", member_id))
