"""``python -m track_gen``, the same as the ``trackgen`` command."""

import sys

from track_gen.cli import main

if __name__ == "__main__":
    sys.exit(main())
