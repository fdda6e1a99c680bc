"""The courses that the policies on the command line were trained on."""

import contextlib
from collections.abc import Iterable

from track_gen.settings import Settings
from workbench.model.policy import work
from workbench.model.policy.policies import is_built_in
from workbench.model.policy.process import PolicyProcess


def trained_on(names: Iterable[str]) -> Settings | None:
    """Of the first that says. Its code may be what says so, and that runs in its own process."""
    for name in (name for name in names if not is_built_in(name)):
        # A policy that does not load says why in its panel.
        with contextlib.closing(PolicyProcess(name)) as process, contextlib.suppress(ValueError):
            if (settings := process.call(work.trained_on, lambda *_: None)) is not None:
                return settings
    return None
