"""The names, phrases and colours that all reports share."""

from ascendir.dialects.target import Core, Pipe
from ascendir.profiling.results import Profile
from ascendir.sim.results import Run, Source, Timing, Track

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
COLOURS = {
    Pipe.S: "#c9b8e8",
    Pipe.V: "#8fd4a8",
    Pipe.M: "#f2a6a0",
    Pipe.MTE1: "#8fd8dc",
    Pipe.MTE2: "#9cc5f2",
    Pipe.MTE3: "#f5c877",
    Pipe.FIX: "#eeb0d4",
    Pipe.SERVER: "#f2a6a0",
    Pipe.ALL: "#b6bec7",
}


def pipe_order(pipe: Pipe) -> int:
    return _PIPES_ALONG_DATA_FLOW.index(pipe)


def track_order(track: Track) -> tuple[int, str, int]:
    return track.block, track.core, pipe_order(track.pipe)


def core_name(track: Track) -> str:
    return f"block {track.block} {track.core}"


def located(source: Source) -> str:
    return f"{source.position}: {source.name}" if source.position else source.name


def busy_shares(timing: Timing) -> list[tuple[Core, Pipe, float]]:
    used = [key for key, busy in timing.busy.items() if busy > 0 and timing.cycles > 0]
    used.sort(key=lambda key: (key[0], pipe_order(key[1])))
    return [(core, pipe, timing.busy[core, pipe] / timing.cycles) for core, pipe in used]


def headline(run: Run) -> str:
    if not run.finished or run.timing is None:
        return "The run stopped before the kernel's end"
    cycles, launch = run.timing.cycles, run.timing.launch
    return f"{cycles:,.0f} modelled cycles, of which {launch:,.0f} are the launch"


def caveats(run: Run, profile: Profile) -> list[str]:
    """What a profile does not rest on."""
    found: list[str] = []
    if run.timing and run.timing.skipped:
        found.append(
            f"{_percent(run.timing.skipped)} of the instructions were skipped, and timed like "
            "those that they repeat."
        )
    if profile.traced < 1:
        found.append(
            "The critical path and the gains rest on the run's beginning only, which is "
            f"{_percent(profile.traced)} of its time. With --timeline they rest on all of it."
        )
    return found


def _percent(share: float) -> str:
    """Never rounded to all or nothing."""
    return "under 1%" if share < 0.01 else "over 99%" if share > 0.99 else f"{share:.0%}"
