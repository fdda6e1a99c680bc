"""The page of figures, in which a comment before each table names the part that prints it."""

import re
from pathlib import Path

PAGE = Path(__file__).parents[1] / "docs/performance.md"
_SLOT = re.compile(r"^<!-- ([\w.]+) -->\n((?:\n(?:\|.*\n)+)?)", re.MULTILINE)
_MACHINE = re.compile(r"^\*\*Measured on:\*\* (.*)$", re.MULTILINE)


def names_in(page: str) -> list[str]:
    """Each is `module.part`, or a module that prints one table."""
    return [name for name, _ in _SLOT.findall(page)]


def empty_in(page: str) -> list[str]:
    return [name for name, table in _SLOT.findall(page) if not table]


def machine_of(page: str) -> str:
    return str(_MACHINE.findall(page)[0])


def table_in(printed: str) -> str | None:
    """None unless there is exactly one. What libraries print between its rows is left out."""
    rows = [f"{line}\n" for line in printed.splitlines() if line.startswith("|")]
    rules = [index for index, row in enumerate(rows) if row.startswith("|---")]
    return "".join(rows) if rules == [1] and len(rows) > 2 else None


def with_table(page: str, name: str, table: str, machine: str) -> str:
    """Tables from another machine are dropped, so that the page's line holds for all."""
    if machine_of(page) != machine:
        page = _MACHINE.sub(lambda _: f"**Measured on:** {machine}", page)
        page = _SLOT.sub(r"<!-- \1 -->\n", page)
    return _SLOT.sub(
        lambda slot: f"<!-- {name} -->\n\n{table}" if slot[1] == name else slot[0], page
    )
