"""``python -m workbench``, and the ``trackgen-workbench`` command."""

import gc
import sys
from collections.abc import Sequence
from contextlib import closing

from workbench.display import Probe


def main(argv: Sequence[str] | None = None) -> int:
    gc.disable()  # until the app has loaded: among the imports there is nothing to collect
    try:
        with closing(Probe()) as probe:
            from workbench.launch import launch  # slow to import: meanwhile the probe runs

            return launch(argv, probe)
    except KeyboardInterrupt:
        return 130
    finally:
        gc.enable()


if __name__ == "__main__":
    sys.exit(main())
