"""What the Array API asks about types."""

from functools import reduce
from typing import NamedTuple

from cubelet._core import DType, Tensor, dtype, promote_types

# How the names of the types of each kind start.
_KINDS = {
    "bool": ("bool",),
    "signed integer": ("int",),
    "unsigned integer": ("uint",),
    "integral": ("int", "uint"),
    "real floating": ("float", "bfloat"),
    "complex floating": ("complex",),
    "numeric": ("int", "uint", "float", "bfloat", "complex"),
}

# The bits of the fraction, the least exponent, and the greatest number.
_FLOATS = {
    "float8_e4m3fn": (3, -6, 448.0),
    "float8_e5m2": (2, -14, 57344.0),
    "float16": (10, -14, 65504.0),
    "bfloat16": (7, -126, float.fromhex("0x1.fep127")),
    "float32": (23, -126, float.fromhex("0x1.fffffep127")),
    "float64": (52, -1022, float.fromhex("0x1.fffffffffffffp1023")),
}
_PARTS = {"complex64": "float32", "complex128": "float64"}


class FloatInfo(NamedTuple):
    bits: int
    eps: float
    max: float
    min: float
    smallest_normal: float
    dtype: DType


class IntegerInfo(NamedTuple):
    bits: int
    max: int
    min: int
    dtype: DType


def _type_of(x: Tensor | DType) -> DType:
    return x.dtype if isinstance(x, Tensor) else dtype(x)


def isdtype(dtype: DType, kind: DType | str | tuple[DType | str, ...]) -> bool:
    """Whether a type is that one, or of a kind such as 'integral' or 'real floating', or any of several."""
    if isinstance(kind, tuple):
        return any(isdtype(dtype, each) for each in kind)
    if not isinstance(kind, str):
        return _type_of(dtype) is _type_of(kind)
    if kind not in _KINDS:
        raise ValueError(f"isdtype: {kind!r} is none of {', '.join(map(repr, _KINDS))}")
    return str(_type_of(dtype)).startswith(_KINDS[kind])


def finfo(type: Tensor | DType, /) -> FloatInfo:
    """The limits of a float type, or of a complex type's parts."""
    name = _type_of(type).name
    part = dtype(_PARTS.get(name, name))
    if part.name not in _FLOATS:
        raise ValueError(f"finfo: {name} is no float")
    fraction, exponent, greatest = _FLOATS[part.name]
    return FloatInfo(8 * part.itemsize, 2.0**-fraction, greatest, -greatest, 2.0**exponent, part)


def iinfo(type: Tensor | DType, /) -> IntegerInfo:
    """The limits of an integer type."""
    own = _type_of(type)
    if not isdtype(own, "integral"):
        raise ValueError(f"iinfo: {own} is no integer")
    bits = 8 * own.itemsize
    least = -(2 ** (bits - 1)) if isdtype(own, "signed integer") else 0
    return IntegerInfo(bits, least + 2**bits - 1, least, own)


def result_type(*arrays_and_dtypes: Tensor | DType | complex) -> DType:
    """The type that an operation on these gives. A Python number counts only if it is of a higher kind."""
    numbers = [each for each in arrays_and_dtypes if isinstance(each, int | float | complex)]
    types = [_type_of(each) for each in arrays_and_dtypes if not isinstance(each, int | float | complex)]
    if not types:
        raise ValueError("result_type: it needs a tensor or a type")
    result = reduce(promote_types, types)
    for number in numbers:
        if isinstance(number, complex):
            result = promote_types(result, "complex64")
        elif isinstance(number, float) and isdtype(result, ("bool", "integral")):
            result = dtype("float32")
        elif not isinstance(number, bool) and isdtype(result, "bool"):
            result = dtype("int64")
    return result


def can_cast(from_: Tensor | DType, to: DType, /) -> bool:
    """Whether the standard promotes one type to the other, which keeps every value."""
    source, target = _type_of(from_), _type_of(to)
    kinds = ("bool", "integral", ("real floating", "complex floating"))
    try:
        return any(isdtype(source, kind) and isdtype(target, kind) for kind in kinds) and (
            promote_types(source, target) is target
        )
    except ValueError:
        return False


def named(name: str) -> DType:
    """For pickle, which cannot name a function of the extension."""
    return dtype(name)
