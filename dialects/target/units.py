"""The names of a chip's parts."""

from enum import StrEnum


class Core(StrEnum):
    CUBE = "cube"
    VECTOR = "vector"


class Pipe(StrEnum):
    """An instruction queue of a core. `ALL` appears in barriers only.

    `SERVER` is the cube core as a vector core sees it: it works off the asynchronous requests of
    `Matmul` in order. Only that library names it, and no barrier waits for it.
    """

    S = "S"
    V = "V"
    M = "M"
    MTE1 = "MTE1"
    MTE2 = "MTE2"
    MTE3 = "MTE3"
    FIX = "FIX"
    ALL = "ALL"
    SERVER = "SERVER"


STACK_BYTES = 32 * 1024


class Space(StrEnum):
    """A memory. `STACK` holds the scalar unit's own arrays, which no other pipe reaches."""

    GM = "gm"
    UB = "ub"
    L1 = "l1"
    L0A = "l0a"
    L0B = "l0b"
    L0A_MX = "l0a_mx"
    L0B_MX = "l0b_mx"
    L0C = "l0c"
    BIAS = "bias"
    FIXPIPE = "fixpipe"
    STACK = "stack"
