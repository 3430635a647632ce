"""The values of an operator's tensors."""

import numpy as np
from xdsl.dialects import builtin
from xdsl.ir import Attribute

from ascendir.host.calls import Tensor
from ascendir.host.types import ElementType
from ascendir.sim.dtypes import dtype_of
from ascendir.sim.operations.call import Array

_MAX_HOST_BYTES = 1 << 14
_PERIOD = 65521
_FLOATS: dict[str | None, Attribute] = {
    "f16": builtin.f16,
    "bf16": builtin.bf16,
    "f32": builtin.f32,
    "f64": builtin.f64,
    "bool": builtin.i1,
}


def element_attribute(kind: ElementType) -> Attribute:
    """A type that numpy cannot hold counts as bytes."""
    if kind.spelling in _FLOATS:
        return _FLOATS[kind.spelling]
    if kind.name.startswith("INT") and kind.numpy:
        return builtin.IntegerType(kind.bits)
    return builtin.IntegerType(kind.bits if kind.numpy else 8, builtin.Signedness.UNSIGNED)


def filled(tensor: Tensor, values: Array) -> Array:
    """They repeat."""
    dtype = dtype_of(element_attribute(tensor.type))
    return np.resize(values.astype(dtype), tensor.bytes // dtype.itemsize)


def random_values(tensor: Tensor, seed: int) -> Array:
    """Floats lie in (0, 1), where most formulas hold. Integers are 0, which any index may be."""
    count = min(tensor.size, _PERIOD) or 1
    is_float = tensor.type.spelling in _FLOATS and not tensor.type.is_integer
    return filled(tensor, np.random.default_rng(seed).uniform(0.05, 0.95, count) * is_float)


def host_values(tensor: Tensor, array: Array | None) -> bytes | None:
    """A host reads only small tensors, such as a permutation or a shape."""
    if tensor.bytes > _MAX_HOST_BYTES:
        return None
    return bytes(tensor.bytes) if array is None else array.tobytes()


def shaped(data: Array, tensor: Tensor) -> Array:
    """It stays flat if it has another size."""
    dtype, raw = dtype_of(element_attribute(tensor.type)), data.reshape(-1).view(np.uint8)
    elements = raw[: len(raw) - len(raw) % dtype.itemsize].view(dtype)
    return elements.reshape(tensor.shape) if elements.size == tensor.size else elements
