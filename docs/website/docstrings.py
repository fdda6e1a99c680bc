"""A Griffe extension that fits the docstrings for the API reference."""

import re
from typing import Any

import griffe

from track_gen import GateGenConfig, TrackGenConfig
from track_gen.knobs import KnobGroup

_ROLE = re.compile(r":[a-z]+:`(?:~[\w.]*\.)?([^`]+)`")


class Readable(griffe.Extension):
    def on_instance(self, *, obj: griffe.Object, **_: Any) -> None:
        """A reST role becomes plain code, which the page then links like any other name."""
        if obj.docstring:
            obj.docstring.value = _ROLE.sub(r"`\1`", obj.docstring.value)

    def on_class_members(self, *, cls: griffe.Class, **_: Any) -> None:
        """Knobs go into a table, and attributes of which nothing is known are left out."""
        group = _knob_groups(KnobGroup).get(cls.path)
        for name, field in cls.attributes.items():
            if (group and name in group.declared()) or not (field.docstring or field.annotation):
                cls.del_member(name)
        if group and cls.docstring:
            cls.docstring.value += _knob_table(group)

    def on_object(self, *, obj: griffe.Object, **_: Any) -> None:
        obj.docstring = docstring_of(obj)


def docstring_of(thing: griffe.Object) -> griffe.Docstring | None:
    """Its own, or else that of the member that it overrides."""
    owner = thing.parent
    bases = owner.mro() if isinstance(owner, griffe.Class) and thing.name[0] != "_" else []
    versions = [thing, *(base[thing.name] for base in bases if thing.name in base.members)]
    return next((version.docstring for version in versions if version.docstring), None)


def _knob_groups(base: type[KnobGroup]) -> dict[str, type[KnobGroup]]:
    groups = {f"{base.__module__}.{base.__name__}": base}
    for group in base.__subclasses__():
        groups |= _knob_groups(group)
    return groups


def _knob_table(group: type[KnobGroup]) -> str:
    """A knob's help is in its declaration. The two configs have a page of their own."""
    if group in (TrackGenConfig, GateGenConfig, KnobGroup):
        return ""
    knobs = group.declared().values()
    rows = ["| Field | Default | Unit | Meaning |", "|---|---|---|---|"]
    rows += [f"| `{k.name}` | `{k.default!r}` | {k.unit} | {k.help} |" for k in knobs]
    return "\n\n" + "\n".join(rows)
