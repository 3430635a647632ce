"""The headers that only some sources need, since clang's time goes with what it is given.

Such a header has a line `// Only for a source that names PATTERN`. Most of the library's functions
have a form with a tmp and one without, so it is read twice: `__TMP` is that parameter or nothing,
`__AND_TMP` is the argument, and `__FIRST_READING` guards what must be declared once.
"""

import re
from collections.abc import Collection
from functools import cache

from ascendir.frontend.parse.invocation import own_headers

_CONDITION = re.compile(r"^// Only for a source that names (\S+)$", re.MULTILINE)
_READINGS = """\
#define __FIRST_READING
#define __TMP
#define __AND_TMP
{includes}#undef __FIRST_READING
#undef __TMP
#undef __AND_TMP
#define __TMP const LocalTensor<uint8_t>& tmp,
#define __AND_TMP , tmp
{includes}"""


@cache
def _patterns() -> dict[str, re.Pattern[str]]:
    found = ((name, _CONDITION.search(text)) for name, text in own_headers().items())
    return {name: re.compile(f" (?:{match[1]}) ") for name, match in found if match}


def left_out(words: Collection[str]) -> frozenset[str]:
    text = f" {' '.join(words)} "
    return frozenset(name for name, pattern in _patterns().items() if not pattern.search(text))


def inclusions(without: Collection[str]) -> str:
    names = (name for name in _patterns() if name not in without)
    return _READINGS.format(includes="".join(f'#include "{name}"\n' for name in names))
