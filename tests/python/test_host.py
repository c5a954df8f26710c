"""Ways in and out: Python's objects, NumPy's arrays, files, devices and types."""

import copy

import cubelet as cl
import numpy as np
import pytest
from support import assert_same, numbers, require

TYPES = [
    "bool",
    "int8",
    "int16",
    "int32",
    "int64",
    "uint8",
    "uint16",
    "uint32",
    "uint64",
    "float16",
    "float32",
    "float64",
    "complex64",
    "complex128",
]


@pytest.mark.parametrize("dtype", TYPES)
def test_arrays_come_back_as_they_were(rng, dtype):
    require(dtype)
    a = numbers(rng, (3, 5), dtype)
    for array in (a, a.T, a[::-1, ::2], a[:0], a[1, 1], a.astype(a.dtype.newbyteorder())):
        x = cl.asarray(array)
        assert x.dtype is getattr(cl, dtype)
        assert_same(x, array)
    item = cl.asarray(a)[2, 3].item()
    assert (type(item), item) == (type(a[2, 3].item()), a[2, 3])


def test_pythons_numbers_get_the_default_types():
    integer = cl.__array_namespace_info__().default_dtypes()["integral"]
    given = [[True], [[1, 2]], range(3), [1, 2.5], 1j, []]
    expected = [cl.bool, integer, integer, cl.float32, cl.complex64, cl.float32]
    assert [cl.asarray(each).dtype for each in given] == expected
    assert cl.asarray([1.001], dtype=cl.bfloat16).tolist() == [1]
    with pytest.raises(OverflowError):
        cl.asarray([300], dtype=cl.uint8)
    with pytest.raises(ValueError):
        cl.asarray([[1], [1, 2]])
    with pytest.raises(TypeError, match="str"):
        cl.asarray(["a"])


def test_copies_are_apart():
    a = np.zeros(2, "float32")
    x = cl.asarray(a)
    others = [cl.asarray(x, copy=True), copy.copy(x), copy.deepcopy(x), np.asarray(x), a]
    cl.asarray(x)[0] = 1
    assert x.tolist() == [1, 0]
    assert [each.tolist() for each in others] == [[0, 0]] * 5


def test_one_element_is_a_number():
    x = cl.asarray(2.5)
    assert (bool(x), int(x), float(x), complex(x), f"{x:.2f}") == (True, 2, 2.5, 2.5, "2.50")
    assert "abc"[cl.asarray(1)] == "b"
    assert "2.5" in repr(x)
    with pytest.raises(ValueError, match="any or all"):
        bool(cl.ones(2))
    with pytest.raises(TypeError):
        float(cl.asarray(1j))


def test_files(tmp_path):
    path = tmp_path / "größe 1.npy"
    cl.save(path, cl.eye(2, 3))
    assert_same(cl.load(path), np.load(path))
    with pytest.raises(FileNotFoundError):
        cl.load(tmp_path / "absent.npy")
    path.write_bytes(path.read_bytes()[:-1])
    with pytest.raises(ValueError, match="größe"):
        cl.load(str(path))


def test_a_name_is_one_device():
    x = cl.arange(3.0)
    assert cl.Device(f" {str(x.device).upper()}:0") == x.device == cl.Device()
    moved = x.to_device("check:strict")
    assert (str(moved.device), moved.tolist()) == ("check:strict", [0, 1, 2])
    assert cl.zeros_like(moved).device == moved.device != x.device
    with pytest.raises(ValueError, match="abacus"):
        cl.zeros(1, device="abacus")


def test_too_much_memory_is_named():
    with pytest.raises((MemoryError, ValueError), match="bytes|iB"):
        cl.empty(2**50)


def test_types_are_described_as_numpy_does():
    for name in TYPES[1:]:
        describe = "finfo" if cl.isdtype(cl.dtype(name), ("real floating", "complex floating")) else "iinfo"
        ours, theirs = getattr(cl, describe)(cl.dtype(name)), getattr(np, describe)(name)
        assert ours[:-1] == tuple(getattr(theirs, field) for field in ours._fields[:-1])
    assert cl.result_type(cl.int8, cl.uint8) is cl.int16
    assert cl.result_type(cl.float64, 1j) is cl.complex128
    assert cl.result_type(cl.ones(1, dtype=cl.int8), 1) is cl.int8
    pairs = [(cl.int8, cl.int16), (cl.int8, cl.uint64), (cl.int32, cl.float32)]
    assert [cl.can_cast(*each) for each in pairs] == [True, False, False]


def test_a_list_is_narrowed_only_if_all_of_it_is_pythons_floats():
    assert cl.asarray([[0, 2**64 - 1]], device="cpu").tolist() == [[0, 2**64 - 1]]
    assert cl.asarray([0, np.float64(2**24 + 1)], device="cpu").tolist() == [0, 2**24 + 1]
    assert cl.asarray([[0], [0.5]]).dtype == cl.asarray([]).dtype == cl.float32
    with pytest.raises(OverflowError):
        cl.asarray([-1, 2**63], device="cpu")


def test_saving_keeps_a_files_mode_and_names_a_wrong_path(tmp_path):
    x, path = cl.ones(2), tmp_path / "x.npy"
    path.touch(0o600)
    cl.save(path, x)
    assert path.stat().st_mode & 0o777 == 0o600
    with pytest.raises(FileNotFoundError):
        cl.save(tmp_path / "absent" / "x.npy", x)
    with pytest.raises(IsADirectoryError):
        cl.load(tmp_path)
    with pytest.raises(ValueError, match="NUL"):
        cl.save(f"{tmp_path}/a\0b.npy", x)


def test_numpys_short_spellings():
    x = cl.zeros((2, 3))
    x[:] = cl.ones((1, 1, 2, 3))
    x[0] = [4, 5, 6]
    x[1, 1:] = np.array([7, 8])
    assert x.tolist() == [[4, 5, 6], [1, 7, 8]]
    assert 7 in x
    assert 2 not in x
    assert cl.astype(x, x.dtype, copy=False) is x
    for width in (1, (1, 2), ((0, 1), (2, 0))):
        assert cl.pad(x, width).tolist() == np.pad(np.asarray(x), width).tolist()
