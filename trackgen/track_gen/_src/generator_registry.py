"""Release 0.1's way to register a generator. New code uses :mod:`track_gen.plugin`."""

from track_gen.plugin import GeneratorSpec, registry

__all__ = ["GeneratorSpec", "available", "get", "register"]


def register(spec: GeneratorSpec) -> None:
    registry.add(spec, replace=True)


def get(name: str) -> GeneratorSpec:
    spec: GeneratorSpec = registry.get("generator", name)
    return spec


def available() -> list[str]:
    return [name for name in registry.available("generator") if name != "external"]
