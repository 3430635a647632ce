"""Each rule of queues, on both sides of its boundary, in the checker and in the simulator."""

import re

import numpy as np
import pytest

import ascendir
from ascendir.dialects.ascendc import HardEvent
from ascendir.passes.diagnostics import Code, Severity
from ascendir.passes.transforms.auto_sync import AutoSyncPass
from ascendir.passes.transforms.verify_sync import VerifySyncPass
from ascendir.text import parse_module

UB = 192 * 1024
HEAD = """!gm = !ascendc.global_tensor<*xf32>
!ub = !ascendc.local_tensor<*xf32>
func.func @k(%x: memref<?xf32, 22>, %n: i32) attributes {{ascendc.global}} {{
%pipe = ascendc.pipe
%gm = ascendc.global_tensor : !gm
ascendc.global_tensor.set_global_buffer %gm, %x : !gm, memref<?xf32, 22>
%zero = arith.constant 0.0 : f32
{}
%out = ascendc.global_tensor.subindex %gm[%c64] : !gm, i32, !gm
%p = arith.cmpi ne, %n, %c0 : i32
"""
FIRST_LINE = HEAD.count("\n") + 1
END = "}"


def kernel(parts):
    """Each part is one line, from `FIRST_LINE` on. `%c7` is the constant 7."""
    body = "\n".join(parts)
    numbers = {"0", "1", "64", *re.findall(r"%c(-?\d+)", body)}
    constants = " ".join(f"%c{n} = arith.constant {n} : i32" for n in sorted(numbers))
    return parse_module(f"{HEAD.format(constants)}{body}\nfunc.return }}", "k.mlir")


def value(given):
    return given if isinstance(given, str) else f"%c{given}"


class Queue:
    def __init__(self, name, positions, depth=1):
        self.name, self.mnemonic = f"%{name}", "que_bind" if "," in positions else "queue"
        self.parameters = f"<{positions}, {depth}>"
        self.type = f"!ascendc.{self.mnemonic}{self.parameters}"
        self.declared = f"{self.name} = ascendc.{self.mnemonic} : {self.parameters}"

    def init(self, buffers=1, length=256):
        operands = f"{self.name}, {value(buffers)}, {value(length)}"
        return f"ascendc.pipe.init_queue %pipe, {operands} : {self.type}, i32, i32"

    def __call__(self, buffers=1, length=256):
        return f"{self.declared} {self.init(buffers, length)}"

    def alloc(self, tensor="a"):
        return f"%{tensor} = ascendc.que_bind.alloc_tensor {self.name} : {self.type}, !ub"

    def alloc_in_place(self):
        return f"ascendc.que_bind.alloc_tensor_in_place {self.name}, %a : {self.type}, !ub"

    def deque(self, tensor="b"):
        return f"%{tensor} = ascendc.que_bind.deque_tensor {self.name} : {self.type}, !ub"

    def enque(self, tensor="a"):
        return f"ascendc.que_bind.enque_tensor {self.name}, %{tensor} : {self.type}, !ub"

    def free(self, tensor="a"):
        return f"ascendc.que_bind.free_tensor {self.name}, %{tensor} : {self.type}, !ub"

    def put(self, tensor="a"):
        return f"{self.alloc(tensor)} {self.enque(tensor)}"

    def drop(self, tensor="b"):
        return f"{self.deque(tensor)} {self.free(tensor)}"

    def cycle(self, times=1):
        """It leaves the free flags of that many buffers up."""
        names = [f"{self.name[1:]}_{number}" for number in range(times)]
        return " ".join(f"{self.alloc(name)} {self.free(name)}" for name in names)


Q, R, DEEP = Queue("q", "vecin"), Queue("r", "vecin"), Queue("q", "vecin", 2)
FLAT = Queue("q", "vecin", 0)
OUT, BOUND = Queue("q", "vecout"), Queue("q", "vecin, vecout")


def load(tensor="a", count=64):
    return f"ascendc.data_copy_l2 %{tensor}, %gm, {value(count)} : !ub, !gm, i32"


def store(tensor="b"):
    return f"ascendc.data_copy_l2 %out, %{tensor}, %c64 : !gm, !ub, i32"


def fill(tensor="a", count=64):
    return f"ascendc.duplicate_l2 %{tensor}, %zero, {value(count)} : !ub, f32, i32"


def part(start):
    return f"%part = ascendc.local_tensor.subindex %a[{value(start)}] : !ub, i32, !ub"


def buffer(length):
    init = f"ascendc.pipe.init_buffer %pipe, %t, {value(length)} : !ascendc.tbuf<veccalc>, i32"
    return f"%t = ascendc.tbuf : <veccalc> {init}"


def loop(iterations):
    return f"scf.for %i = %c0 to {value(iterations)} step %c1 : i32 {{"


def iterations_up_to(limit):
    return f"%rest = arith.subi %c100, %n : i32 %m = arith.minsi %rest, {value(limit)} : i32"


def ids(count, event="v_s", name="id"):
    call = f"ascendc.pipe.alloc_event_id %pipe, {event} : i32"
    return " ".join(f"%{name}{number} = {call}" for number in range(count))


def holding(*uses, length=256):
    return [Q(1, length), Q.alloc(), *uses, Q.free()]


def through(queue, producer, consumer):
    return [
        queue(),
        queue.alloc(),
        producer,
        queue.enque(),
        queue.deque(),
        consumer,
        queue.free("b"),
    ]


def flag(call, number):
    return f"ascendc.{call}_flag v_s, {value(number)} : i32"


def own_flag(number):
    return f"{flag('set', number)} {flag('wait', number)}"


IF, ELSE = "scf.if %p {", "} else {"
DECLARED = "%a = ascendc.local_tensor : !ub"
EITHER = "%e = scf.if %p -> (!ub) { scf.yield %a : !ub } else { scf.yield %b : !ub }"
V_S = f"{{event = {HardEvent.V_S:d} : i32}}"
RELEASE = f"ascendc.pipe.release_event_id %pipe, %id0 {V_S} : !ascendc.pipe, i32"
RESET = "ascendc.pipe.reset %pipe : !ascendc.pipe"
TWO_HELD = [Q.alloc(), Q.alloc("b"), Q.free(), Q.free("b")]

# What passes, what fails, and the code and part of the message. A run has %n = 0.
ERRORS = {
    "use after free": (
        [Q(), Q.alloc(), fill(), Q.free()],
        [Q(), Q.alloc(), Q.free(), fill()],
        "race: uses a tensor after FreeTensor gave it back to the queue q",
    ),
    "use of a part after free": (
        [Q(), Q.alloc(), part(8), fill("part", 8), Q.free()],
        [Q(), Q.alloc(), part(8), Q.free(), fill("part", 8)],
        "race: after FreeTensor",
    ),
    "use after free, in a loop": (
        [Q(2), loop(3), Q.alloc(), fill(), Q.free(), END],
        [Q(2), loop(3), Q.alloc(), Q.free(), fill(), END],
        "race: after FreeTensor",
    ),
    "use after free, of either tensor": (
        [Q(), R(), Q.alloc(), R.alloc("b"), EITHER, fill("e"), R.free("b"), Q.free()],
        [Q(), R(), Q.alloc(), R.alloc("b"), EITHER, R.free("b"), fill("e"), Q.free()],
        "race: after FreeTensor gave it back to the queue r",
    ),
    "use after free and the next alloc": (
        [Q(), Q.alloc(), Q.free(), Q.alloc("b"), fill("b"), Q.free("b")],
        [Q(2), Q.alloc(), Q.free(), Q.alloc("b"), fill("a"), Q.free("b")],
        "race: after FreeTensor",
    ),
    "use after free, of a tensor declared before its loop": (
        [FLAT(2), DECLARED, loop(20), FLAT.alloc_in_place(), fill(), FLAT.free(), END],
        [FLAT(2), DECLARED, loop(20), FLAT.alloc_in_place(), fill(), FLAT.free(), END, fill()],
        "race: after FreeTensor gave it back to the queue q",
    ),
    "enque after free": (
        [Q(), Q.put(), Q.drop()],
        [Q(), Q.alloc(), Q.free(), Q.enque()],
        "race: after FreeTensor",
    ),
    "empty": (
        [Q(), Q.put(), Q.drop()],
        [Q(), Q.put(), Q.drop(), Q.drop("d")],
        "deadlock: finds the queue q empty",
    ),
    "empty on one path": (
        [Q(), IF, Q.put(), END, IF, Q.drop(), END],
        [Q(), IF, Q.put(), END, Q.drop()],
        "deadlock: finds the queue q empty",
    ),
    "empty in the last iteration": (
        [DEEP(2), DEEP.put(), DEEP.put("d"), loop(2), DEEP.drop(), END],
        [DEEP(2), DEEP.put(), DEEP.put("d"), loop(3), DEEP.drop(), END],
        "deadlock: finds the queue q empty",
    ),
    "filled by one loop and drained by another": (
        [DEEP(2), loop(2), DEEP.put(), END, loop(2), DEEP.drop(), END],
        [DEEP(3), loop(3), DEEP.put(), END, loop(3), DEEP.drop(), END],
        "queue: overfills the queue q, whose depth is 2",
    ),
    "filled and drained up to a limit": (
        [DEEP(2), iterations_up_to(2), loop("%m"), DEEP.put(), END, loop("%m"), DEEP.drop(), END],
        [DEEP(3), iterations_up_to(3), loop("%m"), DEEP.put(), END, loop("%m"), DEEP.drop(), END],
        "queue: overfills the queue q, whose depth is 2",
    ),
    "too many allocs": (
        [Q(2), *TWO_HELD],
        [Q(1), *TWO_HELD],
        "deadlock: spins for ever: all 1 of the buffers of the queue q",
    ),
    "too many enques": (
        [DEEP(2), DEEP.put(), DEEP.put("d"), DEEP.drop(), DEEP.drop("e")],
        [Q(2), Q.put(), Q.put("d"), Q.drop(), Q.drop("e")],
        "queue: overfills the queue q, whose depth is 1",
    ),
    "enqueued twice": (
        [DEEP(), DEEP.put(), DEEP.deque(), DEEP.enque("b"), DEEP.drop("d")],
        [DEEP(), DEEP.put(), DEEP.enque(), DEEP.drop("d")],
        "queue: is given a tensor that is still in the queue q",
    ),
    "freed while queued": (
        [Q(), Q.put(), Q.deque(), Q.free()],
        [Q(), Q.put(), Q.free(), Q.deque()],
        "queue: is given a tensor that is still in the queue q",
    ),
    "double free": (
        [Q(), Q.alloc(), IF, Q.free(), ELSE, Q.free(), END],
        [Q(), Q.alloc(), IF, ELSE, Q.free(), END, Q.free()],
        "queue: frees a tensor of the queue q a second time",
    ),
    "another queue's tensor": (
        [Q(), R(), Q.alloc(), Q.free()],
        [Q(), R(), Q.alloc(), R.free()],
        "queue: does not come from the queue r",
    ),
    "no InitBuffer": (
        [Q(), Q.cycle()],
        [Q.declared, Q.cycle()],
        "queue: uses the queue q, which has no buffers",
    ),
    "no InitBuffer after Reset": (
        [Q(), Q.cycle(), RESET, Q.init(), Q.alloc(), Q.free()],
        [Q(), Q.cycle(), RESET, Q.alloc(), Q.free()],
        "queue: which has no buffers",
    ),
    "never dequeued": (
        [Q(), Q.put(), Q.drop()],
        [Q(), Q.put(), IF, Q.drop(), END],
        "flag-leak: enqueued and never dequeued",
    ),
    "never dequeued, of a queue within a branch": (
        [IF, R(2), R.cycle(2), ELSE, Q(), Q.put(), Q.drop(), END],
        [IF, R(2), R.cycle(2), ELSE, Q(), Q.put(), END],
        "flag-leak: ends the queue q with a tensor that was enqueued and never dequeued",
    ),
    "never dequeued, of a queue within a loop": (
        [loop(20), RESET, Q(2), Q.put(), Q.drop(), END],
        [loop(1), RESET, Q(2), Q.put(), END],
        "flag-leak: enqueued and never dequeued",
    ),
    "buffers of one queue": (
        [Q(8), Q.cycle(8)],
        [Q(9), Q.cycle(8)],
        "flag-id: gives the queue q 9 buffers, and there are event ids for 8",
    ),
    "ids of two queues": (
        [Q(4), R(4), Q.cycle(4), R.cycle(4)],
        [Q(4), R(5), Q.cycle(4), R.cycle(5)],
        "flag-id: needs a ninth event id for V->MTE2",
    ),
    "allocated ids": ([ids(8)], [ids(9)], "flag-id: finds all 8 of the event ids of V_S taken"),
    "ids allocated in a loop": (
        [loop(9), ids(1), RELEASE, END],
        [loop(9), ids(1), END],
        "flag-id: finds all 8",
    ),
    "ids allocated beside a queue": (
        [Q(2), ids(6, "v_mte2"), Q.cycle(2)],
        [Q(2), ids(7, "v_mte2"), Q.cycle(2)],
        "flag-id: needs a ninth event id for V->MTE2",
    ),
    "ids allocated after a queue": (
        [Q(2), Q.cycle(2), ids(6, "v_mte2")],
        [Q(2), Q.cycle(2), ids(7, "v_mte2")],
        "flag-id: AllocEventID needs a ninth event id for V->MTE2",
    ),
    "ids without Reset": (
        [ids(8), RESET, ids(8, name="again")],
        [ids(8), ids(1, name="again")],
        "flag-id: finds all 8",
    ),
    "id released twice": ([ids(1), RELEASE], [ids(1), RELEASE, RELEASE], "flag-id: not taken"),
    "overflow": (
        [Q(2, UB // 2)],
        [Q(2, UB // 2 + 1)],
        f"memory-overflow: brings the buffers in UB to {UB + 64} bytes, of {UB}",
    ),
    "overflow by a TBuf": (
        [Q(1, 1), buffer(UB - 32)],
        [Q(1, 1), buffer(UB - 31)],
        f"memory-overflow: to {UB + 32} bytes",
    ),
    "overflow without Reset": (
        [Q(1, UB), RESET, buffer(32)],
        [Q(1, UB), buffer(32)],
        f"memory-overflow: to {UB + 32} bytes",
    ),
    "store from VECIN": (
        through(BOUND, load(), store()),
        through(Q, load(), store()),
        "race: on MTE3 reads bytes 0-255 of UB that DataCopy on MTE2 may still be writing",
    ),
    "load into VECOUT": (
        through(OUT, fill(), store()),
        through(OUT, load(), store()),
        "race: on MTE3 reads bytes 0-255 of UB that DataCopy on MTE2 may still be writing",
    ),
    "past the end": (
        holding(fill(count=64)),
        holding(fill(count=65)),
        "out-of-bounds: touches 260 bytes of a tensor that has 256",
    ),
    "past the end of a part": (
        holding(part(56), load("part", 8)),
        holding(part(56), load("part", 16)),
        "out-of-bounds: touches 64 bytes of a tensor that has 32",
    ),
    "before the start": (
        [buffer(256), *holding(part(0), fill("part", 8))],
        [buffer(256), *holding(part(-8), fill("part", 8))],
        "out-of-bounds: starts 32 bytes before its tensor",
    ),
    "misaligned": (
        holding(part(8), fill("part", 8)),
        holding(part(7), fill("part", 8)),
        "misaligned: 32",
    ),
}
WARNINGS = {
    "never freed": (
        [Q(), Q.alloc(), Q.free()],
        [Q(), Q.alloc(), IF, Q.free(), END],
        "queue: ends the queue q with a tensor that was never freed",
    ),
    "reserved id": ([own_flag(5)], [own_flag(6)], "flag-id: uses id 6"),
    "rounded down": (
        holding(load(count=16)),
        holding(load(count=15)),
        "short-copy: leaves out its last 7",
    ),
}
RULES = ERRORS | WARNINGS


def checked(parts):
    return [each for each in VerifySyncPass().run(kernel(parts)) if each.code is not Code.PROVED]


def simulated(parts, n=0):
    run = ascendir.run(kernel(parts), [np.ones(128, np.float32), n], schedule="hostile")
    # A race in which the reader comes first also reads undefined data.
    return [each for each in run.findings if each.code is not Code.UNDEFINED_DATA]


def assert_finds(findings, expected, severity):
    code, words = expected.split(": ", 1)
    assert [(each.code, each.severity) for each in findings] == [(code, severity)], findings
    assert words in " ".join([findings[0].message, *(note.message for note in findings[0].notes)])


@pytest.mark.parametrize("judge", [checked, simulated])
@pytest.mark.parametrize("rule", RULES)
def test_boundary(rule, judge):
    passing, failing, expected = RULES[rule]
    assert judge(passing) == []
    assert_finds(judge(failing), expected, Severity.ERROR if rule in ERRORS else Severity.WARNING)


@pytest.mark.parametrize(
    ("parts", "passing", "failing", "expected"),
    [
        ([Q(2, "%n")], UB // 2, UB // 2 + 1, f"memory-overflow: to {UB + 64} bytes"),
        (holding(fill(count="%n")), 64, 65, "out-of-bounds: touches 260 bytes"),
        (holding(fill(), length="%n"), 225, 224, "out-of-bounds: a tensor that has 224"),
        (holding(part("%n"), fill("part", 8)), 56, 64, "out-of-bounds: a tensor that has 0"),
        (
            [buffer(256), *holding(part("%n"), fill("part", 8))],
            0,
            -8,
            "out-of-bounds: starts 32 bytes before its tensor",
        ),
        (holding(part("%n"), fill("part", 8)), 8, 9, "misaligned: 32"),
    ],
)
def test_values_of_the_launch(parts, passing, failing, expected):
    assert checked(parts) == [] and simulated(parts, passing) == []
    assert_finds(simulated(parts, failing), expected, Severity.ERROR)


@pytest.mark.parametrize(
    ("rule", "part_at_fault", "earlier_part"),
    [("use after free", 3, 2), ("double free", 6, 4), ("freed while queued", 2, 1)],
)
def test_a_finding_points_at_both_calls(rule, part_at_fault, earlier_part):
    (finding,) = checked(RULES[rule][1])
    lines = finding.position.line, finding.notes[0].position.line
    assert lines == (FIRST_LINE + part_at_fault, FIRST_LINE + earlier_part)


@pytest.mark.parametrize(
    ("rule", "pipes"), [("store from VECIN", "MTE2 and V"), ("load into VECOUT", "V and MTE3")]
)
def test_a_race_says_which_pipes_the_queue_orders(rule, pipes):
    expected = f"race: the tensor is from the queue q, which orders only {pipes}"
    assert_finds(checked(RULES[rule][1]), expected, Severity.ERROR)


def test_a_literal_id_may_be_one_that_was_allocated():
    def within_second_id(number):
        return checked([ids(2), flag("set", "%id1"), own_flag(number), flag("wait", "%id1")])

    assert within_second_id(2) == []
    assert_finds(within_second_id(1), "flag-id: may set the same real id", Severity.WARNING)


def test_the_inserter_takes_no_id_that_was_allocated():
    read = "%v = ascendc.local_tensor.get_value %a, %c0 : !ub, i32, f32"
    module = kernel([ids(2), *holding(fill(), read)])
    assert AutoSyncPass(cce_auto_sync=False).run(module) == []
    (inserted,) = (op for op in module.walk() if op.name == "ascendc.set_flag")
    assert inserted["id"].owner.value.value.data == 2
