"""Batched calls to PDFium, with handles as integers and results as arrays.

A page has thousands of glyphs and objects. pypdfium2's typed bindings allocate a ctypes object for each handle and
output parameter, which takes longer than the call itself.
"""

import ctypes
from collections.abc import Iterable
from functools import cache
from itertools import repeat
from typing import Any

import numpy as np
import pypdfium2.raw as raw
from numpy.typing import DTypeLike, NDArray

Integers = NDArray[np.int64]
Mask = NDArray[np.bool_]
_NULL = ctypes.c_char.from_address(0)  # never dereferenced: `byref(_NULL, address)` is the fastest way to a pointer


def get_address(pointer: Any) -> int:
    return ctypes.cast(pointer, ctypes.c_void_p).value or 0


@cache
def _bind_function(name: str) -> Any:
    """The function `name` without argument checks, and with a pointer result as an integer."""
    function = getattr(raw, name)
    unchecked = ctypes.PYFUNCTYPE(ctypes.c_size_t if _is_pointer(function.restype) else function.restype)(
        get_address(function)
    )
    unchecked.argtypes = None  # type: ignore[assignment]
    return unchecked


def _is_pointer(c_type: Any) -> bool:
    return hasattr(c_type, "contents")


def _convert_argument(argument: int | Integers | range, c_type: Any) -> Iterable[Any]:
    if isinstance(argument, int):
        return repeat(ctypes.byref(_NULL, argument) if _is_pointer(c_type) else c_type(argument))
    values = argument if isinstance(argument, range) else argument.tolist()
    # An unchecked function takes a Python integer as a C int, which is the type of every index.
    return map(ctypes.byref, repeat(_NULL), values, strict=False) if _is_pointer(c_type) else values


def call_each(name: str, *arguments: int | Integers | range) -> Integers:
    """The result of the function `name` for each element of the sequence arguments. Integer arguments are repeated."""
    columns = map(_convert_argument, arguments, getattr(raw, name).argtypes, strict=True)
    return np.fromiter(map(_bind_function(name), *columns, strict=False), np.int64)


def read_outputs(name: str, *arguments: int | Integers, width: int, dtype: DTypeLike) -> NDArray[Any]:
    """Like `call_each`, but returns the function's last `width` parameters, which are output pointers, as columns."""
    outputs = np.zeros((_count_calls(arguments), width), dtype)
    pointers = [_list_row_addresses(outputs, column) for column in range(width)]
    call_each(name, *arguments, *pointers)
    return outputs


def read_structs(name: str, *arguments: int | Integers, width: int) -> NDArray[np.float32]:
    """Like `call_each`, but returns the function's last parameter, a struct of `width` floats, as rows."""
    outputs = np.zeros((_count_calls(arguments), width), np.float32)
    call_each(name, *arguments, _list_row_addresses(outputs, 0))
    return outputs


def _count_calls(arguments: Iterable[int | Integers]) -> int:
    return next(len(argument) for argument in arguments if not isinstance(argument, int))


def _list_row_addresses(array: NDArray[Any], column: int) -> range:
    start = array.ctypes.data + column * array.itemsize
    return range(start, start + array.nbytes, array.shape[1] * array.itemsize)


def read_string(name: str, *arguments: Any) -> str:
    """The result of the function `name`, whose last two parameters are a UTF-16 buffer and its size in bytes."""
    function = getattr(raw, name)
    size = function(*arguments, None, 0)
    buffer = ctypes.create_string_buffer(size)
    function(*arguments, ctypes.cast(buffer, ctypes.POINTER(raw.FPDF_WCHAR)), size)
    return buffer.raw[:-2].decode("utf-16-le", "ignore")
