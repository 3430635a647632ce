"""Each op's constructor makes what its text means, and a wrong call says what the op takes."""

import re
from pathlib import Path

import pytest
from xdsl.builder import Builder, ImplicitBuilder
from xdsl.dialects import arith, func
from xdsl.dialects.builtin import IndexType, ModuleOp, f16, f32, i1, i32, i64
from xdsl.ir import Block
from xdsl.rewriter import InsertPoint

from ascendir import Pipe, Space
from ascendir.dialects import aicore, ascendc, pto
from ascendir.dialects.ascendc import OPS, STRUCTS, TPosition
from ascendir.dialects.pto import TILE_OPS
from ascendir.text import parse_module, print_module

INDEX = IndexType()
TILE = pto.TileBufType(Space.UB, (16, 64), f32)
VIEW = pto.TensorViewType([16, 64], f32)
LOCAL = ascendc.LocalTensorType(f16)


def function_of(*types):
    function = func.FuncOp("k", (types, []))
    return function, ImplicitBuilder(function.body)


def text_of(function):
    """Which also has to parse and verify, and print the same again."""
    function.body.block.add_op(func.ReturnOp())
    text = print_module(ModuleOp([function]))
    assert print_module(parse_module(text)) == text
    return text


@pytest.mark.parametrize("dialect", [pto.PTO, ascendc.AscendC, aicore.AICore], ids=lambda d: d.name)
def test_each_op_has_a_constructor_of_its_own(dialect):
    ours = f"ascendir.dialects.{dialect.name}"
    assert [
        op.name for op in dialect.operations if not op.__init__.__module__.startswith(ours)
    ] == []


@pytest.mark.parametrize(
    ("made", "text"),
    [
        (pto.PtrType(f32), "!pto.ptr<f32>"),
        (pto.PtrType(f16, Space.UB), "!pto.ptr<f16, vec>"),
        (pto.TensorViewType([None, 8], f32), "!pto.tensor_view<?x8xf32>"),
        (
            pto.TileBufType(Space.L0C, (16, 32), f32, valid_shape=(None, 8), fractal=1024),
            "!pto.tile_buf<acc, 16x32xf32, valid=?x8, fractal=1024>",
        ),
        (pto.MultiTileBufType(TILE, 2), "!pto.multi_tile_buf<vec, 16x64xf32, count=2>"),
        (pto.StructType([i32, f32]), "!pto.struct<i32, f32>"),
        (ascendc.QueueType(TPosition.VECIN, 2), "!ascendc.queue<vecin, 2>"),
        (
            ascendc.QueBindType(TPosition.VECIN, TPosition.VECOUT),
            "!ascendc.que_bind<vecin, vecout, 1>",
        ),
        (ascendc.TBufType(), "!ascendc.tbuf<veccalc>"),
        (ascendc.AllocatorType(ascendc.Hardware.UB), "!ascendc.local_mem_allocator<1>"),
        (STRUCTS["DataCopyPadExtParams"](f32), "!ascendc.data_copy_pad_ext_params<f32>"),
        (aicore.ViewType(Space.UB, f32), "!aicore.view<ub, f32>"),
    ],
)
def test_a_type_equals_its_text(made, text):
    function = parse_module(f"func.func @k(%a: {text}) {{ return }}").body.block.first_op
    assert function.args[0].type == made


def test_a_wrong_call_of_a_type_says_what_it_takes():
    with pytest.raises(TypeError, match=r"`shape` must be tuple.*\n.*TileBufType\(space, shape,"):
        pto.TileBufType(Space.UB, 16, f32)
    with pytest.raises(TypeError, match=r"!ascendc.local_tensor: `element` must be Attribute"):
        ascendc.LocalTensorType(float)


def test_attributes_take_enums_and_ints():
    assert pto.PipeAttr(Pipe.V) == pto.PipeAttr("PIPE_V")
    assert pto.EventAttr(3) == pto.EventAttr("EVENT_ID3")
    assert pto.AddressSpaceAttr(Space.L1) == pto.AddressSpaceAttr("mat")


def test_every_pto_op_can_be_built():
    scales = pto.TileBufType(Space.FIXPIPE, (1, 16), i64)
    function, builder = function_of(pto.PtrType(f32), TILE, VIEW, INDEX, scales)
    with builder as (ptr, tile, view, n, factors):
        for flag in (pto.SetFlagOp, pto.WaitFlagOp, pto.SetFlagDynOp, pto.WaitFlagDynOp):
            flag(Pipe.MTE2, Pipe.V, 1)
        for lock in (pto.GetBufOp, pto.ReleaseBufOp, pto.GetBufDynOp, pto.ReleaseBufDynOp):
            lock(Pipe.V, 3)
        for event in (pto.RecordEventOp, pto.WaitEventOp):
            event("TLOAD", "TVEC", 0)
        for signal in (pto.SyncSetOp, pto.SetCrossBlockOp, pto.SetIntraBlockOp):
            signal(Pipe.FIX, 2)
        for signal in (pto.SyncWaitOp, pto.WaitCrossBlockOp, pto.WaitIntraBlockOp):
            signal(Pipe.V, n)
        pto.BarrierOp(Pipe.ALL), pto.BarrierSyncOp("TVEC"), pto.TSyncOp([tile])
        pto.SetFftsOp(ptr), pto.SyncAllOp("mix"), pto.SyncAllOp("aiv_only", ptr, 4)
        pto.CacheInvalidOp(), pto.FenceOp("gm"), pto.TrapOp(), pto.PrintOp("%d", n)

        pto.MultiTileGetOp(pto.AllocMultiTileOp(pto.MultiTileBufType(TILE, 2), 0), 1)
        pto.AllocTileOp(TILE), pto.DeclareTileOp(TILE), pto.DeclareGlobalOp(VIEW)
        pto.SubviewOp(tile, [n, 0], (8, 64), valid=(4, n))
        pto.ReshapeOp(tile, pto.TileBufType(Space.UB, (32, 32), f32))
        pto.BitcastOp(tile, pto.TileBufType(Space.UB, (16, 64), i32))
        pto.SetValidShapeOp(tile, n, 8), pto.GetValidShapeOp(tile), pto.AssignOp(tile, 512)
        pto.TileAddressOp(tile), pto.ValidRowsOp(tile), pto.ValidColsOp(tile)
        pto.GetBlockIdxOp(), pto.GetBlockNumOp(), pto.GetSubblockIdxOp(), pto.GetSubblockNumOp()
        pto.SectionCubeOp(), pto.SectionVectorOp()
        with ImplicitBuilder(pto.FusionRegionOp([TILE]).body):
            pto.YieldOp(tile)

        whole = pto.MakeTensorViewOp(pto.AddPtrOp(ptr, 4), [n, 64], [64, 1], layout="nd")
        part = pto.PartitionViewOp(whole, [0, 0], [n, 64])
        pto.GetViewDimOp(part, 0), pto.GetViewStrideOp(whole, 1), pto.ViewAddressOp(whole)
        pto.IntToPtrOp(pto.PtrToIntOp(ptr, i64), ptr.type), pto.CastPtrOp(ptr, pto.PtrType(i32))
        pto.StoreScalarOp(ptr, 1, pto.LoadScalarOp(ptr, 0)), pto.GetValOp(tile, 3)
        array = pto.DeclareLocalArrayOp(pto.LocalArrayType([4], i32))
        pto.LocalArraySetOp(array, [0], 7), pto.LocalArrayGetOp(array, [n])
        struct = pto.DeclareStructOp(pto.StructType([i32, f32]))
        pto.StructSetOp(struct, [1], 0.5), pto.StructGetOp(struct, [0])
        ids = pto.DeclareEventIdArrayOp(2)
        pto.EventIdArraySetOp(ids, 0, 1), pto.EventIdArrayGetOp(ids, n)

        (
            pto.CommPutOp(view, part, tile, atomic_type="atomic_add"),
            pto.CommGetOp(view, part, tile, tile),
        )
        for collective in (pto.CommBroadcastOp, pto.CommScatterOp, pto.CommGatherOp):
            collective(view, tile, group=[part, part], root=1)
        pto.CommReduceOp(view, tile, tile, group=[part], root=0, reduction="sum")
        (
            pto.CommNotifyOp(view, 1, "set"),
            pto.CommWaitOp(view, 1, "ge"),
            pto.CommTestOp(view, 1, "eq"),
        )
        session = pto.BuildAsyncSessionOp(tile, ptr)
        pto.WaitAsyncEventOp(pto.PutAsyncOp(view, part, session), session)
        pto.PollAsyncEventOp(pto.GetAsyncOp(view, part, session), session)
        context = pto.MakePrefetchContextOp(ptr)
        pto.GetPrefetchSessionOp(context), pto.PrefetchAsyncOp(view, context)

        slots = pto.ReserveBufferOp("slots", 4096, Space.UB)
        pto.ImportReservedBufferOp("slots", "peer")
        for end in (pto.AicInitializePipeOp, pto.AivInitializePipeOp):
            end(dir_mask=1, slot_size=512, c2v_consumer_buf=slots)
        pto.InitializeL2G2LPipeOp(ptr, slots, dir_mask=1, slot_size=512, slot_num=8)
        queue = pto.InitializeL2LPipeOp(slots, dir_mask=2, slot_size=512, slot_num=8, flag_base=0)
        pto.PushOp(tile, queue), pto.PopOp(tile, queue, split=1, aiv_subblockid=0)
        pto.FreeOp(queue), pto.AllocSlotOp(view, queue)
        pto.AllocSlotToAicOp(VIEW), pto.AllocSlotToAivOp(VIEW, id=1)
        pto.PushToAicOp(tile), pto.PushToAivOp(tile), pto.FreeFromAicOp(), pto.FreeFromAivOp(view)
        pto.PopFromAicOp(TILE), pto.PopFromAivOp(TILE, n, 64)
        pto.SetQuantScalarOp(0.5), pto.SetQuantVectorOp(factors)
    built = {type(op) for op in function.walk()}
    assert set(pto.PTO.operations) - built == set(TILE_OPS.values())
    text = text_of(function)
    assert "-> !pto.partition_tensor_view<?x64xf32>" in text
    assert "-> !pto.tile_buf<vec, 8x64xf32, valid=4x?>" in text
    assert 'pto.get_buf "PIPE_V", 3, 0' in text
    assert re.search(r"size = 4096, location = #pto.address_space<vec>, auto = true", text)


def test_a_tile_op_is_rebuilt_from_the_operands_and_keywords_of_its_text():
    text = (Path(__file__).parent / "pto/tile-ops.pto").read_text()
    parsed = [op for op in parse_module(text).walk() if isinstance(op, pto.TileOp)]
    assert parsed
    for op in parsed:
        form = op._layout.form
        values = op._in_text_order(op._layout)
        ins, outs = values[: len(form.ins)], values[len(form.ins) :]
        options = {
            name: each.data if isinstance(each, pto.KeywordAttr) else each
            for name, each in op.attributes.items()
            if name != "operandSegmentSizes"
        }
        options |= zip(form.named, outs[len(form.outs) :], strict=True)
        built = type(op)(ins, outs[: len(form.outs)], no_tmp=form.says_no_tmp, **options)
        assert (list(built.operands), built.attributes) == (list(op.operands), op.attributes)


def test_a_number_takes_the_type_that_its_place_asks_for():
    with function_of(TILE, LOCAL)[1] as (tile, local):
        scaled = TILE_OPS["tmuls"](ins=[tile, 2], outs=tile)
        added = OPS["adds_l2"](dst=local, src=local, scalar=0.5, count=128)
        mask = OPS["exp_l1"](
            local, local, [2**64 - 1, 0], 1, ascendc.ConstructOp(STRUCTS["UnaryRepeatParams"]())
        )
    assert scaled.operand_in(pto.Role.SCALAR).type == f32
    assert (added["scalar"].type, added["count"].type) == (f16, i32)
    assert mask.all("mask")[0].type == i64


def sample_type(kind):
    types = {each.name.removeprefix("ascendc."): each for each in ascendc.TYPES}
    known = {
        **dict.fromkeys(("local", "tensor"), LOCAL),
        **dict.fromkeys(("int", "any"), i32),
        "global": ascendc.GlobalTensorType(f16),
        "scalar": f16,
        "float": f32,
        "pointer": ascendc.pointer_to(f16),
        "queue": ascendc.QueueType(TPosition.VECIN),
        "allocator": ascendc.AllocatorType(ascendc.Hardware.UB),
        "cube_group": ascendc.CubeGroupType(64),
        "matmul": ascendc.MatmulType(*[ascendc.Matrix(TPosition.GM, 0, f16)] * 4),
    }
    return known.get(kind) or types[kind]()


def test_every_api_call_can_be_built_by_its_operands_names():
    kinds = sorted({slot.kinds[0] for op in OPS.values() for slot in op.ROW.slots})
    function, builder = function_of(*map(sample_type, kinds))
    with builder as arguments:
        values = dict(zip(kinds, arguments, strict=True))
        for op in OPS.values():
            row = op.ROW
            given = {slot.name: values[slot.kinds[0]] for slot in row.slots if not slot.count}
            options = {name: next(iter(members)) for name, members in row.enums.items()}
            options |= {token[1:]: 0 for token in row.tokens or () if token[0] == "#"}
            result = sample_type(row.result.split("|")[0]) if row.result else None
            built = op(**given, **options, result_type=result)
            assert {name: built[name] for name in given} == given


def test_api_options_take_pipes_names_and_bools():
    function, builder = function_of(LOCAL)
    with builder as (local,):
        OPS["set_flag"](0, event=(Pipe.MTE2, Pipe.V))
        OPS["wait_flag"](0, event="mte2_v")
        OPS["pipe_barrier"](pipe=Pipe.ALL)
        unmasked = OPS["add_l2"](local, local, local, 8, isSetMask=False)
        assert OPS["ascend_is_aiv"]().result.type == i1
        assert OPS["local_tensor.get_value"](local, 0).result.type == f16
        assert OPS["local_tensor.subindex"](local, 16).result.type == LOCAL
    assert unmasked.number("isSetMask", default=1) == 0
    text = text_of(function)
    assert text.count("_flag mte2_v, %") == 2 and "pipe_barrier pipe_all" in text


def test_named_fields_never_select_another_constructor():
    """Eight operands mean (m, n, k, isBias, fmOffset, ...), and fmOffset is the eighth field."""
    with function_of()[1]:
        made = ascendc.ConstructOp(STRUCTS["MmadParams"](), m=16, n=32, k=48, fmOffset=5)
    numbers = [each.owner.value.value.data for each in made.values]
    assert numbers == [16, 32, 48, 0, 0, 1, 0, 5, 0]


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (
            lambda t, u: TILE_OPS["tadd"](ins=t, outs=t),
            "pto.tadd: no form fits|ins(tile, tile) outs(",
        ),
        (lambda t, u: TILE_OPS["texp"](src=t), "pto.texp: missing a required argument: 'ins'"),
        (lambda t, u: TILE_OPS["tcvt"](t, t, mode="FLOOR"), "mode='FLOOR' is no option|rmode"),
        (lambda t, u: TILE_OPS["tcvt"](t, t, rmode="down"), "pto.tcvt:|one of NONE, RINT"),
        (lambda t, u: pto.MakeTensorViewOp(t, [1], [1]), "type !pto.ptr|(ptr, shape, strides,"),
        (lambda t, u: pto.AllocTileOp(t), "pto.alloc_tile: `tile` must be TileBufType"),
        (lambda t, u: pto.SetFlagOp(Pipe.V, Pipe.S), "pto.set_flag:|'event_id'|SetFlagOp(source,"),
        (lambda t, u: pto.BarrierOp(3), "pto.barrier: `pipe` must be Pipe, not 3"),
        (lambda t, u: pto.ValidRowsOp(u), "pto.tile_valid_rows:|pto.tile_buf"),
        (
            lambda t, u: pto.ValidRowsOp(pto.GetValidShapeOp(t)),
            "pto.tile_valid_rows:|single result",
        ),
        (
            lambda t, u: OPS["add_l2"](u, u, u),
            "ascendc.add_l2: its operand `count` is missing|src0: local",
        ),
        (lambda t, u: OPS["add_l2"](u, u, t, 8), "its src1 must be local"),
        (lambda t, u: OPS["exp_l2"](u, source=u), "no operand or option `source`"),
        (lambda t, u: OPS["pipe_barrier"](pipe="Q"), "`pipe` must be one of PIPE_S"),
        (lambda t, u: OPS["queue"](), "give `result_type`"),
        (
            lambda t, u: ascendc.ConstructOp(STRUCTS["DataCopyParams"](), rows=1),
            "fields blockCount",
        ),
        (
            lambda t, u: aicore.CopyOp(Pipe.MTE2, "copy", t, [t]),
            "aicore.copy: `ins` must be Sequence",
        ),
        (lambda t, u: aicore.ViewOp(f32, 0, [1], [1]), "`view_type` must be ViewType, not f32"),
        (lambda t, u: aicore.VectorOp(Pipe.V, 3, [], []), "`operation` must be str, not 3"),
        (lambda t, u: aicore.VectorOp(Pipe.M, "exp", [], []), "it runs on V, not on M"),
        (lambda t, u: aicore.BarrierOp("Q"), "aicore.barrier:|BarrierOp(pipe)"),
    ],
)
def test_a_wrong_call_names_the_op_and_what_it_takes(call, words):
    function, builder = function_of(TILE, LOCAL)
    with builder as arguments, pytest.raises(TypeError, match="\n  it takes ") as caught:
        call(*arguments)
    assert [each for each in words.split("|") if each not in str(caught.value)] == []
    name = str(caught.value).partition(":")[0]
    assert name not in [op.name for op in function.walk()]


def test_an_explicit_builder_takes_values_and_refuses_numbers():
    builder = Builder(InsertPoint.at_end(block := Block()))
    address = builder.insert(arith.ConstantOp.from_int_and_width(0, i64))
    builder.insert(pto.AllocTileOp(TILE, address))
    assert [op.name for op in block.ops] == ["arith.constant", "pto.alloc_tile"]
    with pytest.raises(TypeError, match="only within an ImplicitBuilder"):
        pto.AllocTileOp(TILE, 0)
