"""One table per chip. `docs/reference/hardware.md` gives the sources."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import permutations

from ascendir.dialects.target.costs import A2_COSTS, A5_COSTS, Costs
from ascendir.dialects.target.units import Core, Pipe, Space

KB = 1024
EVENT_IDS = 8
MAX_BLOCKS = 65535

FlagPair = tuple[Pipe, Pipe]


@dataclass(frozen=True)
class Memory:
    core: Core
    size: int
    alignment: int
    reserved: int = 0
    """The bytes at its end that Ascend C does not let a kernel's buffers have."""

    @property
    def usable(self) -> int:
        return self.size - self.reserved


@dataclass(frozen=True, eq=False)
class Chip:
    name: str
    memories: Mapping[Space, Memory]
    pipes: Mapping[Core, tuple[Pipe, ...]]
    flag_pairs: Mapping[Core, frozenset[FlagPair]]
    self_ordered: frozenset[Pipe]
    """Pipes on which the hardware orders conflicting ops without a barrier."""
    library_scratch: range
    """The UB bytes that library ops overwrite."""
    cores_share_local_memory: bool
    """Whether a cube core and its vector cores can write each other's UB and L1."""
    costs: Costs
    ordered_accumulation_fractals: int = 10
    """From this many 16x16 result blocks on, a matmul may accumulate without a barrier."""
    compares_whole_repeats: bool = True
    """Whether a vector comparison rounds its count down to a multiple of 256 bytes."""
    has_buffer_ids: bool = False
    """Whether pipes can be ordered by taking an id in turn, as well as by flags."""
    has_cube_groups: bool = False
    is_like_a5: bool = False
    """Whether it has A5's instructions, and so A5's version of each library, or else A2's."""

    def has_pipe(self, core: Core, pipe: Pipe) -> bool:
        return core is Core.VECTOR if pipe is Pipe.SERVER else pipe in self.pipes[core]

    def relays(self, core: Core, source: Pipe, destination: Pipe) -> list[Pipe]:
        """The pipes that can pass a flag on between two that have none of their own."""
        pairs = self.flag_pairs[core]
        if (source, destination) in pairs:
            return []
        return [p for p in self.pipes[core] if (source, p) in pairs and (p, destination) in pairs]


def _both_ways(*pairs: FlagPair) -> frozenset[FlagPair]:
    return frozenset(pairs) | {(second, first) for first, second in pairs}


_VECTOR_PIPES = (Pipe.S, Pipe.V, Pipe.MTE2, Pipe.MTE3)
_CUBE_PIPES = (Pipe.S, Pipe.M, Pipe.MTE1, Pipe.MTE2, Pipe.MTE3, Pipe.FIX)
_VECTOR_PAIRS = frozenset((first, second) for first, second in permutations(_VECTOR_PIPES, 2))
_CUBE_PAIRS = _both_ways(
    (Pipe.M, Pipe.MTE1),
    (Pipe.M, Pipe.MTE2),
    (Pipe.M, Pipe.FIX),
    (Pipe.MTE1, Pipe.MTE2),
    (Pipe.MTE1, Pipe.MTE3),
    (Pipe.MTE1, Pipe.FIX),
    (Pipe.MTE2, Pipe.MTE3),
    (Pipe.MTE2, Pipe.FIX),
    (Pipe.S, Pipe.MTE2),
    (Pipe.S, Pipe.MTE3),
) | {(Pipe.FIX, Pipe.MTE3), (Pipe.M, Pipe.S), (Pipe.FIX, Pipe.S)}

A2 = Chip(
    name="a2",
    memories={
        Space.UB: Memory(Core.VECTOR, 192 * KB, 32),
        Space.L1: Memory(Core.CUBE, 512 * KB, 32),
        Space.L0A: Memory(Core.CUBE, 64 * KB, 512),
        Space.L0B: Memory(Core.CUBE, 64 * KB, 512),
        Space.L0C: Memory(Core.CUBE, 128 * KB, 64),
        Space.BIAS: Memory(Core.CUBE, 1 * KB, 64),
        Space.FIXPIPE: Memory(Core.CUBE, 2 * KB, 128),
    },
    pipes={Core.VECTOR: _VECTOR_PIPES, Core.CUBE: _CUBE_PIPES},
    flag_pairs={Core.VECTOR: _VECTOR_PAIRS, Core.CUBE: _CUBE_PAIRS},
    self_ordered=frozenset({Pipe.S}),
    library_scratch=range(184 * KB, 192 * KB),
    cores_share_local_memory=False,
    costs=A2_COSTS,
    has_cube_groups=True,
)

A3 = replace(A2, name="a3", has_cube_groups=False)

A5 = Chip(
    name="a5",
    memories={
        **A2.memories,
        Space.UB: Memory(Core.VECTOR, 256 * KB, 32, reserved=8 * KB),
        Space.L0C: Memory(Core.CUBE, 256 * KB, 64),
        Space.BIAS: Memory(Core.CUBE, 4 * KB, 64),
        Space.FIXPIPE: Memory(Core.CUBE, 4 * KB, 128),
        Space.L0A_MX: Memory(Core.CUBE, 4 * KB, 32),
        Space.L0B_MX: Memory(Core.CUBE, 4 * KB, 32),
    },
    pipes={
        Core.VECTOR: _VECTOR_PIPES,
        Core.CUBE: tuple(pipe for pipe in _CUBE_PIPES if pipe is not Pipe.MTE3),
    },
    flag_pairs={
        Core.VECTOR: _VECTOR_PAIRS,
        Core.CUBE: frozenset(pair for pair in _CUBE_PAIRS if Pipe.MTE3 not in pair),
    },
    self_ordered=frozenset({Pipe.S, Pipe.V}),
    library_scratch=range(0),
    compares_whole_repeats=False,
    has_buffer_ids=True,
    is_like_a5=True,
    cores_share_local_memory=True,
    costs=A5_COSTS,
)

CHIPS: Mapping[str, Chip] = {chip.name: chip for chip in (A2, A3, A5)}
