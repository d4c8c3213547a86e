"""Calls libkpmpi_read, which does all the reading, and turns its frames into DataFrames."""

from __future__ import annotations

import ctypes
import itertools
import os
import warnings
import weakref
from collections.abc import Sequence
from ctypes import POINTER, c_char_p, c_double, c_int, c_int32, c_size_t, c_uint32, c_void_p
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd


class Error(Exception):
    """A profile, or a part of it, cannot be read. The message names the cause."""

    __module__ = "kpmpi"


class MissingDataWarning(UserWarning):
    """A table is empty, or less exact than was asked for, because the input lacks the data."""

    __module__ = "kpmpi"


# These follow kpmpi_read.h.
NUMBER, INTEGER, TEXT = range(3)


class Column(ctypes.Structure):
    _fields_ = [
        ("name", c_char_p),
        ("type", c_int),
        ("numbers", POINTER(c_double)),
        ("text_indexes", POINTER(c_int32)),
    ]


class Frame(ctypes.Structure):
    _fields_ = [
        ("rows", c_size_t),
        ("column_count", c_size_t),
        ("columns", POINTER(Column)),
        ("text_count", c_size_t),
        ("texts", POINTER(c_char_p)),
        ("note", c_char_p),
    ]


def open_library() -> ctypes.CDLL:
    error = [c_char_p, c_size_t]
    signatures: dict[str, tuple[Any, list[Any]]] = {
        "open": (c_void_p, [c_char_p, *error]),
        "close": (None, [c_void_p]),
        "frame_name": (c_char_p, [c_void_p, c_size_t]),
        "frame": (POINTER(Frame), [c_void_p, c_char_p, *error]),
        "nodes_by_rank": (POINTER(Frame), [c_void_p, POINTER(c_uint32), c_size_t, *error]),
        "free_frame": (None, [POINTER(Frame)]),
    }
    try:
        opened = ctypes.CDLL(str(Path(__file__).with_name("libkpmpi_read.so")))
        for name, (result, arguments) in signatures.items():
            function = getattr(opened, f"kpmpi_read_{name}")
            function.restype, function.argtypes = result, arguments
    except (OSError, AttributeError) as cause:
        raise ImportError(
            f"kpmpi cannot use its C library: {cause}. Install the package again on this machine, "
            "with `pip install ./python` in kpmpi's source."
        ) from None
    return opened


library = open_library()


def call(function: Any, *arguments: object) -> Any:
    """Calls a function that returns NULL with a message when it fails."""
    message = ctypes.create_string_buffer(2048)
    result = function(*arguments, message, len(message))
    if not result:
        raise Error(message.value.decode())
    return result


def view_of(cells: Any, rows: int, cell_type: type[np.generic]) -> np.ndarray[Any, Any]:
    """The library's memory as an array. Older Pythons cannot describe an empty one to NumPy."""
    if rows == 0:
        return np.empty(0, cell_type)
    return np.ctypeslib.as_array(cells, (rows,))


def copy_column(column: Column, rows: int, texts: np.ndarray[Any, Any]) -> Any:
    if column.type == TEXT:
        return texts[view_of(column.text_indexes, rows, np.int32)]
    numbers = view_of(column.numbers, rows, np.float64)
    if column.type == NUMBER:
        return numbers.copy()
    unknown = np.isnan(numbers)
    # Hashes and the like fill 64 bits, and are kept as floats.
    if (numbers >= 2.0**63).any():
        return numbers.copy()
    if unknown.any():
        return pd.arrays.IntegerArray(np.where(unknown, 0, numbers).astype(np.int64), unknown)
    return numbers.astype(np.int64)


def copy_frame(frame: Frame) -> pd.DataFrame:
    # The index -1 of an unknown text finds the None at the end.
    decoded = [text.decode(errors="backslashreplace") for text in frame.texts[: frame.text_count]]
    texts = np.array([*decoded, None], dtype=object)
    columns = {
        column.name.decode(): copy_column(column, frame.rows, texts)
        for column in frame.columns[: frame.column_count]
    }
    return pd.DataFrame(columns, copy=False)


class Reader:
    """An open profile of the C library. It is closed when the last reference to it goes."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.handle = call(library.kpmpi_read_open, os.fsencode(path))
        weakref.finalize(self, library.kpmpi_read_close, self.handle)

    def __reduce__(self) -> tuple[type[Reader], tuple[Path]]:
        """A copy, as for another process, opens the path again: the handle is an address."""
        return Reader, (self.path,)

    def frame_names(self) -> list[str]:
        names = (library.kpmpi_read_frame_name(self.handle, i) for i in itertools.count())
        return [name.decode() for name in itertools.takewhile(bool, names)]

    def frame(self, name: str) -> pd.DataFrame:
        return self.take(call(library.kpmpi_read_frame, self.handle, name.encode()))

    def nodes_by_rank(self, ranks: Sequence[int] | None) -> pd.DataFrame:
        if ranks is None:
            return self.take(call(library.kpmpi_read_nodes_by_rank, self.handle, None, 0))
        for rank in ranks:
            if not 0 <= rank < 2**32:
                raise Error(f"this run has no rank {rank}")
        listed = (c_uint32 * len(ranks))(*ranks)
        return self.take(call(library.kpmpi_read_nodes_by_rank, self.handle, listed, len(ranks)))

    def take(self, frame: Any) -> pd.DataFrame:
        """Copies a frame of the library, and frees it."""
        try:
            if frame.contents.note:
                note = f"{self.path}: {frame.contents.note.decode()}"
                warnings.warn(note, MissingDataWarning, stacklevel=2)
            return copy_frame(frame.contents)
        finally:
            library.kpmpi_read_free_frame(frame)
