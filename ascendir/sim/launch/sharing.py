"""Arguments that are one buffer: named as `@other`, or given as arrays that overlap."""

from collections.abc import Mapping
from itertools import combinations

import numpy as np

from ascendir.sim.launch.arrays import SUFFIXES
from ascendir.sim.launch.buffer_uses import survey
from ascendir.sim.launch.parameters import Contents, Program, Share, is_array
from ascendir.sim.launch.request import RequestError
from ascendir.sim.operations.call import Array


def is_reference(value: object) -> bool:
    return isinstance(value, str) and value.startswith("@") and not value.endswith(SUFFIXES)


def owner_of(program: Program, given: Mapping[str, object], name: str) -> str:
    """The buffer at the end of a chain of `@other`."""
    names = {str(n): each for n, each in enumerate(program.parameters)}
    names |= {each: each for each in program.parameters}
    chain = [name]
    while is_reference(value := given.get(chain[-1])):
        other = names.get(str(value)[1:].removeprefix("%"))
        if other is None or not program.parameters[other].is_buffer:
            buffers = ", ".join(f"@{n}" for n, p in program.parameters.items() if p.is_buffer)
            raise RequestError(f"'{value}' names no buffer: use one of {buffers}")
        if other in chain:
            raise RequestError(f"'{value}' leads back to %{other}: give that one its contents")
        chain.append(other)
    return chain[-1]


def _start(array: Array) -> int:
    return array.__array_interface__["data"][0]


def _is_same(first: Array, second: Array) -> bool:
    return first.__array_interface__ == second.__array_interface__


def overlapping(
    program: Program, given: Mapping[str, object], bound: Mapping[str, Contents]
) -> dict[str, Share]:
    """Where each array that overlaps another lies in their common buffer."""
    pairs = {
        name: (value, array)
        for name, value in given.items()
        if is_array(value) and is_array(array := bound.get(name))
    }
    groups = {name: [name] for name in pairs}
    for first, second in combinations(pairs, 2):
        (ours, our_copy), (theirs, their_copy) = pairs[first], pairs[second]
        if not np.shares_memory(ours, theirs):
            continue
        # Binding copies an array that is not yet laid out as its buffer.
        are_in_place = _start(ours) == _start(our_copy) and _start(theirs) == _start(their_copy)
        if are_in_place or (_is_same(ours, theirs) and our_copy.dtype == their_copy.dtype):
            joined = [name for name in pairs if name in groups[first] + groups[second]]
            groups |= dict.fromkeys(joined, joined)
        elif {first, second} & survey(program).written:
            raise RequestError(
                f"the arrays for %{first} and %{second} overlap, but no buffer can hold both: give "
                "contiguous views in the buffers' types, or a copy of one"
            )
    return {
        name: Share(group[0], _start(pairs[name][0]) - min(_start(pairs[n][0]) for n in group))
        for name, group in groups.items()
        if len(group) > 1
    }
