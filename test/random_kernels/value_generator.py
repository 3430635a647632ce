"""Kernels whose many handles alias a few addresses, as PyPTO writes them, for `--auto-buffer`."""

from kernel_generator import CubeWriter, Loop, VectorWriter


class Aliasing:
    """Most handles are new, and most ops take what the op before them gave."""

    def __init__(self, number, target):
        super().__init__(number, target)
        self.ops_left += 6
        self.tile_count = self.pick(2, 3, 4)

    def address(self, kind):
        size, alignment = self.tiles[kind]
        return self.number(0, self.tile_count - 1) * size + alignment * self.one_in(10)

    def handle(self, kind, address, valid=""):
        at = self.declare(f"%at{address}", f"arith.constant {address} : i64")
        if not valid and kind == self.main and self.one_in(12):
            other = self.tile_at(kind, address + self.tiles[kind][0])
            sides = f"{self.handle(kind, address)}, {other}"
            return self.value(f"arith.select {self.condition()}, {sides} : !{kind}")
        if not valid and self.one_in(3):
            return self.tile_at(kind, address)
        return self.value(f"pto.alloc_tile addr = {at} {valid} : !{kind}")

    def tile(self, kind):
        return super().tile(kind) if self.one_in(25) else self.handle(kind, self.address(kind))

    def nests(self):
        rare = [self.while_loop, self.primed_loop, self.carrying_loop]
        return [self.for_loop] * 6 + [self.branch] * 2 + [self.short_loop] * 3 + rare

    def short_loop(self):
        """Its slots may also follow the loops around it."""
        upper = self.constant(2, 3, 4)
        with self.loop(bounds=Loop(self.name(), self.constant(0), upper, self.constant(1))):
            self.statements(1, 3)


class VectorValues(Aliasing, VectorWriter):
    def types(self):
        more = {"row": "vec, 1x64xf32", "ragged": "vec, 4x16xf32, valid=?x?"}
        return super().types() | more

    def leaves(self):
        plain = [self.load, self.store_tile, self.add, self.scalar_in_tile]
        return [self.hand_on] * 3 + [self.chain] * 8 + plain

    def chain(self):
        """A load, a few steps in place or not, and a store."""
        at = self.address("vec")
        self.load(self.handle("vec", at))
        for _ in range(self.number(0, 3)):
            target = at if self.one_in(2) else self.address("vec")
            steps = [self.negate, self.negate, self.accumulate, self.reinterpret, self.patch]
            self.pick(*steps, self.ragged, self.sometimes)(at, target)
            at = target
        self.store("vec", self.handle("vec", at))

    def hand_on(self):
        """Each iteration leaves a tile to the next, wholly or under a growing number of rows."""
        size = self.tiles["vec"][0]
        state, seen, other = ((self.tile_count + number) * size for number in range(3))
        if is_primed := self.one_in(2):
            self.load(self.handle("vec", state))
        with self.loop() as loop:
            rows = self.arith("minsi", loop.counter, self.constant(4))
            valid = f"valid_row = {rows} valid_col = {self.constant(16)}"
            grows = self.one_in(2)
            self.load(self.handle("vec", seen))
            has_state = self.compare("sge" if is_primed else "sgt", loop.counter, loop.lower)
            with self.region(f"scf.if {has_state} {{"):
                self.negate(state, seen, *(("ragged", (valid, valid)) if grows else ()))
            self.store("vec", self.handle("vec", seen))
            self.load(self.handle("vec", state))
            if grows:
                self.negate(seen, state, "ragged", (valid, valid))
            for _ in range(self.number(1, 3)):
                self.load(self.handle("vec", other))
                self.store("vec", self.handle("vec", other))

    def are_in_step(self, *addresses):
        """Whether the tiles coincide or lie apart, as those of an elementwise op must."""
        return len({address % self.tiles["vec"][0] for address in addresses}) == 1

    def negate(self, at, target, kind="vec", valid=("", "")):
        source, result = self.handle(kind, at, valid[0]), self.handle(kind, target, valid[1])
        name = "tneg" if self.are_in_step(at, target) else "tmov"
        self.op(f"pto.{name} ins({source} : !{kind}) outs({result} : !{kind})")

    def accumulate(self, at, target):
        addresses = at, self.address("vec"), target
        left, right, result = (self.handle("vec", address) for address in addresses)
        name = "tadd" if self.are_in_step(*addresses) else "tpartadd"
        self.op(f"pto.{name} ins({left}, {right} : !vec, !vec) outs({result} : !vec)")

    def reinterpret(self, at, target):
        self.negate(at, target, "row")

    def patch(self, at, target):
        def piece(address):
            row = self.constant(0, 2)
            if self.loops and self.one_in(2):
                row = self.arith("remui", self.counter(), self.constant(2, 3))
            where = f"{self.handle('vec', address)}[{row}, {self.constant(0, 8)}]"
            return self.value(f"pto.subview {where} sizes [2, 8] : !vec -> !piece")

        self.op(f"pto.tmov ins({piece(at)} : !piece) outs({piece(target)} : !piece)")

    def valid_shape(self):
        rows = self.pick("%n", "%m", *(loop.counter for loop in self.loops))
        rows = self.arith("minsi", rows, self.constant(4))
        return f"valid_row = {rows} valid_col = {self.constant(16)}"

    def ragged(self, at, target):
        """Some rows pass through a third place, and the same rows or others come back."""
        first, between = self.valid_shape(), self.address("vec")
        second = self.valid_shape() if self.one_in(3) else first
        self.negate(at, between, "ragged", (first, first))
        self.negate(between, target, "ragged", (second, second))

    def sometimes(self, at, target):
        with self.region(f"scf.if {self.condition()} {{"):
            self.negate(at, target)


class CubeValues(Aliasing, CubeWriter):
    def leaves(self):
        return [self.chain] * 6 + [self.load, self.move, self.multiply, self.store_result]

    def chain(self):
        operands = []
        for kind in ("left", "right"):
            at = self.address("mat")
            self.load(self.handle("mat", at))
            operands.append(self.move(self.handle("mat", at), kind))
        acc = self.multiply(*operands, may_accumulate=self.one_in(3))
        if not self.one_in(4):
            self.store("acc", acc)


def value_kernel(number):
    writer = VectorValues if number(0, 3) < 3 else CubeValues
    return writer(number, ("a3", "a5")[number(0, 1)]).kernel()
