"""Random Ascend C sources that have several builds, and are synchronized for all of them.

The sync comes from a plain rule that owes nothing to the checker: before an access, wait for every
pipe that may have an unordered conflict with it on any path of any build. Some of it is put ahead
of the branch that needs it, and some more is added that nothing needs.
"""

import random
from typing import NamedTuple

TYPES = ("half", "float", "int32_t")
KEYS = (1, 2, 7)
"""The source never names the last."""
ELEMENTS = 256

_PIPES = ("MTE2", "V", "MTE3", "S")
_BYTES = {"a": "a", "b": "b", "c": "c", "tail": "a", "x": "gm", "y": "gm"}
"""`tail` overlaps `a` only for a type of four bytes. A launch may give one array as x and y."""
_IN_CODE = (
    "if (TILING_KEY_IS(1))",
    "if (TILING_KEY_IS(2))",
    "if constexpr (sizeof(DTYPE_X) == 2)",
    "if constexpr (IsSameType<DTYPE_X, float>::value)",
    "if (n > 1)",
)
_IN_DIRECTIVES = (
    "#if ORIG_DTYPE_X == DT_FLOAT16",
    "#if ORIG_DTYPE_X == DT_INT32",
    "#if __NPU_ARCH__ == 3510",
    "#if __CCE_AICORE__ == 220",
    "#if TILING_KEY_VAR == 2",
    "#ifdef __DAV_VEC__",
)
_SOURCE = """\
#include "kernel_operator.h"
using namespace AscendC;
using T = DTYPE_X;

__aicore__ inline void Load(const LocalTensor<T> &to, const GlobalTensor<T> &from)
{{
    PipeBarrier<PIPE_MTE2>();
    DataCopy(to, from, 64);
}}

extern "C" __global__ __aicore__ void k(GM_ADDR xs, GM_ADDR ys, GM_ADDR ws, int32_t n)
{{
    KERNEL_TASK_TYPE_DEFAULT({kind});
    InitSocState();
    GlobalTensor<T> x, y, w;
    x.SetGlobalBuffer((__gm__ T *)xs, {elements});
    y.SetGlobalBuffer((__gm__ T *)ys, {elements});
    w.SetGlobalBuffer((__gm__ T *)ws, {elements});
{body}
}}
"""
_STATIC = [
    f"LocalTensor<T> {name}(TPosition::VECCALC, {address}, 64);"
    for name, address in (("a", 0), ("tail", 128), ("b", 1024), ("c", 2048))
]
_POOLED = [
    "TPipe pipe;",
    "TBuf<TPosition::VECCALC> buffer;",
    "pipe.InitBuffer(buffer, 4096);",
    "LocalTensor<T> a = buffer.Get<T>();",
    "LocalTensor<T> tail = a[128 / sizeof(T)], b = a[1024 / sizeof(T)], c = a[2048 / sizeof(T)];",
]
_CUBE = ["LocalTensor<T> l1(TPosition::A1, 0, 64);", "Load(l1, w);", "Load(l1, w[64]);"]


class _Access(NamedTuple):
    text: str
    pipe: str
    reads: tuple[str, ...]
    writes: str


class _Choice(NamedTuple):
    head: str
    sides: list[list["_Item"]]


_Item = _Access | _Choice
_Pending = frozenset[tuple[str, str, bool, str]]
"""A pipe, the bytes that it touched, whether it wrote, and a pipe that has not waited for it."""


def random_source(seed: int) -> str:
    return _Writer(random.Random(seed)).source()


class _Writer:
    def __init__(self, rng: random.Random) -> None:
        self._rng = rng
        # One more macro doubles the builds.
        self._directives = (*_IN_DIRECTIVES, *["#ifdef EXTRA"] * 3 * (rng.random() < 0.15))

    def source(self) -> str:
        rng, tiles = self._rng, ("a", "tail", "b", "c")
        start = [_Access(f"Duplicate({t}, (T){n}, 64);", "V", (), t) for n, t in enumerate(tiles)]
        end = _Access("DataCopy(y[192], b, 64);", "MTE3", ("b",), "y")
        lines, _ = self._lines([*start, *self._items(rng.randint(3, 5), 2), end], frozenset())
        is_mixed = rng.random() < 0.3
        lines = [*(_STATIC if is_mixed or rng.random() < 0.5 else _POOLED), *lines]
        if is_mixed:
            lines = ["#ifdef __DAV_CUBE__", *_CUBE, "#elif defined(__DAV_VEC__)", *lines, "#endif"]
        kind = "KERNEL_TYPE_MIX_AIC_1_1" if is_mixed else "KERNEL_TYPE_AIV_ONLY"
        return _SOURCE.format(kind=kind, elements=ELEMENTS, body="\n".join(_indented(lines)))

    def _items(self, count: int, depth: int, *, is_guarded: bool = False) -> list[_Item]:
        rng, items = self._rng, list[_Item]()
        for _ in range(count):
            if depth and rng.random() < 0.45:
                loop = f"for (int32_t i{depth} = 0; i{depth} < n; i{depth}++)"
                # Nested directives often contradict each other, and then nothing is deleted.
                head = rng.choice(
                    (*_IN_CODE, *(() if is_guarded else self._directives), loop, loop)
                )
                sides = 1 if head == loop else rng.randint(1, 2)
                blocks = [
                    self._items(rng.randint(1, 2), depth - 1, is_guarded=head[0] == "#")
                    for _ in range(sides)
                ]
                items.append(_Choice(head, blocks))
            else:
                items.append(self._access())
        return items

    def _access(self) -> _Access:
        rng = self._rng
        tile, row, number = (
            rng.choice(("a", "tail", "b", "c")),
            rng.randrange(3) * 64,
            rng.randint(1, 5),
        )
        first, second = rng.choice("abc"), rng.choice("abc")
        return rng.choice(
            (
                _Access(f"DataCopy({tile}, x[{row}], 64);", "MTE2", ("x",), tile),
                _Access(f"Load({tile}, x[{row}]);", "MTE2", ("x",), tile),
                _Access(f"DataCopy(y[{row}], {tile}, 64);", "MTE3", (tile,), "y"),
                _Access(f"DataCopy(y[{row}], {first}, 64);", "MTE3", (first,), "y"),
                _Access(f"Adds({first}, {second}, (T){number}, 64);", "V", (second,), first),
                _Access(f"Duplicate({tile}, (T){number}, 64);", "V", (), tile),
                _Access(f"{first}.SetValue(1, {tile}.GetValue(2));", "S", (tile,), first),
            )
        )

    def _lines(self, items: list[_Item], pending: _Pending) -> tuple[list[str], _Pending]:
        lines: list[str] = []
        for item in items:
            if self._rng.random() < 0.2:
                lines += self._sync(self._rng.choice(_PIPES[:3]), self._rng.choice(_PIPES))
            if isinstance(item, _Access):
                waits, pending = self._waits(item, pending)
                lines += [*waits, *self._maybe_holding([item.text])]
                pending |= _issued([item])
                continue
            leading = item.sides[0][0]
            if isinstance(leading, _Access) and self._rng.random() < 0.7:
                waits, pending = self._waits(leading, pending)
                lines += waits
            if item.head.startswith("for"):
                pending |= _issued(item.sides[0])
            sides = [self._lines(side, pending) for side in item.sides]
            pending = (pending if len(sides) == 1 else frozenset()).union(*(p for _, p in sides))
            lines += _choice(item.head, [side for side, _ in sides])
        return lines, pending

    def _waits(self, access: _Access, pending: _Pending) -> tuple[list[str], _Pending]:
        reads, writes = {_BYTES[each] for each in access.reads}, _BYTES[access.writes]
        sources = {
            pipe
            for pipe, place, wrote, waiter in pending
            if waiter == access.pipe and (place == writes or (wrote and place in reads))
        } - ({"S"} if access.pipe == "S" else set())
        lines = [line for each in sorted(sources) for line in self._sync(each, access.pipe)]
        rest = (each for each in pending if each[0] not in sources or each[3] != access.pipe)
        return lines, frozenset(rest)

    def _sync(self, source: str, destination: str) -> list[str]:
        if self._rng.random() < 0.05:
            return ["PipeBarrier<PIPE_ALL>();"]
        copies = 2 if self._rng.random() < 0.1 else 1
        if source == destination:
            return [f"PipeBarrier<PIPE_{source}>();"] * copies
        return _pair(f"{source}_{destination}", self._rng.randint(1, 2)) * copies

    def _maybe_holding(self, lines: list[str]) -> list[str]:
        """With a flag that is up meanwhile, on the id that an inserter would take first."""
        if self._rng.random() > 0.15:
            return lines
        first, second = _pair("_".join(self._rng.sample(_PIPES, 2)), 0)
        head = self._rng.choice(("#if 1", *self._directives))
        return [*_choice(head, [[first]]), *lines, *_choice(head, [[second]])]


def _pair(event: str, number: int) -> list[str]:
    return [f"{verb}Flag<HardEvent::{event}>(EVENT_ID{number});" for verb in ("Set", "Wait")]


def _issued(items: list[_Item]) -> _Pending:
    found: set[tuple[str, str, bool, str]] = set()
    for item in items:
        if isinstance(item, _Choice):
            found.update(*map(_issued, item.sides))
        else:
            touches = [*((each, False) for each in item.reads), (item.writes, True)]
            found.update((item.pipe, _BYTES[t], w, waiter) for t, w in touches for waiter in _PIPES)
    return frozenset(found)


def _choice(head: str, sides: list[list[str]]) -> list[str]:
    if head.startswith("#"):
        return [head, *sides[0], *(["#else", *sides[1]] if sides[1:] else []), "#endif"]
    otherwise = ["} else {", *_indented(sides[1])] if sides[1:] else []
    return [f"{head} {{", *_indented(sides[0]), *otherwise, "}"]


def _indented(lines: list[str]) -> list[str]:
    return [line if line.startswith("#") else f"    {line}" for line in lines]
