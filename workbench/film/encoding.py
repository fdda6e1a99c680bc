"""From frames to the bytes of a file."""

import io
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray
from PIL import Image

Frames = Iterator[NDArray[np.uint8]]


def gif(frames: Frames, frame_rate: int) -> bytes:
    """It loops. Dithering would make still ground shimmer, and the file several times larger."""
    pictures = (
        Image.fromarray(frame).quantize(method=Image.Quantize.FASTOCTREE, dither=Image.Dither.NONE)
        for frame in frames
    )
    encoded, delay = io.BytesIO(), 1000 / frame_rate
    next(pictures).save(
        encoded, "GIF", save_all=True, append_images=pictures, duration=delay, loop=0
    )
    return encoded.getvalue()


def mp4(frames: Frames, frame_rate: int) -> bytes:
    """H.264, as browsers and slides play it."""
    import av

    encoded = io.BytesIO()
    with av.open(encoded, "w", "mp4") as container:
        stream = container.add_stream("h264", frame_rate, {"crf": "18", "preset": "fast"})
        stream.pix_fmt = "yuv420p"
        for index, frame in enumerate(frames):
            if index == 0:
                stream.height, stream.width = frame.shape[:2]
            container.mux(stream.encode(av.VideoFrame.from_ndarray(frame, "rgb24")))
        container.mux(stream.encode(None))
    return encoded.getvalue()
