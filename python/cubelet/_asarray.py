"""Tensors from whatever has elements. NumPy reads Python's objects, and is imported only then."""

from typing import Any

from cubelet._core import Device, DType, Tensor, _upload, astype, from_dlpack
from cubelet._core import dtype as dtype_of

_DLPACK_CUDA = 2
_NOT_IN_NUMPY = ("bfloat16", "float8_e4m3fn", "float8_e5m2")


def asarray(
    obj: Any,
    /,
    *,
    dtype: DType | str | type | None = None,
    device: Device | str | None = None,
    copy: bool | None = None,
) -> Tensor:
    """A tensor of a number, nested sequences or an array.

    Python's floats become float32, and an array keeps its type. An array of the host is copied to the device, by
    default the best one. With `copy=False` it is shared instead, on cpu.
    """
    wanted = None if dtype is None else dtype_of(dtype)
    if isinstance(obj, Tensor) or (hasattr(obj, "__dlpack_device__") and obj.__dlpack_device__()[0] == _DLPACK_CUDA):
        return _from_device(obj, wanted, device, copy)
    if copy is False:
        import numpy

        return _from_device(obj if hasattr(obj, "__dlpack__") else numpy.asarray(obj, copy=False), wanted, device, copy)
    return _from_host(obj, wanted, Device(device))


def _from_device(array: Any, dtype: DType | None, device: Device | str | None, copy: bool | None) -> Tensor:
    try:
        tensor = from_dlpack(array, device=device, copy=copy)
    except BufferError as error:
        raise ValueError(f"asarray: {error}") from None
    if dtype is None or dtype == tensor.dtype:
        return tensor
    if copy is False:
        raise ValueError(f"asarray: making {dtype} of {tensor.dtype} needs a copy")
    return astype(tensor, dtype)


def _from_host(obj: Any, dtype: DType | None, device: Device) -> Tensor:
    import numpy

    if dtype is None:
        array = numpy.asarray(obj)
        types = _types_in(obj)
        if array.dtype.kind == "f" and int in types and types <= {bool, int}:
            array = numpy.asarray(obj, "uint64")  # NumPy takes floats if only some are past int64.
        elif types <= {bool, int, float, complex}:
            usual = {"f": "float32", "c": "complex64", "i": "int64" if device.has_int64 else "int32"}
            if usual.get(array.dtype.kind, array.dtype.name) != array.dtype.name:
                # Integers are read again, so that one that does not fit is an error.
                array = numpy.asarray(obj if array.dtype.kind == "i" else array, usual[array.dtype.kind])
    elif dtype.name in _NOT_IN_NUMPY:
        return astype(_from_host(obj, dtype_of("float64" if device.has_float64 else "float32"), device), dtype)
    else:
        array = numpy.asarray(obj, dtype.name)
    own = dtype_of(array.dtype.name)
    packed = numpy.asarray(array, array.dtype.newbyteorder("="), order="F" if array.flags.fnc else "C")
    return _upload(packed, own, device)


def _types_in(obj: Any) -> set[type]:
    """The types of the leaves of nested sequences."""
    if not isinstance(obj, list | tuple | range):
        return {type(obj)}
    types = set(map(type, obj))
    if any(issubclass(each, list | tuple | range) for each in types):
        return set().union(*map(_types_in, obj))
    return types


def reduced(x: Tensor) -> tuple[Any, ...]:
    """What pickle stores of a tensor: its elements as an array of NumPy's, its type and its device."""
    import numpy

    return _restored, (numpy.asarray(x), x.dtype, x.device)


def _restored(array: Any, dtype: DType, device: Device) -> Tensor:
    return asarray(array, dtype=dtype, device=device)
