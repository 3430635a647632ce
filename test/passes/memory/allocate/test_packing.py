from itertools import combinations

from hypothesis import given
from hypothesis import strategies as st

from ascendir.passes.memory.allocate.packing import Arena, Buffer, pack

ARENA = Arena(capacity=1024, alignment=32, taken=[range(300, 340)])
BUFFERS = st.lists(
    st.builds(
        lambda size, first, length: Buffer(size, first, first + length),
        st.integers(1, 300),
        st.integers(0, 30),
        st.integers(0, 6),
    ),
    max_size=14,
)


def overlap(first: range, second: range) -> bool:
    return first.start < second.stop and second.start < first.stop


@given(BUFFERS)
def test_buffers_that_are_live_together_never_share_bytes(buffers: list[Buffer]) -> None:
    addresses = pack(buffers, ARENA)
    # The stretch above the taken bytes holds this much without any sharing.
    fits_apart = sum(ARENA.aligned(buffer.size) for buffer in buffers) <= 1024 - 352
    if addresses is None:
        assert not fits_apart
        return
    spans = [range(at, at + buffer.size) for at, buffer in zip(addresses, buffers, strict=True)]
    for span in spans:
        assert span.start % 32 == 0 and span.stop <= 1024 and not overlap(span, ARENA.taken[0])
    for (first, one), (second, other) in combinations(zip(buffers, spans, strict=True), 2):
        assert not (overlap(one, other) and (fits_apart or first.is_live_with(second)))


def test_reuse_takes_the_bytes_that_have_been_idle_longest() -> None:
    buffers = [Buffer(512, step, step) for step in range(4)]
    assert pack(buffers, Arena(1024, 32)) == [0, 512, 0, 512]
