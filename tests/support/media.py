"""Audio and video files made for a test."""

from fractions import Fraction

import av
import numpy as np

from tests.support.sound import tone

RATE = 16_000


def hum(seconds, hertz=440.0, rate=RATE):
    """Filling for a file, quiet enough that no codec clips it."""
    return tone(hertz, seconds, rate, level=0.3)


def write_media(path, container, codec, tracks, rate=RATE, video_seconds=0, starts=None, options=None):
    """Each track is `[frames]` or `[frames, channels]`. `starts` gives the time stamp of each second."""
    with av.open(f"file:{path}", "w", container, container_options=options or {}) as file:
        tracks = [track.reshape(len(track), -1) for track in tracks]
        layouts = [{1: "mono", 2: "stereo", 6: "5.1", 8: "7.1"}[track.shape[1]] for track in tracks]
        streams = [
            file.add_stream(codec, rate, layout=layout, options={"strict": "experimental"})
            for layout in layouts
        ]
        if video_seconds:
            video = file.add_stream("mpeg4", 5, width=32, height=32)
            for index in range(5 * video_seconds):
                frame = av.VideoFrame.from_ndarray(np.full((32, 32, 3), index % 256, np.uint8), "rgb24")
                frame.pts, frame.time_base = index, Fraction(1, 5)
                file.mux(video.encode(frame))
            file.mux(video.encode(None))
        for stream, track, layout in zip(streams, tracks, layouts, strict=True):
            for second, first in enumerate(range(0, len(track), rate)):
                samples = np.ascontiguousarray(track[first : first + rate]).reshape(1, -1)
                frame = av.AudioFrame.from_ndarray(samples, "flt", layout)
                frame.sample_rate, frame.time_base = rate, Fraction(1, rate)
                frame.pts = starts[second] * rate if starts else first
                file.mux(stream.encode(frame))
            file.mux(stream.encode(None))
    return path


def cut(path, share=0.5):
    data = path.read_bytes()
    path.write_bytes(data[: int(len(data) * share)])
    return path
