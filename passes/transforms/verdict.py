"""What `proved` says, and which warnings withhold it."""

from collections.abc import Iterable, Sequence

from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp

from ascendir.dialects.aicore import ThreadsOp
from ascendir.dialects.location import Position, position_of
from ascendir.passes.analysis.module import Analysis
from ascendir.passes.analysis.premises import Premises
from ascendir.passes.assumptions import Assumption
from ascendir.passes.diagnostics import Code, Finding, Note, Severity
from ascendir.passes.lowering import chip_of, is_pto_cpp, lower
from ascendir.passes.options import BuildOptions
from ascendir.passes.sync.build import Build
from ascendir.passes.verify.cores.checker import CoresCheck

_ADVICE = (Code.REDUNDANT_SYNC, Code.BAD_COMMENT, Code.BUFFERING, Code.QUEUE)
"""As warnings, these stand for no fault."""
_WITHOUT_THREADS = (
    "the proof leaves out the order among this SIMT function's threads, of all blocks; "
    "ascend-run checks it"
)
_ASSUMED = (
    "assumed: pointer arguments do not alias unless --may-alias says so, nor do the tensors of a "
    "list; integer arguments in addresses are not negative; an access of unknown count or index is "
    "aligned and stays in its own buffer, and buffers of unknown size fit their memory; a size of "
    "32 bits does not wrap"
)
_STATED = "assumed, as stated: "


def leaves_doubt(finding: Finding) -> bool:
    is_advice = finding.severity is Severity.WARNING and finding.code in _ADVICE
    return finding.is_unconfirmed or (finding.severity is not Severity.REMARK and not is_advice)


def withhold_proofs(findings: Iterable[Finding], of_loading: Sequence[Finding]) -> list[Finding]:
    """An empty kernel loses its `proved`, and all do if the file may have been misread."""
    doubts = list(filter(leaves_doubt, of_loading))
    kept: list[Finding] = []
    for finding in findings:
        if finding.code != Code.PROVED or all(
            d.code == Code.EMPTY_KERNEL and d.position != finding.position for d in doubts
        ):
            kept.append(finding)
        elif notes := [each for each in finding.notes if each.message.startswith(_STATED)]:
            kept.append(
                _assumes(f"the check of {finding.message.split()[0]}", finding.position, notes)
            )
    return kept


def check_assumes(analysis: Analysis) -> list[Finding]:
    """For a kernel that has no `proved` to list them."""
    function = analysis.kernel.function
    notes = _notes(Premises(function).used())
    subject = f"the check of @{function.sym_name.data}"
    return [_assumes(subject, position_of(function), notes)] if notes else []


def used_by_rewrite(
    module: ModuleOp, options: BuildOptions, *, has_other_variants: bool
) -> list[Assumption]:
    lowered = lower(module, chip_of(module, options.target), options).module
    kernels = [Premises(op) for op in lowered.ops if isinstance(op, FuncOp)]
    found = [each for kernel in kernels for each in kernel.used()]
    if has_other_variants:
        found += (*options.assumptions, *(each for kernel in kernels for each in kernel.stated))
    return list({each.text: each for each in found}.values())


def rewrite_assumes(name: str, module: ModuleOp, used: Iterable[Assumption]) -> Finding:
    return _assumes(f"the result of {name}", position_of(module), _notes(used))


def _assumes(subject: str, position: Position | None, notes: Sequence[Note]) -> Finding:
    message = f"{subject} holds only for the launches that meet these assumptions"
    return Finding(Code.ASSUMPTION, message, position, tuple(notes), Severity.REMARK)


def _notes(assumptions: Iterable[Assumption]) -> list[Note]:
    return [Note(_STATED + each.text, each.position) for each in assumptions]


def proved(analysis: Analysis, built: Build, cores: CoresCheck) -> Finding:
    kernel = analysis.kernel
    notes = _notes(Premises(kernel.function).used())
    if kernel.usable_ids is not None and not is_pto_cpp(built.source):
        notes.append(Note(built.options.auto_sync_origin))
    if compiler_sync := built.compiler_sync_by_function.get(kernel.function):
        notes.append(
            Note(
                f"dependences that rest on BiSheng's auto-sync being on: "
                f"{compiler_sync.dependences}"
            )
        )
    threads = (each.op for each in kernel.body.walk() if isinstance(each.op, ThreadsOp))
    notes += (Note(_WITHOUT_THREADS, at) for at in dict.fromkeys(map(position_of, threads)))
    return Finding(
        Code.PROVED,
        f"@{kernel.function.sym_name.data} is synchronized on an {kernel.chip.name} {kernel.core} "
        f"core for every trip count and branch{_across_cores(cores)}",
        position_of(kernel.function),
        (*notes, Note(_ASSUMED)),
        Severity.REMARK,
    )


def _across_cores(cores: CoresCheck) -> str:
    launch = cores.team.launch
    if launch.is_one_block_by_default:
        return ", on one block, since it never reads its block's number"
    if (blocks := launch.blocks.constant) is None:
        # Blocks beyond the chip's cores start only once others have ended.
        is_joined = cores.has_waits and cores.races.cuts.channels.spans_blocks
        return f", and across cores for any number of blocks{' that run at once' * is_joined}"
    return f", and across cores for {blocks} block{'s' * (blocks > 1)}"
