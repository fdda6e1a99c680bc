"""YAML, JSON and TOML as one kind of tree, whose values know where they stand."""

import json
import re
import tomllib
from dataclasses import dataclass
from typing import Any

import yaml

from track_gen._src.core.files.faults import LIMITS, Fault, check_limit
from track_gen._src.core.files.text import checked_number, plain_name, to_number

_TOO_DEEP = f"is nested more than {LIMITS['nesting']} levels deep"
_MOST_YAML_VALUES = 500_000


@dataclass(frozen=True, slots=True)
class Node:
    """`value` is a scalar, a list or a dict; of further nodes, if it was read from YAML."""

    value: Any
    line: int | None = None
    name: str = ""

    def fault(self, message: str) -> Fault:
        return Fault(f"{self.name or 'the file'} {message}", self.line)

    def get(self, key: str) -> "Node | None":
        """Letter case and separators do not matter."""
        if not isinstance(self.value, dict):
            return None
        if key not in self.value:
            wanted = plain_name(key)
            key = next((other for other in self.value if plain_name(other) == wanted), key)
        child = self._child(self.value.get(key), f"{self.name}.{key:.40}".lstrip("."))
        return None if child.value is None else child

    def need(self, key: str) -> "Node":
        if (child := self.get(key)) is None:
            raise self.fault(f"has no {key!r:.60}")
        return child

    def items(self, limit: str) -> list["Node"]:
        if not isinstance(self.value, list):
            raise self.fault(f"must be a list; got {self._shown()!r:.60}")
        check_limit(limit, len(self.value))
        return [self._child(item, f"{self.name}[{i}]") for i, item in enumerate(self.value)]

    def text(self) -> str:
        if isinstance(self.value, list | dict):
            raise self.fault(f"must be text; got {self._shown()}")
        return str(self.value).strip()

    def number(self) -> float:
        value = to_number(self.value) if isinstance(self.value, str) else self.value
        value = value if type(value) in (int, float) else None
        return checked_number(value, self.name, self._shown(), self.line)

    def positive(self) -> float:
        if (value := self.number()) < 1e-9:
            raise self.fault(f"must be above 0; got {value:g}")
        return value

    def vector(self, least: int = 3) -> list[float]:
        """Three numbers, of which those after the first `least` may be left out for 0."""
        if not isinstance(self.value, list) or not least <= len(self.value) <= 3:
            sizes = "3" if least == 3 else f"{least} or 3"
            raise self.fault(f"must be a list of {sizes} numbers; got {self._shown()}")
        return [*(item.number() for item in self.items("points")), 0.0][:3]

    def _child(self, value: Any, name: str) -> "Node":
        if isinstance(value, Node):
            return Node(value.value, value.line, name)
        return Node(value, self.line, name)

    def _shown(self) -> object:
        """Never the contents of a container: YAML's aliases can make those endless."""
        if isinstance(self.value, list | dict):
            return f"a {'list' if isinstance(self.value, list) else 'table'} of {len(self.value)}"
        return self.value


def parse_json(text: str) -> Node:
    try:
        return _shallow(json.loads(text))
    except json.JSONDecodeError as error:
        problem = f"not valid JSON: {error.msg} at column {error.colno}"
        raise _syntax_fault(problem, text, error.lineno, error.colno) from None
    except RecursionError:
        raise Fault(_TOO_DEEP) from None
    except ValueError:
        raise Fault("not valid JSON: a number has thousands of digits") from None


def parse_toml(text: str) -> Node:
    check_limit("document_bytes", len(text))
    # The parser's time and memory grow with the square of a dotted key's parts.
    if any(line.count(".") > 5_000 for line in text.split("\n")):
        raise Fault(_TOO_DEEP)
    try:
        return _shallow(tomllib.loads(text))
    except RecursionError:
        raise Fault(_TOO_DEEP) from None
    except ValueError as error:
        found = re.search(r"at line (\d+)", str(error))
        problem = str(error).partition(" (at ")[0]
        line = int(found[1]) if found else None
        raise _syntax_fault(f"not valid TOML: {problem:.200}", text, line) from None


def parse_yaml(text: str) -> Node:
    """Built from the parser's events: tags construct nothing, and aliases are never expanded."""
    check_limit("document_bytes", len(text))
    text = re.sub(r"\A%YAML:.*", "", text)  # OpenCV's own spelling of the directive
    try:
        return _from_events(yaml.parse(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader)))
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else None
        tabs = line and "\t" in "".join(text.split("\n")[line - 1 : line])
        hint = "; indent with spaces, not tabs" if tabs else ""
        raise _syntax_fault(f"not valid YAML: {error.problem}{hint}", text, line) from None
    except (yaml.YAMLError, UnicodeError) as error:
        raise Fault(f"not valid YAML: {str(error).splitlines()[0]}") from None


def _syntax_fault(problem: str, text: str, line: int | None, column: int = 0) -> Fault:
    """Quotes the place, and points out a space that only looks like one."""
    if line and (written := "".join(text.split("\n")[line - 1 : line])):
        problem += f", in {written[max(column - 30, 0) :][:60]!r}"
    if (at := text.find("\u00a0")) >= 0:
        number = text.count("\n", 0, at) + 1
        problem += f". Line {number} has a no-break space: type a plain one there"
    return Fault(problem, line)


def _from_events(events: Any) -> Node:
    anchors: dict[str, Node] = {}
    stack: list[tuple[Any, list[Node]]] = [(None, [])]
    for count, event in enumerate(events):
        line = event.start_mark.line + 1
        if count > _MOST_YAML_VALUES:
            raise Fault(f"has more than {_MOST_YAML_VALUES:,} values, which is the limit", line)
        if isinstance(event, yaml.CollectionStartEvent):
            stack.append((event, []))
            if len(stack) > LIMITS["nesting"]:
                raise Fault(_TOO_DEEP, line)
            continue
        if isinstance(event, yaml.CollectionEndEvent):
            event, children = stack.pop()
            is_table = isinstance(event, yaml.MappingStartEvent)
            node = Node(_table(children) if is_table else children, event.start_mark.line + 1)
        elif isinstance(event, yaml.ScalarEvent):
            node = Node(None if event.value in ("", "~", "null") else event.value, line)
        elif isinstance(event, yaml.AliasEvent):
            if event.anchor not in anchors:
                raise Fault(f"not valid YAML: nothing is anchored as {event.anchor!r:.60}", line)
            node = anchors[event.anchor]
        else:
            continue
        if event.anchor:
            anchors[event.anchor] = node
        stack[-1][1].append(node)
    documents = [node for node in stack[0][1] if node.value is not None]
    if len(documents) > 1:
        raise Fault("a second YAML document starts here; keep one to a file", documents[1].line)
    return Node(documents[0].value if documents else None)


def _table(children: list[Node]) -> dict[str, Node]:
    table: dict[str, Node] = {}
    for key, value in zip(children[::2], children[1::2], strict=True):
        if not isinstance(key.value, str):
            raise Fault("a key must be a name", key.line)
        if key.value in table and not _same_scalar(table[key.value], value):
            raise Fault(f"{key.value!r:.60} is given twice", key.line)
        table[key.value] = value
    merged = table.pop("<<", Node({})).value
    if not isinstance(merged, dict) or len(merged) > 64:
        raise Fault("'<<' must merge one table of up to 64 keys", children[0].line)
    return merged | table


def _same_scalar(a: Node, b: Node) -> bool:
    return isinstance(a.value, str) and a.value == b.value


def _shallow(root: Any) -> Node:
    level = [root]
    for _ in range(LIMITS["nesting"] + 1):
        groups = (
            v.values() if isinstance(v, dict) else v for v in level if type(v) in (dict, list)
        )
        level = [child for group in groups for child in group if type(child) in (dict, list)]
    if level:
        raise Fault(_TOO_DEEP)
    return Node(root)
