"""`--load-plugin`: the passes that a Python file defines."""

import inspect
import os
import sys
from collections.abc import Iterator, Sequence
from functools import cache
from types import ModuleType

from xdsl.passes import ModulePass

from ascendir.dialects.location import Position
from ascendir.failures import blaming
from ascendir.passes.diagnostics import invalid_input
from ascendir.passes.pipelines import PASSES
from ascendir.text import read_text


def plugin_passes(files: Sequence[str]) -> list[type[ModulePass]]:
    passes: dict[str, type[ModulePass]] = {}
    for file in {os.path.realpath(file): file for file in files}.values():
        position = Position(file, 1, 1)
        if not (found := dict.fromkeys(_passes_in(_executed(file, read_text(file))))):
            hint = "define a subclass of ascendir.KernelPass with a `name` and a `run`"
            raise invalid_input("this plugin defines no pass", position, hint)
        for each in found:
            if each.name in PASSES or each.name in passes:
                message = f"there is a pass called '{each.name}' already: rename {each.__name__}"
                raise invalid_input(message, position)
            passes[each.name] = each
    return list(passes.values())


@cache
def _executed(file: str, text: str) -> ModuleType:
    """Once in each process. `dataclass` looks a class's module up, so it has to be listed."""
    module = ModuleType(f"ascendir_plugin_{len(sys.modules)}")
    module.__file__ = file
    sys.modules[module.__name__] = module
    with blaming("the plugin", file):
        exec(compile(text, file, "exec"), vars(module))
    return module


def _passes_in(module: ModuleType) -> Iterator[type[ModulePass]]:
    """Those that it imports count too, so that a plugin can offer a package's passes."""
    for value in vars(module).values():
        if (
            inspect.isclass(value)
            and issubclass(value, ModulePass)
            and not inspect.isabstract(value)
            and "name" in vars(value)
            and not value.__module__.startswith("ascendir.")
        ):
            yield value
