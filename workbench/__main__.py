"""``python -m workbench``, and the ``trackgen-workbench`` command."""

import sys
from collections.abc import Sequence
from contextlib import closing

from workbench.display import Probe


def main(argv: Sequence[str] | None = None) -> int:
    try:
        with closing(Probe()) as probe:
            from workbench.launch import launch  # slow to import: meanwhile the probe runs

            return launch(argv, probe)
    except KeyboardInterrupt:
        return 130


if __name__ == "__main__":
    sys.exit(main())
