"""The process that `workbench.spy` starts."""

import os
import pickle
import signal
import sys
from contextlib import closing, suppress

from workbench.display import WINDOW, Probe


def main(show: str) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl+C is for the loop, which then closes this
    up = os.fdopen(os.dup(1), "wb", buffering=0)
    os.dup2(2, 1)  # whatever a library prints must stay off the line
    with closing(Probe()) as probe:
        display = probe.result()
    if display.backend != WINDOW:
        print(f"No window to spy in: {display.why_no_window}. The loop goes on.", file=sys.stderr)
        return
    from workbench._spy.window import Inbox, watch  # loads OpenGL, only now known to work

    with suppress(EOFError, pickle.UnpicklingError):  # the loop died before its first update
        watch(Inbox(sys.stdin.buffer, up), show, display)


if __name__ == "__main__":
    main(sys.argv[1])
    sys.stderr.flush()
    os._exit(0)  # past threads that are still reading or compiling
