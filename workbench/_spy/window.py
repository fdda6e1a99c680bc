"""The window's end of the line that `link` describes."""

import contextlib
import pickle
import queue
import threading
from typing import BinaryIO

import polyscope as ps

from track_gen.settings import SettingsError, start_warp_quietly
from workbench import opening
from workbench._spy import panels
from workbench._spy.feed import SpiedBatch
from workbench._spy.glimpse import Glimpse
from workbench._spy.parts import spy_parts
from workbench.app import App
from workbench.display import Display
from workbench.model.document.bench import Bench


class Inbox:
    """Reads on a thread of its own, so that a frame never waits for the loop."""

    def __init__(self, down: BinaryIO, up: BinaryIO) -> None:
        self.first: Glimpse = pickle.load(down)
        self._down, self._up = down, up
        self._arrived = queue.SimpleQueue[Glimpse | None]()
        self._arrived.put(self.first)
        threading.Thread(target=self._read, name="inbox", daemon=True).start()

    def receive(self) -> Glimpse | None:
        if self._arrived.empty():
            return None
        if (glimpse := self._arrived.get()) is None:
            raise EOFError
        with contextlib.suppress(OSError):  # the loop has gone, as the reader will find
            self._up.write(b".")
        return glimpse

    def _read(self) -> None:
        with contextlib.suppress(EOFError, OSError, pickle.UnpicklingError):
            while True:
                self._arrived.put(pickle.load(self._down))
        self._arrived.put(None)


def watch(inbox: Inbox, show: str, display: Display) -> None:
    """Until the user closes the window, or the loop ends."""
    start_warp_quietly()
    batch = SpiedBatch(inbox.first)
    bench = Bench(batch.settings, given=batch)
    parts = spy_parts(inbox.receive, inbox.first)
    try:
        opening.switch_on(parts, "lidar," * ("lidar_points" in inbox.first.channels) + show)
    except SettingsError as error:
        bench.tell(str(error).removeprefix("--"), is_error=True)
    app = App(bench, parts, display, remembers=False)
    app.desk.tool_bar = panels.tool_bar
    ps.set_files_dropped_callback(lambda _: bench.tell("The spy opens no files", is_error=True))
    app.run()
