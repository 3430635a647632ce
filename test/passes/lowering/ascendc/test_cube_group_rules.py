"""Each rule of cube groups, on both sides of its boundary."""

import numpy as np
import pytest

import ascendir
from ascendir.passes.diagnostics import Code, Severity
from ascendir.passes.transforms.verify_sync import VerifySyncPass
from ascendir.text import parse_module

UB = 192 * 1024
MATMUL = (
    "!ascendc.matmul<gm, 0, f16, false, 0, gm, 0, f16, false, 0, gm, 0, f32, false, 0, gm, 0, f32>"
)
FIRST_LINE = 4


def kernel(*parts, arguments=""):
    """Each part is one line, from `FIRST_LINE` on."""
    head = f"func.func @k(%ws: !bytes{arguments}) attributes {{ascendc.global}} {{"
    lines = "!bytes = memref<?xi8, 22>", head, "%pipe = ascendc.pipe", *parts, "func.return }"
    return parse_module("\n".join(lines), "k.mlir")


def constants(name, *values):
    """The ops that define those of the values that are numbers, and the names of all."""
    names = [v if isinstance(v, str) else f"%{name}{i}" for i, v in enumerate(values)]
    pairs = zip(names, values, strict=True)
    return " ".join(f"{n} = arith.constant {v} : i32" for n, v in pairs if n != v), ", ".join(names)


def group(start=0, size=2, queues=2, event=0, *, length=64, name="g"):
    ops, operands = constants(name, start, size, queues, event)
    types = f"!bytes, i32, i32, i32, i32, !ascendc.cube_group<{length}>"
    return f"{ops} %{name} = ascendc.cube_group %ws, {operands} : {types}"


def buffer(length):
    ops, operand = constants("length", length)
    init = f"ascendc.pipe.init_buffer %pipe, %b, {operand} : !ascendc.tbuf<veccalc>, i32"
    return f"{ops} %b = ascendc.tbuf : <veccalc> {init}"


def static_tensor(address):
    ops, operands = constants("place", address, 8)
    return f"{ops} %t = ascendc.local_tensor_v2 vecin, {operands} : !ascendc.local_tensor<*xf32>"


def own_flag(number):
    ops, flag = constants("flag", number)
    return f"{ops} ascendc.set_flag mte3_s, {flag} : i32 ascendc.wait_flag mte3_s, {flag} : i32"


def assign(queue):
    ops, operand = constants("queue", queue)
    return f"{ops} ascendc.cube_group.assign_queue %g, {operand} : !ascendc.cube_group<64>, i32"


WORKSPACE = "%desc = ascendc.kfc_workspace %ws : !bytes, !ascendc.kfc_workspace"
ALLOCATED = "%id = ascendc.pipe.alloc_event_id %pipe, mte3_s : i32"
OBJECT = f"%mm = ascendc.construct {MATMUL}()"
REGISTER = f"ascendc.regist_matmul_obj %pipe, %ws, %mm : !ascendc.pipe, !bytes, {MATMUL}"
EMPTY = "%g = ascendc.cube_group.empty : !ascendc.cube_group<64>"
LARGE = {"aiv_count": 1024}


def findings(parts, **options):
    found = VerifySyncPass(**options).run(kernel(*parts))
    return [each for each in found if each.severity is Severity.ERROR]


# What passes, what fails, part of the message, and the options of both.
BOUNDARIES = {
    "end": ([group(42, 4)], [group(44, 4)], "44 + 4 = 48; 48 AIVs allow 47", {}),
    "last AIC": ([group(44, 4)], [group(46, 4)], "50; 48 AIVs allow 48", {"allow_last_aic": True}),
    "other chip": ([group(36, 2)], [group(38, 2)], "40 AIVs allow 39", {"aiv_count": 40}),
    "queues": ([group(queues=48)], [group(queues=49)], "msgQueueSize 49, and there are 48", {}),
    "odd start": ([group(2)], [group(3)], "odd blockStart 3", {}),
    "odd size": ([group(0, 4)], [group(0, 3)], "odd blockSize 3", {}),
    "no AIC": ([group(0, 2)], [group(0, 0)], "blockSize 0, and so no AIC", {}),
    "negative": ([group(0)], [group(-2)], "blockStart -2, which does not fit uint8_t", {}),
    "wide start": ([group(254)], [group(256)], "blockStart 256, which does not fit", LARGE),
    "wide size": ([group(0, 254, 127)], [group(0, 256, 128)], "blockSize 256, which", LARGE),
    "wide queues": ([group(0, 10, 255)], [group(0, 10, 256)], "msgQueueSize 256, which", LARGE),
    "mask": ([group(queues=63)], [group(queues=64)], "gives one AIC 64 queues", LARGE),
    "no queue": ([group(queues=1)], [group(queues=0)], "deals out 0 as 0", {}),
    "few queues": ([group(0, 8, 4)], [group(0, 8, 3)], "deals out 3 as 1, 1, 1, 0", {}),
    "uneven queues": ([group(0, 8, 7)], [group(0, 8, 6)], "deals out 6 as 2, 2, 2, 0", {}),
    "overlap": (
        [group(0, 8, 8), group(8, 4, 8, 1, name="h")],
        [group(0, 8, 8), group(6, 4, 8, 1, name="h")],
        f"takes AICs 3 to 4 and the group of line {FIRST_LINE} takes AICs 0 to 3, so AIC 3 is",
        {},
    ),
    "overlap from below": (
        [group(4, 2), group(0, 4, 2, 1, name="h")],
        [group(2, 2), group(0, 4, 2, 1, name="h")],
        "takes AIC 1, so AIC 1 is in both",
        {},
    ),
    "no event id": ([group(event=7)], [group(event=8)], "evtIDIn 8, which is no event id", {}),
    "id of a group": (
        [group(event=2), group(2, event=3, name="h")],
        [group(event=2), group(2, event=2, name="h")],
        f"evtIDIn 2, an id of MTE3_S that the group of line {FIRST_LINE} uses",
        {},
    ),
    "id of a workspace": (
        [WORKSPACE, group(event=1)],
        [WORKSPACE, group(event=0)],
        "evtIDIn 0, an id of MTE3_S that AllocEventID or a KfcWorkspace holds",
        {},
    ),
    "allocated id": ([ALLOCATED, group(event="%id")], [ALLOCATED, group()], "evtIDIn 0", {}),
    "id of a flag": ([group(), own_flag(1)], [group(), own_flag(0)], "sets for itself", {}),
    "matmul": ([OBJECT, group()], [OBJECT, group(), REGISTER], "with REGIST_MATMUL_OBJ", {}),
    "message": ([group(length=128)], [group(length=96)], "messages of 96 bytes", {}),
    "buffer before": (
        [buffer(UB - 1664), group()],
        [buffer(UB - 1663), group()],
        f"ends at byte {UB - 1632} of UB, and a cube group takes the last 1600 + 64 bytes",
        {},
    ),
    "buffer after": (
        [group(length=128), buffer(UB - 1728)],
        [group(length=128), buffer(UB - 1696)],
        f"1600 + 128 bytes, from {UB - 1728} on",
        {},
    ),
    "static tensor": (
        [group(), static_tensor(UB - 1696)],
        [group(), static_tensor(UB - 1664)],
        f"ends at byte {UB - 1632}",
        {},
    ),
    "queue id": ([group(), assign(1)], [group(), assign(2)], "queue 2, and the group's last", {}),
    "empty handle": ([EMPTY], [EMPTY, assign(0)], "stands for no group", {}),
}


@pytest.mark.parametrize("rule", BOUNDARIES)
def test_boundary(rule):
    passing, failing, message, options = BOUNDARIES[rule]
    assert findings(passing, **options) == []
    (finding,) = findings(failing, **options)
    assert finding.code is Code.CUBE_GROUP and message in finding.message


@pytest.mark.parametrize(("target", "errors"), [("a2", 0), ("a3", 1), ("a5", 1)])
def test_only_a2(target, errors):
    messages = [each.message for each in findings([group()], target=target)]
    assert messages == [f"CubeResGroupHandle is for a2 only, and the target is {target}"] * errors


def test_overlap_points_at_both_groups():
    (finding,) = findings([group(), group(event=1, name="h")])
    assert (finding.position.line, finding.notes[0].position.line) == (FIRST_LINE + 1, FIRST_LINE)


@pytest.mark.parametrize(
    ("parts", "passing", "failing", "message"),
    [
        ([group("%n")], 44, 46, "blockSize = 48; 48 AIVs allow 47"),
        ([group("%n")], 2, 1, "odd blockStart 1"),
        ([group("%n")], 0, 256, "blockStart 256, which does not fit"),
        ([group(0, "%n")], 2, 0, "no AIC"),
        ([group(0, 8, "%n")], 7, 6, "without a queue: it deals out 6"),
        ([group(queues="%n")], 48, 49, "msgQueueSize 49"),
        ([group("%n"), group(4, 4, event=1, name="h")], 8, 6, "AIC 3 is in both"),
        ([group(), group(2, event="%n", name="h")], 1, 0, "evtIDIn 0"),
        ([WORKSPACE, group(event="%n")], 1, 0, "a KfcWorkspace holds"),
        ([group(), buffer("%n")], UB - 1664, UB - 1663, f"ends at byte {UB - 1632}"),
    ],
)
def test_values_of_the_launch(parts, passing, failing, message):
    module = kernel(*parts, arguments=", %n: i32")
    assert {each.code for each in VerifySyncPass().run(module)} == {Code.PROVED}
    assert ascendir.run(module, [np.zeros(4096, np.int8), passing]).findings == []
    (finding,) = ascendir.run(module, [np.zeros(4096, np.int8), failing]).findings
    assert finding.code is Code.CUBE_GROUP and message in finding.message


def test_groups_in_the_two_sides_of_a_branch_do_not_meet():
    module = kernel("scf.if %n {", group(), "} else {", group(name="h"), "}", arguments=", %n: i1")
    assert {each.code for each in VerifySyncPass().run(module)} == {Code.PROVED}
