"""The names and phrases that all reports share."""

from ascendir.dialects.target import Pipe
from ascendir.sim.results import Source, Track

MODELLED = "Cycles are a model's estimate, not measured on a device."

_PIPES_ALONG_DATA_FLOW = (
    Pipe.S,
    Pipe.MTE2,
    Pipe.MTE1,
    Pipe.M,
    Pipe.V,
    Pipe.FIX,
    Pipe.MTE3,
    Pipe.SERVER,
    Pipe.ALL,
)


def pipe_order(pipe: Pipe) -> int:
    return _PIPES_ALONG_DATA_FLOW.index(pipe)


def track_order(track: Track) -> tuple[int, str, int]:
    return track.block, track.core, pipe_order(track.pipe)


def core_name(track: Track) -> str:
    return f"block {track.block} {track.core}"


def located(source: Source) -> str:
    return f"{source.position}: {source.name}" if source.position else source.name
