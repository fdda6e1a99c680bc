"""From a policy's name to the policy."""

import functools
import hashlib
import importlib
import inspect
import os
import sys
import types
import uuid
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from track_gen._src.core.files.faults import faults_as, size_of
from track_gen._src.core.knobs import unknown_name
from track_gen._src.policy.card import (
    OF_A_RUN,
    SUFFIX,
    Card,
    TrainedOn,
    card_beside,
    card_of,
    card_on,
)
from track_gen._src.policy.errors import PolicyError, foreign_code
from track_gen._src.policy.networks import (
    Function,
    Network,
    read_onnx,
    read_sb3,
    statistics_beside,
)
from track_gen._src.policy.policy import Policy

PolicyLike = Policy | Function | str | os.PathLike[str]
"""A policy, or whatever `load_policy` makes one from."""
_AUTOPILOT = "autopilot"
_FORMS = "module:function, file.py:function, a .onnx file, a Stable-Baselines3 .zip, or autopilot"
_FASTEST_PACE = 10.0


@dataclass(frozen=True)
class _Source:
    """A name taken apart. It needs no working folder, so it means the same in another process."""

    kind: str
    path: Path | None = None
    module: str = ""
    member: str = ""
    folder: Path | None = None

    def files(self) -> tuple[Path, ...]:
        if self.path is None:
            return ()
        statistics = statistics_beside(self.path) if self.kind == "sb3" else None
        beside = (self.path.with_suffix(SUFFIX), statistics)
        return self.path, *(file for file in beside if file and file.is_file())

    def digest(self) -> str:
        digest = hashlib.sha256(f"{self.module}:{self.member}".encode())
        for file in self.files():
            with foreign_code(f"{file} cannot be read"), file.open("rb") as stream:
                digest.update(hashlib.file_digest(stream, "sha256").digest())
        return digest.hexdigest()


@dataclass(frozen=True)
class _Loaded:
    """A function that pickles as the place that it came from."""

    source: _Source
    digest: str
    function: Function | None = None

    def __call__(self, observations: Any) -> Any:
        return (self.function or _loaded_again(self.source, self.digest))(observations)

    def __reduce__(self) -> tuple[Any, ...]:
        return _Loaded, (self.source, self.digest)


def load_policy(
    source: PolicyLike, *, env: Mapping[str, Any] | None = None, trained_on: TrainedOn = None
) -> Policy:
    """A policy, with the env's arguments that travel with it. Its file is read anew each time.

    A Python file is run, and so are the pickles in a zip: load only what you trust.

    Args:
        source: `"module:function"`, `"file.py:function"`, an ONNX file, a zip of
            Stable-Baselines3, `"autopilot"`, `"autopilot:PACE"`, a function or a `Policy`.
        env: Arguments of the environment, which override the policy's own.
        trained_on: Settings, a settings file or a preset's name, which override its own.

    Raises:
        PolicyError: It cannot be found, imported or understood.
    """
    if isinstance(source, Policy):
        policy = source
    elif isinstance(source, str | os.PathLike):
        policy = _named(os.fspath(source))
    elif callable(source):
        card, files = card_on(source), _defined_in(source)
        if files and files[0].suffix == ".py":
            card = card_beside(files[0]).over(card)
        name = getattr(source, "__name__", type(source).__name__)
        policy = Policy(name, card.env, card.trained_on, files, source, _identity=uuid.uuid4().hex)
    else:
        raise PolicyError(f"a policy must be a function, {_FORMS}; got {source!r:.60}")
    for name in sorted(env.keys() & OF_A_RUN) if isinstance(env, Mapping) else ():
        raise PolicyError(f"env: {name} belongs to one run, so an evaluation chooses it itself")
    card = card_of({} if env is None else env, trained_on).over(Card(policy.env, policy.trained_on))
    return replace(policy, env=card.env, trained_on=card.trained_on)


def policy_files(name: str | os.PathLike[str]) -> tuple[Path, ...]:
    """The files behind a policy's name, found without running any. An installed module has none."""
    return _parsed(os.fspath(name)).files()


def runs_code(name: str | os.PathLike[str]) -> bool:
    """Whether loading this policy would run code from its files. All but ONNX and autopilot do."""
    return _parsed(os.fspath(name)).kind not in (_AUTOPILOT, "onnx")


def _defined_in(function: Function) -> tuple[Path, ...]:
    """The file of a function, of what it wraps, or of a callable object's class."""
    while isinstance(function := inspect.unwrap(function), functools.partial):
        function = function.func
    code = getattr(
        function if inspect.isroutine(function) else type(function).__call__, "__code__", None
    )
    return (Path(code.co_filename),) if code else ()


def _parsed(name: str) -> _Source:
    name = name.strip()
    if kind := {".onnx": "onnx", ".zip": "sb3"}.get(Path(name).suffix.lower()):
        return _Source(kind, _absolute(name))
    module, _, member = name.rpartition(":")
    if name == _AUTOPILOT or (module == _AUTOPILOT and not member[:1].isidentifier()):
        return _Source(_AUTOPILOT, member=member if module else "1")
    if not module or not all(part.isidentifier() for part in member.split(".")):
        raise PolicyError(f"a policy must be {_FORMS}; got {name!r:.200}")
    if module.endswith(".py") or Path(module).name != module:
        file = _absolute(module.removesuffix(".py") + ".py")
        return _Source("file", file, member=member, folder=file.parent)
    local = Path.cwd().joinpath(*module.split("."))
    files = (Path(f"{local}.py"), local / "__init__.py")
    found = next((file for file in files if os.path.lexists(file)), None)
    is_script = found == files[0] and "." not in module
    return _Source("file" if is_script else "module", found, module, member, Path.cwd())


def _absolute(name: str) -> Path:
    return Path(name).expanduser().absolute()


def _named(name: str) -> Policy:
    source = _parsed(name)
    if source.kind == _AUTOPILOT:
        with suppress(ValueError):
            if 0 < (pace := float(source.member)) <= _FASTEST_PACE:
                return Policy(name, _pace=pace, _identity=f"{_AUTOPILOT}:{pace}")
        raise PolicyError(
            f"the autopilot's pace must be above 0 and at most {_FASTEST_PACE:g}, as in "
            f"autopilot:0.8; got {source.member!r:.60}"
        )
    network, digest = _read(source), source.digest()
    card = card_beside(source.path).over(network.card) if source.path else network.card
    function = _Loaded(source, digest, network.function)
    identity = digest if source.path else uuid.uuid4().hex
    return Policy(
        name, card.env, card.trained_on, source.files(), function, network.inputs, 1.0, identity
    )


@functools.lru_cache(maxsize=4)
def _loaded_again(source: _Source, digest: str) -> Function:
    function = _read(source).function
    if source.digest() != digest:
        raise PolicyError(f"{source.path} has changed since it was loaded")
    return function


def _read(source: _Source) -> Network:
    if source.path:
        with faults_as(PolicyError, source.path):
            size_of(source.path)
        if source.kind in ("onnx", "sb3"):
            return (read_onnx if source.kind == "onnx" else read_sb3)(source.path)
    what = source.module or source.path
    if str(source.folder) not in sys.path:  # for good, as the function may import as it runs
        sys.path.append(str(source.folder))
    importlib.invalidate_caches()
    with foreign_code(f"the policy's module {what} cannot be imported", source.files()):
        is_file = source.path and source.kind == "file"
        found: Any = _run(source.files()[0]) if is_file else importlib.import_module(source.module)
    for part in source.member.split("."):
        if not hasattr(found, part):
            known = [n for n in dir(found) if n[0] != "_" and callable(getattr(found, n, None))]
            raise PolicyError(f"{what}: {unknown_name(part, known, 'function')}")
        found = getattr(found, part)
    if not callable(found) or isinstance(found, type):
        kind = "class" if isinstance(found, type) else type(found).__name__
        raise PolicyError(f"{what}: {source.member} must be a function; it is a {kind}")
    return Network(found, card=card_on(found))


def _run(path: Path) -> types.ModuleType:
    """From its text: cached bytecode would miss an edit that is made within the second."""
    is_free = path.stem not in sys.modules or (
        getattr(sys.modules[path.stem], "__file__", None) == str(path)
    )
    module = types.ModuleType(path.stem if is_free else f"_policy_{path.stem}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module
    try:
        exec(compile(path.read_bytes(), path, "exec"), vars(module))
    except BaseException:
        del sys.modules[module.__name__]
        raise
    return module
