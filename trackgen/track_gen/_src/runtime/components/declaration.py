"""What a component declares, the checks of that, and how arrays reach it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from types import MappingProxyType
from typing import Any

import warp as wp

from track_gen._src.core.checks import check_array, check_count, check_flag
from track_gen._src.core.results import Layout

_METHODS = ("attach", "bind", "on_generate", "step", "reset")


@dataclass(frozen=True)
class InputSpec:
    """An array that the simulator owns and a component reads: `slots` of `dtype` for each env."""

    dtype: Any
    slots: int = 1
    required: bool = True
    """If not, and it is left out, ``on_bind`` gets None."""
    default: str | None = None
    """The name of another input that stands in for it."""
    doc: str = field(default="", compare=False)

    def __post_init__(self) -> None:
        try:
            wp.types.type_size_in_bytes(self.dtype)
        except (TypeError, AttributeError):
            raise TypeError(f"dtype must be a Warp type; got {self.dtype!r:.60}") from None
        object.__setattr__(self, "slots", check_count("slots", self.slots))
        object.__setattr__(self, "required", check_flag("required", self.required))
        if not isinstance(self.default, str | None):
            raise TypeError(f"default must be an input's name or None; got {self.default!r:.60}")

    def check(self, name: str, array: object, layout: Layout, *, consumer: str) -> None:
        """Raise ValueError unless `array` fits this spec in a batch of that layout."""
        size = layout.num_envs * self.slots
        check_array(f"{consumer}: {name}", array, self.dtype, size, layout.device)


class Declaration:
    """What a component needs and gives, with the defaults for what it leaves unsaid."""

    name: str = "component"
    """Unique within a course."""
    source: str | None = None
    """The component whose result it reads; None for the generator's."""
    requires: tuple[type, ...] = ()
    """Protocols from :mod:`track_gen.results` that its source must satisfy."""
    optional: tuple[type, ...] = ()
    """Protocols whose members it reads if they are there."""
    topology: str = "closed"
    """``"any"`` if it also accepts open courses."""
    stateful: bool = False
    """Whether it remembers anything from step to step, for :meth:`reset` to clear."""
    inputs: Mapping[str, InputSpec] = MappingProxyType({})
    """What :meth:`bind` takes."""
    after: tuple[str, ...] = ()
    """Further components that must come before it."""
    layout: Layout | None = None
    """Its source's layout, once attached."""
    result: Any = None
    """Set by :meth:`attach`, and only overwritten in place from then on."""


def listed(names: Any) -> str:
    return ", ".join(map(repr, names)) or "none"


def declared(component: object, attribute: str) -> Any:
    """A component need not inherit from :class:`Component`, nor repeat its defaults."""
    return getattr(component, attribute, getattr(Declaration, attribute))


def needs(component: object) -> list[str]:
    source = declared(component, "source")
    return [*declared(component, "after"), *([] if source is None else [source])]


def accepted_names(component: object) -> set[str]:
    specs: Mapping[str, InputSpec] = declared(component, "inputs")
    return {*specs, *(spec.default for spec in specs.values() if spec.default)}


def route(
    component: object, arrays: Mapping[str, wp.array[Any] | None]
) -> dict[str, wp.array[Any] | None]:
    """The checked array, or None, for each of the component's inputs."""
    owner, layout = repr(declared(component, "name")), declared(component, "layout")
    if layout is None:
        raise RuntimeError(f"{owner} must be attached, by a Course or a context, before bind()")
    routed = {}
    for name, spec in declared(component, "inputs").items():
        array, label = arrays.get(name), name
        if array is None and spec.default:
            array, label = arrays.get(spec.default), f"{spec.default} (standing in for {name})"
        if array is not None:
            spec.check(label, array, layout, consumer=owner)
        elif spec.required:
            wanted = f"{name!r} or {spec.default!r}" if spec.default else repr(name)
            raise TypeError(f"bind() is missing {wanted}, which {owner} requires")
        routed[name] = array
    return routed


def check_declaration(component: object) -> None:
    """Raise unless this is a well-formed component that nothing has attached yet."""
    kind = type(component).__name__
    if isinstance(component, type):
        raise TypeError(f"a component must be an instance; got the class {component.__name__}")
    if missing := [name for name in _METHODS if not callable(getattr(component, name, None))]:
        raise TypeError(f"a component needs the methods {listed(missing)}; got a {kind}")

    def all_of(values: object, member: type) -> bool:
        return isinstance(values, tuple | list) and all(isinstance(v, member) for v in values)

    def is_inputs(specs: object) -> bool:
        if not isinstance(specs, Mapping):
            return False
        return all_of(list(specs), str) and all_of(list(specs.values()), InputSpec)

    rules: dict[str, tuple[str, Any]] = {
        "name": ("a non-empty string", lambda value: isinstance(value, str) and value),
        "source": ("a component's name or None", lambda value: isinstance(value, str | None)),
        "requires": ("a tuple of protocols", lambda value: all_of(value, type)),
        "optional": ("a tuple of protocols", lambda value: all_of(value, type)),
        "after": ("a tuple of names", lambda value: all_of(value, str)),
        "topology": ("'closed' or 'any'", lambda value: value in ("closed", "any")),
        "stateful": ("True or False", lambda value: isinstance(value, bool)),
        "inputs": ("a mapping from names to InputSpec", is_inputs),
    }
    for attribute, (allowed, holds) in rules.items():
        if not holds(value := declared(component, attribute)):
            raise TypeError(f"{kind}.{attribute} must be {allowed}; got {value!r:.60}")
    if declared(component, "layout") is not None:
        name = declared(component, "name")
        raise ValueError(f"{name!r} is already attached: each course needs instances of its own")


def check_fits(component: object, others: Mapping[str, object]) -> None:
    """Raise if its name, or one of its inputs, clashes with the `others`."""
    name = declared(component, "name")
    if name in others:
        raise ValueError(f"component names must be unique; got a duplicate {name!r}")
    for key, spec in declared(component, "inputs").items():
        for other, rival in others.items():
            theirs = declared(rival, "inputs").get(key, spec)
            if theirs.slots != spec.slots or not wp.types.types_equal(theirs.dtype, spec.dtype):
                raise ValueError(
                    f"the input {key!r} is {spec.slots} {spec.dtype.__name__} per env to {name!r}, "
                    f"but {theirs.slots} {theirs.dtype.__name__} to {other!r}"
                )
