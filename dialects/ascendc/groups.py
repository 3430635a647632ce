"""The rows and types of cube groups, in which AICs serve the messages that AIVs post in GM."""

from collections.abc import Sequence
from enum import IntEnum

from xdsl.dialects.builtin import IntAttr
from xdsl.ir import Attribute, ParametrizedAttribute, TypeAttribute
from xdsl.irdl import irdl_attr_definition
from xdsl.parser import AttrParser
from xdsl.printer import Printer

from ascendir.dialects.ascendc.row import Row
from ascendir.dialects.construction import type_constructor


class CubeMsgState(IntEnum):
    """The first byte of a message."""

    FREE = 0
    VALID = 1
    QUIT = 2
    FAKE = 3


class PipeMode(IntEnum):
    SCALAR_MODE = 0
    MTE3_MODE = 1


@irdl_attr_definition
class KfcWorkspaceType(ParametrizedAttribute, TypeAttribute):
    name = "ascendc.kfc_workspace"


@irdl_attr_definition
class CubeGroupType(ParametrizedAttribute, TypeAttribute):
    """`<64>`: a `CubeResGroupHandle` whose messages have that many bytes."""

    name = "ascendc.cube_group"

    message_bytes: IntAttr

    @type_constructor()
    def __init__(self, message_bytes: int) -> None:
        super().__init__(IntAttr(message_bytes))

    @classmethod
    def parse_parameters(cls, parser: AttrParser) -> Sequence[Attribute]:
        with parser.in_angle_brackets():
            return [IntAttr(parser.parse_integer(allow_negative=False))]

    def print_parameters(self, printer: Printer) -> None:
        printer.print_string(f"<{self.message_bytes.data}>")


_SHAPE = "blockStart:int blockSize:int msgQueueSize:int"
_DESC = "desc:kfc_workspace"
_GROUP = "group:cube_group"
_MESSAGE = f"{_GROUP} msg:pointer"
_MODE = "pipeMode=0"

TYPES: tuple[type[Attribute], ...] = (KfcWorkspaceType, CubeGroupType)
ROWS: tuple[Row, ...] = (
    Row("kfc_workspace", "KfcWorkspace", "workspace:pointer", "kfc_workspace"),
    Row("kfc_workspace.get", "GetKfcWorkspace", _DESC, "pointer"),
    Row("kfc_workspace.update", "UpdateKfcWorkspace", f"{_DESC} offset:int"),
    Row("cube_group.empty", "CubeResGroupHandle", result="cube_group"),
    Row(
        "cube_group", "CubeResGroupHandle", f"workspace:pointer {_SHAPE} evtIDIn:int", "cube_group"
    ),
    # Its symbols `init` and `call` name the callback: init(objects..., tiling), which may be left
    # out, and call(objects..., init's results..., message, group), whose own results replace the
    # last of init's.
    Row(
        "create_cube_res_group",
        "CreateCubeResGroup",
        f"{_DESC} {_SHAPE} tiling:pointer objects:any*",
        "cube_group",
        call="desc blockStart blockSize msgQueueSize tiling",
        template="_ _ _ _",
        callbacks=("init", "call"),
    ),
    Row("cube_group.assign_queue", "AssignQueue", f"{_GROUP} queueId:int"),
    Row("cube_group.alloc_message", "AllocMessage", _GROUP, "pointer", template=_MODE),
    # The message's fields, its state among them, are stored through `msg` beforehand.
    Row(
        "cube_group.post_message",
        "PostMessage",
        _MESSAGE,
        "int",
        call="group msg _",
        template=_MODE,
    ),
    Row("cube_group.post_fake_msg", "PostFakeMsg", _MESSAGE, "int"),
    Row("cube_group.wait", "Wait", f"{_GROUP} offset:int", "int", template="sync=1"),
    Row("cube_group.set_quit", "SetQuit", _MESSAGE),
    Row("cube_group.free_message", "FreeMessage", f"{_MESSAGE} waitState:int?", "int"),
    Row("cube_group.set_skip_msg", "SetSkipMsg", f"{_GROUP} skipCnt:int"),
)
