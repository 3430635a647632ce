"""The headers that a project does not bring, by their names."""

import re

VENDOR_HEADER = re.compile(
    r"kernel_(operator\w*|tpipe|tensor|type|log)\.h|register/tilingdata_base\.h"
    r"|(kernel_tiling|ascendc|basic_api|adv_api|simt_api|pto)/.*"
    r"|lib/(matmul|math|activation|reduce|pad).*"
)
"""Ours stand in for these, even where `-I` would find them."""
_TOOLKIT_HEADER = re.compile(
    r"(acl|aclnn|graph|register|tiling|platform|exe_graph|op_common|lib|torch\w*|pybind11)/.*"
    r"|aclrtlaunch_.*|tikicpulib\.h"
)
"""Those of CANN and of host frameworks. They do not hold a project's settings."""
_SYSTEM_HEADER = re.compile(
    r"[a-z_0-9]+|(sys|bits|linux|arpa|netinet|ATen|c10|gtest|gmock|tensorflow|onnx|hccl|runtime)/.*"
    r"|(assert|complex|ctype|errno|fenv|float|inttypes|iso646|limits|locale|math|setjmp|signal"
    r"|std(align|arg|atomic|bool|def|int|io|lib)|strings?|time|[uw]char|wctype|dirent|dlfcn|fcntl"
    r"|getopt|libgen|malloc|memory|omp|pthread|sched|securec|semaphore|unistd|Python)\.h"
)
"""Those of C++, which have no suffix, of C and POSIX, and of libraries that only hosts use."""


def is_system_header(name: str) -> bool:
    return bool(_SYSTEM_HEADER.fullmatch(name) or _TOOLKIT_HEADER.fullmatch(name))
