"""Declares stave.h's structs and functions for ctypes, and turns its failures into exceptions."""

import ctypes
import itertools
import os
import warnings
from collections.abc import Iterable
from ctypes import POINTER, Structure, c_char_p, c_double, c_int, c_int64, c_void_p
from typing import Any

from _stave_native import load_library

HOST, DEVICE = 0, 1
WHOLE_TABLE, OWN_COLUMNS = 0, 1
ERROR_CALLER = 7
COMMANDS = {"train": 1, "predict": 2, "serve": 256, "cv": 512}


class StaveError(RuntimeError):
    """A failure in the library, or on another rank."""


class InputError(StaveError, ValueError):
    """An option, a table or a model that cannot be used as it is."""


class FileError(StaveError, OSError):
    """A file that cannot be read or written."""


class StaveWarning(UserWarning):
    """A warning from the library."""


class Batch(Structure):
    _fields_ = [
        ("values", c_void_p),
        ("rows", c_int64),
        ("columns", c_int64),
        ("row_stride", c_int64),
        ("column_stride", c_int64),
        ("type", c_int),
        ("memory", c_int),
        ("row_starts", c_void_p),
        ("column_indices", c_void_p),
        ("column_starts", c_void_p),
        ("row_indices", c_void_p),
        ("reserved", c_int64 * 2),
    ]


class Option(Structure):
    _fields_ = [
        ("name", c_char_p),
        ("aliases", c_char_p),
        ("group", c_char_p),
        ("argument", c_char_p),
        ("default_value", c_char_p),
        ("help", c_char_p),
        ("commands", c_int),
    ]


class Placement(Structure):
    _fields_ = [
        ("host", c_char_p),
        ("device", c_char_p),
        ("device_name", c_char_p),
        ("ordinal", c_int64),
        ("threads", c_int64),
        ("reserved", c_int64 * 4),
    ]


class Words(Structure):
    _fields_ = [("column", c_int64), ("words", POINTER(c_char_p)), ("count", c_int64)]


class Gradients(Structure):
    _fields_ = [
        ("gradients", c_void_p),
        ("hessians", c_void_p),
        ("rows", c_int64),
        ("outputs", c_int64),
        ("type", c_int),
        ("memory", c_int),
        ("row_major", c_int),
        ("reserved", c_int64 * 4),
    ]


class Metric(Structure):
    _fields_ = [
        ("name", c_char_p),
        ("value", c_double),
        ("set", c_int64),
        ("higher_is_better", c_int),
        ("watched", c_int),
        ("reserved", c_int64 * 4),
    ]


class RoundReport(Structure):
    _fields_ = [
        ("round", c_int64),
        ("rounds", c_int64),
        ("metric", c_char_p),
        ("value", c_double),
        ("seconds", c_double),
        ("metrics", POINTER(Metric)),
        ("metric_count", c_int64),
        ("best_round", c_int64),
        ("finished", c_int),
        ("best_value", c_double),
        ("wants_checkpoint", c_int),
    ]


WarningReceiver = ctypes.CFUNCTYPE(None, c_void_p, c_char_p)

# Each function's result and arguments, a letter each.
_TYPES = {"v": None, "i": c_int, "l": c_int64, "d": c_double, "s": c_char_p, "p": c_void_p}
_FUNCTIONS = {
    "last_error": "s:",
    "version": "s:",
    "on_interrupt": "v:ppd",
    "file_write": "i:ssl",
    "metric_spellings": "s:s",
    "options_create": "i:p",
    "options_set": "i:pss",
    "options_unset": "i:ps",
    "options_free": "v:p",
    "option_find": "i:sp",
    "job_open_on": "i:ppp",
    "thread_group_create": "i:ip",
    "thread_group_free": "v:p",
    "job_open_thread": "i:pipp",
    "job_rank": "i:p",
    "job_placement": "i:pip",
    "job_close": "v:p",
    "job_on_warning": "v:ppp",
    "job_agree": "i:pis",
    "identity_create": "i:spl",
    "on_link_log": "v:pp",
    "outputs_open": "i:p",
    "outputs_commit": "i:pp",
    "outputs_free": "v:p",
    "table_open_files": "i:pplpp",
    "table_from_batch": "i:pppip",
    "table_from_arrow": "i:ppip",
    "evaluate": "i:ppppp",
    "table_set_labels": "i:ppl",
    "table_set_label_columns": "i:ppllp",
    "table_set_label_words": "i:ppl",
    "table_set_weights": "i:ppl",
    "table_set_groups": "i:ppl",
    "table_set_margins": "i:ppll",
    "table_set_categorical": "i:ppl",
    "table_set_words": "i:ppl",
    "table_set_ids": "i:pplp",
    "table_match_by_value": "i:p",
    "table_set_missing": "i:pd",
    "table_rows": "l:p",
    "table_labels": "p:pp",
    "table_free": "v:p",
    "model_load": "i:sp",
    "model_export": "i:pss",
    "model_export_warnings": "i:pspp",
    "model_slice": "i:pllp",
    "model_name": "s:pl",
    "model_class": "s:pl",
    "model_output_name": "s:pl",
    "model_category": "s:pllp",
    "model_columns": "l:p",
    "model_outputs": "l:p",
    "model_trees": "l:p",
    "model_objective": "s:p",
    "model_link": "i:ppl",
    "model_categories": "l:pl",
    "model_describe": "i:ppp",
    "model_part": "i:p",
    "model_parties": "i:ppp",
    "model_merge": "i:pip",
    "model_importances": "i:pip",
    "model_free": "v:p",
    "shard_build": "i:ppp",
    "shard_save": "i:ps",
    "shard_load": "i:pspp",
    "shard_view": "i:ppplp",
    "shard_view_with_files": "i:ppp",
    "shard_rows": "l:p",
    "shard_free": "v:p",
    "trainer_create": "i:ppp",
    "trainer_continue": "i:pppp",
    "trainer_add_validation": "i:pp",
    "trainer_set_options": "i:pp",
    "trainer_add_validation_view": "i:pp",
    "trainer_progress": "i:pp",
    "trainer_step": "i:ppp",
    "trainer_row_info": "i:plp",
    "trainer_margins": "i:plipl",
    "trainer_model": "i:pp",
    "trainer_save": "i:ps",
    "trainer_resume": "i:psp",
    "options_take_cuts": "i:pps",
    "trainer_free": "v:p",
    "cv_create": "i:pp",
    "cv_add_value": "i:pss",
    "cv_set_folds": "i:ppl",
    "cv_set_objective": "i:ppp",
    "cv_set_metrics": "i:ppp",
    "cv_check": "i:p",
    "cv_run": "i:ppppp",
    "cv_free": "v:p",
    "predictor_create": "i:ppp",
    "predictor_width": "l:pi",
    "predictor_free": "v:p",
    "predict_batch": "i:ppip",
    "predict_batch_with_missing": "i:ppdip",
    "predict_to_array": "i:pppp",
    "serve": "i:ppp",
}


def _load() -> ctypes.CDLL:
    loaded = load_library()
    for name, signature in _FUNCTIONS.items():
        function = getattr(loaded, "stave_" + name)
        function.restype = _TYPES[signature[0]]
        function.argtypes = [_TYPES[letter] for letter in signature[2:]]
    loaded.free.restype, loaded.free.argtypes = None, [c_void_p]
    return loaded


library = _load()


def check(status: int) -> None:
    if status:
        kind = {1: InputError, 2: InputError, 3: FileError}.get(status, StaveError)
        raise kind(library.stave_last_error().decode(errors="replace"))


def warn(message: str) -> None:
    warnings.warn(message, StaveWarning, stacklevel=2)


def create(function: Any, *arguments: Any) -> c_void_p:
    """Calls a C function that returns a new object through its last argument, and returns that."""
    made = c_void_p()
    check(function(*arguments, ctypes.byref(made)))
    return made


def write_file(path: str | os.PathLike[str], content: bytes) -> None:
    """Writes a file that appears complete, or not at all."""
    check(library.stave_file_write(os.fsencode(path), content, len(content)))


def encode(text: str) -> bytes:
    if "\0" in text:
        raise InputError(f"{text!r} contains a NUL character, which Stave does not accept")
    return text.encode(errors="surrogateescape")


def decode(text: bytes) -> str:
    return text.decode(errors="surrogateescape")


def model_texts(item: Any, model: Any) -> list[str]:
    """Returns the strings `item(model, 0)`, `item(model, 1)` and so on, up to the first NULL."""
    found = (item(model, i) for i in itertools.count())
    return list(map(decode, itertools.takewhile(lambda text: text is not None, found)))


def texts(words: Iterable[str]) -> "ctypes.Array[c_char_p]":
    encoded = [encode(word) for word in words]
    return (c_char_p * len(encoded))(*encoded)
