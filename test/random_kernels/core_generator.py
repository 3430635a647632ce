"""Random PTO kernels for several cores, without the sync within a core.

`halves` have sections that hand rows over through GM without any signal, and come with what they
compute in program order. `blocks` share buffers out by their block's number, rightly or wrongly.
`queues` push and pop tiles in nested loops.
"""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

ROW, SLOTS, MOST_BLOCKS = 64, 24, 5
"""A slot is two rows. Each block has that many slots of each buffer."""
BUFFERS = "a", "b", "c"
_ARGUMENTS = ", ".join(f"%{each}: !pto.ptr<f32>" for each in BUFFERS)
_L1 = "!pto.tile_buf<mat, 2x64xf32>"
_ACC = "!pto.tile_buf<acc, 16x16xf32, blayout=col_major, slayout=row_major, fractal=1024>"


@dataclass
class CoreKernel:
    text: str
    target: str = "a3"
    compute: Callable | None = None
    """Applies the kernel to the arrays of its buffers, for `n` and a number of blocks."""


@dataclass
class _Text:
    random: object
    lines: list = field(default_factory=list)
    count: int = 0

    def value(self, op, *operands, kind="index"):
        self.count += 1
        self.lines.append(f"%v{self.count} = arith.{op} {', '.join(operands)} : {kind}")
        return f"%v{self.count}"

    def number(self, number):
        return self.value("constant", str(number))

    def sum(self, *terms):
        """Of pairs of a value, or None for 1, and its factor."""
        total = self.number(sum(factor for name, factor in terms if name is None))
        for name, factor in (each for each in terms if each[0] and each[1]):
            total = self.value("addi", total, self.value("muli", name, self.number(factor)))
        return total

    def place(self, name, op):
        self.lines += [
            f"%{name}64 = pto.{op}",
            f"%{name} = arith.index_cast %{name}64 : i64 to index",
        ]

    def view(self, buffer, start, rows, cols=ROW):
        self.count += 1
        name, kind = f"%w{self.count}", f"!pto.partition_tensor_view<{rows}x{cols}xf32>"
        shape = f"[{self.number(rows)}, {self.number(cols)}]"
        whole = "!pto.tensor_view<?x?xf32>"
        self.lines += [
            f"{name}p = pto.addptr %{buffer}, {start} : !pto.ptr<f32> -> !pto.ptr<f32>",
            f"{name}t = pto.make_tensor_view {name}p, shape = {shape}, "
            f"strides = [{self.number(cols)}, %one] : {whole}",
            f"{name} = pto.partition_view {name}t, offsets = [%zero, %zero], sizes = {shape} "
            f": {whole} -> {kind}",
        ]
        return f"{name} : {kind}"

    def tile(self, kind):
        self.count += 1
        self.lines.append(f"%t{self.count} = pto.alloc_tile : {kind}")
        return f"%t{self.count} : {kind}"

    def loop(self, first, end, step="%one"):
        self.count += 1
        self.lines.append(f"scf.for %i{self.count} = {first} to {end} step {step} {{")
        return f"%i{self.count}"

    def branch(self, predicate, left, right):
        self.lines.append(f"scf.if {self.value(f'cmpi {predicate},', left, right)} {{")

    def start(self, name="k", kind=None):
        attributes = f"attributes {{pto.kernel_kind = #pto.kernel_kind<{kind}>}}" if kind else ""
        self.lines += [
            f"func.func @{name}({_ARGUMENTS}, %sync: !pto.ptr<i32>, %n: index) {attributes} {{",
            "%zero = arith.constant 0 : index",
            "%one = arith.constant 1 : index",
            "%more = arith.constant 1.0 : f32",
        ]
        self.place("block", "get_block_idx")

    def end(self):
        self.lines += ["return", "}"]
        return "\n".join(self.lines) + "\n"


class _Halves(_Text):
    """Each method writes some ops, and returns a function that does the same to arrays."""

    def slot(self, loops):
        """In terms of the counters around it. Loops run at most four times."""
        random, base = self.random, self.random.choice((0, 0, 2, 8))
        if not loops or random.random() < 0.3:
            return self.number(base), lambda _: base
        counter, ring = random.choice(loops), random.choice((2, 2, 3, 8))
        index = self.value("remui", counter, self.number(ring))
        return self.sum((index, 1), (None, base)), lambda known: base + known[counter] % ring

    def transfer(self, loops, is_cube):
        is_split = self.is_split and not is_cube
        rows, places, views = 1 if is_split else 2, [], []
        for buffer in self.random.choices(BUFFERS, k=2):
            slot, number = self.slot(loops)
            terms = ("%block", 2 * ROW * SLOTS), (slot, 2 * ROW), ("%sub", ROW * is_split)
            views.append(self.view(buffer, self.sum(*terms), rows))
            places.append((buffer, number))
        tile = self.tile(_L1 if is_cube else f"!pto.tile_buf<vec, {rows}x64xf32>")
        name, kind = tile.split(" : ")
        self.lines.append(f"pto.tload ins({views[0]}) outs({tile})")
        self.lines += [f"pto.tadds ins({name}, %more : {kind}, f32) outs({tile})"] * (not is_cube)
        self.lines.append(f"pto.tstore ins({tile}) outs({views[1]})")

        def compute(arrays, known):
            (source, first), (result, second) = places
            arrays[result][:, second(known)] = arrays[source][:, first(known)] + (not is_cube)

        return compute

    def section(self, loops, is_cube):
        self.lines.append(f"pto.section.{'cube' if is_cube else 'vector'} {{")
        steps = [self.transfer(loops, is_cube) for _ in range(self.random.choice((1, 1, 2)))]
        self.lines.append("}")
        return _in_turn(steps)

    def statement(self, loops):
        random, choice = self.random, self.random.random()
        if choice < 0.3 and len(loops) < 2:
            trips = random.choice((None, None, 2, 3))
            counter = self.loop("%zero", self.number(trips) if trips else "%n")
            body = self.block((*loops, counter))
            self.lines.append("}")
            return lambda arrays, known: [
                body(arrays, {**known, counter: each}) for each in range(trips or known["%n"])
            ]
        if choice < 0.4:
            tested, bound = random.choice(("%n", *loops)), random.randint(1, 2)
            self.branch("slt", tested, self.number(bound))
            then = self.section(loops, random.random() < 0.5)
            self.lines.append("} else {")
            otherwise = self.block(loops, random.randint(0, 2))
            self.lines.append("}")
            return lambda arrays, known: (then if known[tested] < bound else otherwise)(
                arrays, known
            )
        return self.section(loops, random.random() < 0.5)

    def block(self, loops, length=2):
        return _in_turn([self.statement(loops) for _ in range(length)])


def _in_turn(steps):
    return lambda arrays, known: [step(arrays, known) for step in steps]


def halves(random):
    text = _Halves(random)
    text.is_split = random.random() < 0.75
    text.start()
    if text.is_split:
        text.place("sub", "get_subblock_idx")
    steps = [text.section((), True), text.block((), random.randint(1, 2)), text.section((), False)]

    def compute(buffers, n, blocks):
        shape = MOST_BLOCKS, SLOTS, 2 * ROW
        arrays = {name: buffers[name].reshape(shape)[:blocks] for name in BUFFERS}
        _in_turn(steps)(arrays, {"%n": n})

    return CoreKernel(text.end(), compute=compute)


class _Blocks(_Text):
    def offset(self, counter, is_store):
        """Mostly the block's own part. A load more often looks at another's."""
        random, block = self.random, "%block"
        if random.random() < (0.04 if is_store else 0.4):
            following = self.value("remui", self.sum((block, 1), (None, 1)), "%blocks")
            block = random.choice((None, following, self.value("divui", block, self.number(2))))
        if counter and self.is_cyclic:
            return self.sum((counter, self.tile_length))
        stride = self.tile_length * 4 - 8 * (random.random() < 0.04)
        return self.sum((block, stride * bool(block)), (counter, self.tile_length * bool(counter)))

    def transfer(self, counter):
        random = self.random
        source, result = random.choices(BUFFERS, k=2)
        if random.random() < 0.2:
            return self.scalars(counter, source, result)
        length = self.tile_length + 8 * (random.random() < 0.04)
        tile = self.tile(f"!pto.tile_buf<vec, 1x{length}xf32>")
        views = [
            self.view(b, self.offset(counter, s), 1, length) for b, s in ((source, 0), (result, 1))
        ]
        self.lines.append(f"pto.tload ins({views[0]}) outs({tile})")
        self.lines.append(f"pto.tstore ins({tile}) outs({views[1]})")

    def scalars(self, counter, source, result):
        flush = "pto.cmo.cacheinvalid all #pto.address_space<gm>"
        here, there = self.offset(counter, False), self.offset(counter, True)
        self.lines += [flush] * (self.random.random() < 0.8)
        self.lines.append(f"{here}x = pto.load_scalar %{source}[{here}] : !pto.ptr<f32> -> f32")
        self.lines.append(f"pto.store_scalar {here}x, %{result}[{there}] : !pto.ptr<f32>, f32")
        self.lines += [flush] * (self.random.random() < 0.8)

    def phase(self):
        random, shape = self.random, self.random.choice(("once", "own", "cyclic", "guarded"))
        self.is_cyclic, counter = shape == "cyclic", None
        if shape == "guarded":
            self.branch(
                random.choice(("eq", "slt", "sge")), "%block", self.number(random.randint(0, 2))
            )
        elif shape == "cyclic":
            counter = self.loop("%block", self.sum(("%n", 3)), "%blocks")
        elif shape == "own":
            counter = self.loop("%zero", self.number(random.choice((2, 4, 4, 4, 4, 5))))
        self.transfer(counter)
        if shape != "once" and random.random() < 0.05:
            self.barrier()
        self.lines += ["}"] * (shape != "once")

    def barrier(self):
        random, cores = self.random, "core_type = #pto.sync_core_type<aiv_only>"
        choice = random.random()
        if choice < 0.5:
            self.lines.append(f"pto.syncall() mode = #pto.sync_all_mode<hard>, {cores}")
        elif choice < 0.6:
            self.lines.append(
                f"pto.syncall(%sync : !pto.ptr<i32>) mode = #pto.sync_all_mode<soft>, {cores}"
            )
        else:
            number, pipe = random.randint(0, 1), random.choice(("MTE3",) * 4 + ("MTE2", "V"))
            self.lines.append(f"pto.sync.set <PIPE_{pipe}>, {number} {{ffts_mode = 0 : i32}}")
            self.lines.append(f"pto.sync.wait <PIPE_MTE2>, {number}")


def blocks(random):
    text = _Blocks(random)
    text.tile_length = random.choice((8, 16, 64, 64))
    text.start(kind="vector")
    text.place("blocks", "get_block_num")
    has_rounds = random.random() < 0.3
    if has_rounds:
        text.loop("%zero", "%n")
    for number in reversed(range(random.randint(1, 3))):
        text.phase()
        if (number or has_rounds) and random.random() < 0.9:
            text.barrier()
    text.lines += ["}"] * has_rounds
    return CoreKernel(text.end())


def _nest(random, depth=0):
    """Loops and branches, as lists, around the numbers of tiles that are handed over."""
    if depth == 2 or random.random() < 0.3 * depth:
        return random.choice((1, 1, 2))
    kind = random.choice(("%n", "%n", 3, 5, "if"))
    return [kind, *(_nest(random, depth + 1) for _ in range(random.choice((1, 1, 2))))]


def _write_nest(text, nest, step, counter="%n"):
    if isinstance(nest, int):
        return [step() for _ in range(nest)]
    kind, *inner = nest
    if kind == "if":
        text.branch("sge", counter, "%one")
    else:
        counter = text.loop("%zero", kind if kind == "%n" else text.number(kind))
    for each in inner:
        _write_nest(text, each, step, counter)
    text.lines.append("}")


def queues(random):
    target, slots = random.choice(("a3", "a5")), random.choice((1, 2, 4, 8))
    nests, text = [_nest(random) for _ in range(random.choice((1, 1, 2)))], _Text(random)

    def push():
        text.lines.append(f"pto.tpush_to_aiv({text.tile(_ACC)}) {{split = 1}}")

    def pop():
        text.count += 1
        name, kind = f"%p{text.count}", "!pto.tile_buf<vec, 8x16xf32>"
        text.lines.append(f"{name} = pto.tpop_from_aic {{split = 1}} -> {kind}")
        result = text.tile(kind)
        text.lines.append(f"pto.tadds ins({name}, %more : {kind}, f32) outs({result})")
        text.lines.append("pto.tfree_from_aic {split = 1}")
        view = text.view("b", text.sum(("%block", 256), ("%sub", 128)), 8, 16)
        text.lines.append(f"pto.tstore ins({result}) outs({view})")

    for kind, prefix, step in (("cube", "aic", push), ("vector", "aiv", pop)):
        text.start(kind, kind)
        text.place("sub", "get_subblock_idx")
        start = text.sum(("%block", 256 * slots))
        text.lines += [
            f"%ring = pto.addptr %a, {start} : !pto.ptr<f32> -> !pto.ptr<f32>",
            "%local = arith.constant 65536 : i32",
            f"pto.{prefix}_initialize_pipe {{dir_mask = 1, slot_size = 1024, slot_num = {slots}}} ("
            + "gm_slot_buffer = %ring : !pto.ptr<f32>, " * (target == "a3")
            + "c2v_consumer_buf = %local : i32, v2c_consumer_buf = %local : i32)",
        ]
        for each in nests:
            _write_nest(text, each, step)
        text.end()
    return CoreKernel("\n".join(text.lines) + "\n", target)


def buffers():
    size = MOST_BLOCKS * SLOTS * 2 * ROW
    arrays = {name: np.arange(size, dtype=np.float32) + n * size for n, name in enumerate(BUFFERS)}
    return arrays | {"sync": np.zeros(16, np.int32)}
