"""Options that any operation may have, and that change how its meaning is applied."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from ascendir.sim.operations.call import Array, Call, Meaning


def with_options(meaning: Meaning, options: Mapping[str, str | int]) -> Meaning:
    if "carried" in options:
        meaning = _carrying(meaning, int(options["carried"]))
    return _in_pieces(meaning, int(options["pieces"])) if "pieces" in options else meaning


def _in_pieces(meaning: Meaning, count: int) -> Meaning:
    """The operands are those of several instructions, each with one result."""

    def pieces(call: Call, operands: Sequence[Array]) -> Iterator[tuple[Call, Sequence[Array]]]:
        share = len(call.ins) // count
        for number, out in enumerate(call.outs):
            own = slice(number * share, (number + 1) * share)
            yield Call(call.ins[own], [out], call.options), operands[own]

    def compute(call: Call) -> Sequence[Array]:
        return [
            meaning.compute(piece)[0] if all(piece.outs[0].shape) else np.empty(*piece.outs[0])
            for piece, _ in pieces(call, call.ins)
        ]

    def spread(call: Call, undefined: Sequence[Array]) -> Sequence[Array]:
        return [
            meaning.spread(piece, masks)[0] if all(piece.outs[0].shape) else np.array(False)
            for piece, masks in pieces(call, undefined)
        ]

    return Meaning(compute, spread)


def _carrying(meaning: Meaning, position: int) -> Meaning:
    """The rows of the result are one place in memory, which the input at `position` reads."""

    def compute(call: Call) -> Sequence[Array]:
        (out,), carried = call.outs, call.ins[position][0]
        for row in range(out.shape[0]):
            ins = [each[row] if each.ndim else each for each in call.ins]
            ins[position] = carried
            (carried,) = meaning.compute(
                Call(ins, [out._replace(shape=out.shape[1:])], call.options)
            )
        return (carried,)

    def spread(call: Call, undefined: Sequence[Array]) -> Sequence[Array]:
        (reached,) = meaning.spread(call, undefined)
        return (np.asarray(np.broadcast_to(reached, call.outs[0].shape).any(0)),)

    return Meaning(compute, spread)
