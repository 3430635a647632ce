"""What each code means and how to fix it, for viewers that show a finding without the manual."""

from typing import NamedTuple

from ascendir.passes.diagnostics import Code


class Rule(NamedTuple):
    title: str
    description: str
    fix: str


RULES: dict[str, Rule] = {
    Code.RACE: Rule(
        "Unordered accesses to the same bytes",
        "Two ops touch a common byte, one writes it, and no flag or barrier orders them.",
        "Add the flag or barrier that the finding names, or run ascend-opt --auto-sync.",
    ),
    Code.POSSIBLE_RACE: Rule(
        "Unordered accesses that may overlap",
        "Two unordered ops may touch a common byte, depending on values known only at launch.",
        "Give those values with --arg, or order the two ops with ascend-opt --auto-sync.",
    ),
    Code.DEADLOCK: Rule(
        "A wait that nothing releases",
        "A wait is reached while its flag is down, or a queue has no tensor or no free buffer.",
        "Set the flag, or fill or free the queue, on every path that leads to the wait.",
    ),
    Code.FLAG_REUSE: Rule(
        "A flag is set twice",
        "A flag is set while it is up, or a buffer id is taken while it is held.",
        "Wait for the flag in between, or use another id.",
    ),
    Code.FLAG_LEAK: Rule(
        "A flag outlives the kernel",
        "When the kernel ends, a flag is up, a buffer id is held, or a tensor is still queued.",
        "Wait for it on every path before the kernel returns.",
    ),
    Code.FLAG_ID: Rule(
        "A flag id is invalid or taken",
        "An id does not exist, none is left, or a library or the toolchain uses the same one.",
        "Use an id that is free, or fewer flags at a time.",
    ),
    Code.FLAG_PAIR: Rule(
        "No flag connects these pipes",
        "This kind of core has no flag from the one pipe to the other.",
        "Pass the order on through the pipe that the finding names.",
    ),
    Code.LIBRARY_FLAG: Rule(
        "A library op may use this flag",
        "A flag is up across a library op that may set and wait for the same one.",
        "Use another id, or wait for the flag before the op.",
    ),
    Code.REDUNDANT_SYNC: Rule(
        "Sync that orders nothing",
        "The kernel is still proved without this barrier or this group of flags.",
        "Remove it, or run ascend-opt --prune-sync.",
    ),
    Code.WRONG_CORE: Rule(
        "An op on the wrong kind of core",
        "This kind of core lacks the op's pipe or memory.",
        "Move the op to a kernel or section of the other kind.",
    ),
    Code.BARRIER: Rule(
        "A barrier on the scalar pipe",
        "The scalar pipe takes no barrier, and keeps its order without one.",
        "Remove the barrier.",
    ),
    Code.OUT_OF_BOUNDS: Rule(
        "An access outside its buffer",
        "An access reaches outside its tensor, its buffer or its memory.",
        "Lower the count or the index, or make the buffer longer. InitBuffer takes bytes.",
    ),
    Code.MISALIGNED: Rule(
        "A misaligned address",
        "An address is no multiple of what its memory demands.",
        "Round the address or the offset to the alignment that the finding gives.",
    ),
    Code.MEMORY_OVERFLOW: Rule(
        "Local memory overflows",
        "The buffers, with the scratch of library calls, do not fit their memory.",
        "Use fewer or shorter buffers.",
    ),
    Code.UNFLUSHED_STORE: Rule(
        "A scalar store may still be cached",
        "A scalar store to GM reaches a DMA read or a signal with no cache flush between.",
        "Clean the cache line after the store.",
    ),
    Code.MISMATCH: Rule(
        "A wrong result",
        "After a run, a buffer differs from the expected values.",
        "Fix the kernel, or set --rtol and --atol.",
    ),
    Code.STALE_CACHE: Rule(
        "The scalar cache and GM disagree",
        "A scalar access uses a cache line that a DMA or another core also writes.",
        "Order the two and flush the line in between, or keep them in separate 64-byte lines.",
    ),
    Code.UNDEFINED_DATA: Rule(
        "A result depends on unwritten memory",
        "A store to GM or a scalar load depends on local memory that nothing has written.",
        "Load or clear the memory first.",
    ),
    Code.BAD_OPERAND: Rule(
        "The chip cannot execute this call",
        "An element type, a mode, a count or an overlap of operands is not one that the op takes.",
        "Keep to the values that the finding lists, or split the call.",
    ),
    Code.LOCAL_MEM_BAR: Rule(
        "Unordered accesses within a vector function",
        "Accesses to the same bytes of UB through different registers can pass each other.",
        "Put the LocalMemBar that the finding names between them.",
    ),
    Code.UNFINISHED_STORE: Rule(
        "An unaligned store loses its tail",
        "StoreUnAlign keeps its last partial block back, and nothing writes it.",
        "Call StoreUnAlignPost after the last store of each run of addresses.",
    ),
    Code.CORE_STATE: Rule(
        "Mask or atomic state crosses a kernel's boundary",
        "The kernel relies on the state that the last one left, or leaves its own set.",
        "Initialize the state before its first use, and restore it before the kernel returns.",
    ),
    Code.KERNEL_TYPE: Rule(
        "A call that this kernel type cannot run",
        "A cross-core call needs cores, or a scheduler, that a kernel of this type does not get.",
        "Declare the kernel type that the finding names.",
    ),
    Code.MATMUL: Rule(
        "A Matmul object is misused",
        "The calls on a Matmul object are out of order, or do not fit its type.",
        "Set the shapes and then the tensors before each product, and call End after the last.",
    ),
    Code.MISSING_SCRATCH: Rule(
        "An op lacks scratch memory",
        "A library call's tmp is too small, or a PTO op lacks the scratch tile that level 3 needs.",
        "Pass a large enough tmp. In PTO, leaving all addresses out has the tiles added for you.",
    ),
    Code.LOST_STORE: Rule(
        "Scalar stores overwrite each other's cache line",
        "Two cores store into one 64-byte line, which each writes back whole.",
        "Give each core lines of its own, or store by DMA.",
    ),
    Code.EMPTY_KERNEL: Rule(
        "Nothing was checked",
        "The kernel has no body for this chip and these settings.",
        "Give the --target or the macros for which it is written.",
    ),
    Code.ENDLESS_LOOP: Rule(
        "A loop that does not end",
        "The loop's counter wraps before its condition can fail.",
        "Give the counter a signed or wider type, or test it before it steps.",
    ),
    Code.UNSIGNED_WRAP: Rule(
        "A test for idle cores that wraps",
        "An unsigned difference is compared with 0, and wraps on a core that starts past the end.",
        "Compare before subtracting, as in start < total.",
    ),
    Code.TRIP_LIMIT: Rule(
        "A run was stopped in a loop",
        "A loop had more iterations than a run allows.",
        "Fix the loop's bound, or raise --max-trips.",
    ),
    Code.QUEUE: Rule(
        "A queue is misused",
        "A call breaks the order of AllocTensor, EnQue, DeQue and FreeTensor, or a queue's depth.",
        "Take each tensor through those four calls once, on its own queue.",
    ),
    Code.SHORT_COPY: Rule(
        "A copy leaves elements out",
        "DataCopy rounds its count down to whole blocks.",
        "Round the count up, or use DataCopyPad.",
    ),
    Code.NON_INLINE: Rule(
        "A function is not inline",
        "BiSheng's auto-sync needs every function that a kernel reaches to be inline.",
        "Declare it inline, or turn auto-sync off and write the sync out.",
    ),
    Code.PROGRAMMING_MODEL: Rule(
        "A tensor outside the programming model",
        "A tensor has no storage, or a kernel without queues relies on BiSheng's auto-sync.",
        "Give the tensor a buffer, or write the sync out with ascend-opt --cce-auto-sync.",
    ),
    Code.CUBE_GROUP: Rule(
        "A cube group breaks a rule",
        "A CubeResGroup's cores, queues or messages are outside the vendor's limits.",
        "Keep to the limit that the finding names.",
    ),
    Code.MISSING_HEADER: Rule(
        "A header that is not found may matter",
        "A condition reads an undefined macro that a missing header may define.",
        "Add the header's folder with -I, or give the macro with -D.",
    ),
    Code.UNWRITTEN_OUTPUT: Rule(
        "Part of an output is never written",
        "When the launch ends, elements of an output still hold what the memory held before.",
        "Make the tiling and the loops cover every element, the tail included.",
    ),
    Code.OPERATOR: Rule(
        "The host and the kernel are not one operator",
        "The build would not connect the operator's definition or its tiling to this kernel.",
        "Give the kernel and its file the operator's name, and add the operator with OP_ADD.",
    ),
    Code.TILING: Rule(
        "The host's tiling fails, or was not evaluated",
        "The tiling function has a fault on shapes that it accepts, or Ascendir could not run it.",
        "Handle these shapes in the tiling function, or have it return GRAPH_FAILED for them.",
    ),
    Code.BUILD_SETTING: Rule(
        "Where a setting came from",
        "With --explain, each setting that was found in the project's files is listed.",
        "Override it with a flag, or in ascendir.toml.",
    ),
    Code.BUFFERING: Rule(
        "What --auto-buffer did",
        "It says which tiles were moved, or why a better layout was not possible.",
        "Where it is a warning, raise --memory-limit or place the tiles yourself.",
    ),
    Code.BAD_COMMENT: Rule(
        "A comment that silences nothing",
        "An ignore comment names no known code, or stands on a line of its own.",
        "Put it on the finding's line, with the finding's code.",
    ),
    Code.EXPECTATION: Rule(
        "A finding differs from its expectation",
        "With --verify-diagnostics, the findings and the expected-* comments do not agree.",
        "Fix the kernel or the comment.",
    ),
    Code.ASSUMPTION: Rule(
        "An assumption is broken, or relied on",
        "A run breaks a stated assumption. As a remark, it lists those that a result needs.",
        "Change the values or the assumption.",
    ),
    Code.HANDSHAKE: Rule(
        "Signals were added between cores",
        "The cube and vector halves of the kernel shared memory, and nothing ordered them.",
        "Nothing needs fixing. The finding's notes say what else has changed or is needed.",
    ),
    Code.PROVED: Rule(
        "The kernel is proved",
        "No launch within the stated assumptions shows a fault that is checked for.",
        "Nothing needs fixing. The finding's notes give the assumptions.",
    ),
    Code.NOT_PROVED: Rule(
        "A limit of the proof was reached",
        "The kernel has too many paths, or a flag's id cannot be worked out. It has no verdict.",
        "Give unknown values with --arg, or simplify the conditions around the sync.",
    ),
    Code.INVALID_INPUT: Rule(
        "Invalid input",
        "A file cannot be read or parsed, or an argument does not fit the kernel.",
        "Follow the finding's hint.",
    ),
    Code.UNSUPPORTED: Rule(
        "Something that is not modelled",
        "The kernel uses an op, a form or a language that Ascendir lacks. It has no verdict.",
        "Follow the finding's hint, or use a form that is modelled.",
    ),
    Code.INTERNAL: Rule(
        "A bug in Ascendir",
        "Ascendir failed in a way that no input should cause.",
        "Please report the input and the command.",
    ),
}
OF_A_PLUGIN = Rule(
    "A plugin's finding",
    "A pass that was loaded as a plugin reported this.",
    "Follow the finding's notes.",
)
