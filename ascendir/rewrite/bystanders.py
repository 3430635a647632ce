"""The builds that `--auto-sync` does not plan for. What it adds has to be harmless in them."""

import re
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress

from ascendir.frontend.loading import Loaded
from ascendir.frontend.parse.tokens import scan
from ascendir.passes.diagnostics import FindingsError
from ascendir.passes.options import RewriteOptions
from ascendir.rewrite.builds.enumeration import Builds, widened
from ascendir.rewrite.insertion_points import InsertionPoints, Statements
from ascendir.rewrite.sync_text import Held

_SET = re.compile(
    r"(?<!CrossCore)SetFlag<(?:HardEvent::(\w+)|[^;]*?)>\(([^;]*)\);"
    r"|set_flag\((?:PIPE_(\w+),PIPE_(\w+)|[^;]*),([^;]*)\);"
)
_LITERAL = re.compile(r"(?:EVENT_ID)?(\d)")
_OF_CORES = re.compile(
    r"ASCEND_IS_|g_coreType|__DAV_|SPLIT_CORE|TYPE_MIX|TYPE_AIC|__mix__|__cube__"
)
_WITHOUT_PIPE = re.compile(r"LocalMemAllocator|SetAddr|InitSocState|[({]\w*Position::")
"""How a kernel gets local memory if it has no `TPipe`, and so no pool of ids."""
_LIKELY_IDS = frozenset(range(4))
"""For an id that is computed. Pools and rotating buffers start from 0."""


class Bystanders:
    def __init__(self, loaded: Loaded, options: RewriteOptions) -> None:
        self._loaded, self._options = loaded, options

    def seen_from(self, statements: Statements) -> tuple[list[InsertionPoints], Held]:
        """Their kernels, and the ids that those which cannot be checked may hold."""
        loaded, options = self._loaded, self._options
        texts = [_code(text) for text in loaded.unit.texts.values()]
        held = _held(texts)
        code = "".join(texts)
        has_both_styles = "TPipe" in code and _WITHOUT_PIPE.search(code)
        # Without these, every build has the same ids free, on the same kind of core.
        is_plain = not (held or has_both_styles or _OF_CORES.search(code))
        if options.only_this_build or is_plain:
            return [], {}
        try:
            builds = Builds(widened(loaded), options)
        except FindingsError:
            return [], held
        kernels: list[InsertionPoints] = []
        is_complete = builds.doubt() is None
        for each in (builds.first, *builds.others):
            with suppress(FindingsError):
                kernels += [
                    InsertionPoints(each.loaded, one, statements) for one in each.built.analyses
                ]
                continue
            is_complete = False
        return kernels, {} if is_complete else held


def _code(text: str) -> str:
    pieces = (piece for kind, piece, _ in scan(text, "") if kind not in ("space", "newline"))
    return "".join(pieces).replace("AscendC::", "")


def _held(texts: Iterable[str]) -> Held:
    """The flags that are set without their wait right after."""
    held: defaultdict[str, set[int]] = defaultdict(set)
    for text in texts:
        for call in _SET.finditer(text):
            wait = call[0].replace("SetFlag", "WaitFlag", 1).replace("set_flag", "wait_flag", 1)
            if not text.startswith(wait, call.end()):
                event = call[1] or (f"{call[3]}_{call[4]}" if call[3] else "")
                literal = _LITERAL.fullmatch(call[2] or call[5] or "")
                held[event] |= {int(literal[1])} if literal else _LIKELY_IDS
    return held
