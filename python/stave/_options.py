"""Converts Python values to the strings that the C library takes as options."""

import ctypes
import re
import weakref
from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from functools import lru_cache
from typing import Any

import numpy as np

from ._arrays import is_pandas
from ._library import COMMANDS, InputError, Option, check, create, encode, library
from ._names import are_positions, is_integer, name_of

Namer = Callable[[Any], str]

CHECKPOINT_OPTIONS = ("checkpoint", "checkpoint-every", "resume")
READ_BY_TRAIN = ("num_target", *CHECKPOINT_OPTIONS)  # in Python, since the library refuses them


def _is_list(value: Any) -> bool:
    if isinstance(value, str | bytes) or getattr(value, "ndim", 1) == 0:
        return False
    return isinstance(value, Iterable)


def _spell(value: Any) -> str:
    """Returns the value as it would be typed on the command line."""
    if isinstance(value, bool | np.bool_):
        return "true" if value else "false"
    if not _is_list(value):
        return name_of(value)
    if isinstance(value, Mapping):
        return ",".join(f"{key}:{_spell(item)}" for key, item in value.items())
    return _join(value, (f"[{_spell(item)}]" if _is_list(item) else _spell(item) for item in value))


def _join(collection: Any, texts: Iterable[str]) -> str:
    """Joins with commas. A set is sorted, so that all ranks get the same text."""
    return ",".join(sorted(texts) if isinstance(collection, Set) else texts)


def _quote(text: str) -> str:
    return '"' + text.replace('"', '""') + '"'


def _column(label: Any) -> str:
    """Quotes a column's name for use in a list, unless the caller has quoted it already."""
    name = name_of(label)
    if re.fullmatch(r'"[^"]*[,\]][^"]*"', name):
        return name
    return _quote(name) if re.search(r"""[,"'\[\](){}]|^\s|\s$|^$""", name) else name


def _class(label: Any) -> str:
    name = name_of(label.item() if isinstance(label, np.generic) else label)
    return _quote(name) if re.search(r'[,:"]|^\s|\s$', name) else name


def _pairs(value: Any) -> list[tuple[Any, Any]] | None:
    """Returns the items of a dictionary, a Series or a list of pairs, except those set to None."""
    if isinstance(value, Mapping) or is_pandas(value, "Series"):
        value = value.items()
    elif not all(_is_list(item) and len(item) == 2 for item in value):
        return None
    return [(key, item) for key, item in value if item is not None]


def _sign(value: Any) -> str:
    if value is None:
        return "0"
    return str(int(value)) if not _is_list(value) and value in (-1, 0, 1) else _spell(value)


def _columns(value: Any, _: Namer) -> str:
    """Formats a list of a file's columns.

    Names are stripped of spaces, as they are when a file is read. A single name needs no quotes,
    because the library first tries the whole text as one name.
    """
    names = [name_of(label) for label in value]
    return names[0] if len(names) == 1 else _join(value, (_column(name.strip()) for name in names))


def _monotone(value: Any, column: Namer) -> str:
    if (pairs := _pairs(value)) is None:
        return _join(value, map(_sign, value))
    return _join(value, (f"{column(key)}:{_sign(sign)}" for key, sign in pairs))


def _interactions(value: Any, column: Namer) -> str:
    def group(item: Any) -> str:
        return f"[{_join(item, map(column, item))}]" if _is_list(item) else _spell(item)

    return _join(value, map(group, value))


def _class_weights(value: Any, _: Namer) -> str:
    if (pairs := _pairs(value)) is None:
        return _spell(value)
    return _join(value, (f"{_class(key)}:{_spell(factor)}" for key, factor in pairs))


# The options that list columns or classes, by their main names.
_LISTS: dict[str, Callable[[Any, Namer], str]] = {
    **dict.fromkeys(("label", "ignore", "only", "categorical", "numeric", "margin"), _columns),
    "monotone": _monotone,
    "interactions": _interactions,
    "class-weights": _class_weights,
}


@lru_cache(maxsize=1024)  # the library searches every name and alias of its constant table
def _find(name: str) -> Option | None:
    """Returns the option that has this name or alias, or None."""
    found = ctypes.POINTER(Option)()
    return None if library.stave_option_find(encode(name), ctypes.byref(found)) else found.contents


def main_name(name: str) -> str:
    """Returns the main name of the option that has this name or alias, or else the name itself."""
    return name if (option := _find(name)) is None else str(option.name.decode())


def takes_one_value(name: str) -> bool:
    """Whether an option's value is one number or one choice, and so never a list."""
    option = _find(name)
    return option is not None and option.argument in (b"N", b"X", b"WORD", b"NAME")


def is_true(value: Any) -> bool:
    return _spell(value).lower() in ("true", "yes", "1")


def may_change(name: str) -> bool:
    """Whether a trainer follows a change of this option: it must concern only the next trees."""
    if main_name(name) in (
        "learning-rate",
        "max-depth",
        "l1",
        "l2",
        "min-child-weight",
        "min-gain",
    ):
        return True
    option, examples = _find(name), map(_find, ("max-leaves", "cat-l2", "subsample"))
    return option is not None and any(other and other.group == option.group for other in examples)


class Options:
    """A set of the C library's options.

    given: the options that were set, as text, under their main names.
    borrowed: the settings of XGBoost and LightGBM that the library accepted although it has no
        option of that name, such as tree_method.
    """

    def __init__(self, values: Mapping[str, Any] | None) -> None:
        self._as_parameter_ = create(library.stave_options_create)
        weakref.finalize(self, library.stave_options_free, self._as_parameter_)
        self.given: dict[str, str] = {}
        self.borrowed: dict[str, str] = {}
        self._typed: dict[str, str] = {}  # the name that the caller used for each option
        self._about: dict[str, Option] = {}
        self._lists: dict[str, Any] = {}
        for name, value in (values or {}).items():
            if value is not None:
                self.set(name, value)

    def set(self, name: str, value: Any) -> None:
        if _is_list(value) and iter(value) is value:
            value = list(value)  # it is read more than once
        if (option := _find(name)) is None:
            self._pass(name, self.borrowed.setdefault(name, _spell(value)))
            return
        main = option.name.decode()
        if main not in _LISTS or not _is_list(value):
            text = _spell(value)
        elif text := _LISTS[main](value, _column):
            self._lists[main] = value
        else:
            return
        if self.given.setdefault(main, text) != text:
            raise InputError(
                f"the option {main} is given as both {self.given[main]} and {text}, "
                "under two of its names; give it only once"
            )
        self._about[main], self._typed[main] = option, name
        self._pass(name, text)

    def change(self, name: str, value: Any) -> bool:
        """Sets an option that may have been set before, and returns whether its value is new."""
        before = self.given.pop(main_name(name), None)
        self.set(name, value)
        return self.given.get(main_name(name)) != before

    def value(self, name: str) -> str:
        """Returns the text of an option, by its main name, or else its default."""
        option = _find(name)
        return self.given.get(name, option.default_value.decode() if option else "")

    @property
    def federated(self) -> bool:
        return is_true(self.value("federated"))

    @property
    def linked(self) -> bool:
        """Whether these options ask for links to other organisations."""
        return "connect" in self.given or "listen" in self.given

    def _pass(self, name: str, text: str) -> None:
        check(library.stave_options_set(self, encode(name), encode(text)))

    def only(self, names: Iterable[str]) -> dict[str, str]:
        """Returns the borrowed settings and these options, under the names that the caller used."""
        chosen = {self._typed[name]: self.given[name] for name in names if name in self.given}
        return chosen | self.borrowed

    def place_integers(self, labels: Sequence[Any], *, named: bool) -> None:
        """Decides whether integers in `monotone` and `interactions` are positions or column labels.

        The library alone would decide for each integer separately: it is a name if a column has
        that name, and otherwise a position. If the table is not `named`, the library does not know
        the labels, so they are converted to positions.
        """
        places = {name_of(label): place for place, label in enumerate(labels)}

        def by_label(label: Any) -> str:
            place = None if named else places.get(name_of(label))
            return _column(label) if place is None else str(place)

        def by_position(label: Any) -> str:
            if not is_integer(label):
                return by_label(label)
            digits = str(label)
            while digits in places:
                digits = "0" + digits  # a leading zero keeps it from matching a name
            return digits

        groups = self._lists.get("interactions", ())
        listed = {
            "monotone": [key for key, _ in _pairs(self._lists.get("monotone", ())) or ()],
            "interactions": [label for group in groups if _is_list(group) for label in group],
        }
        for name, columns in listed.items():
            if not columns:
                continue
            integers = list(filter(is_integer, columns))
            placed = are_positions(integers, labels, name, by_default=name != "monotone")
            self.given[name] = _LISTS[name](self._lists[name], by_position if placed else by_label)
            self._pass(name, self.given[name])

    def about_reading(self) -> list[str]:
        """Returns the main names of those that were given and say how to read a file."""
        label = _find("label")
        return [name for name, each in self._about.items() if label and each.group == label.group]

    def refuse_idle(self, command: str, reads_files: bool, has_ids: bool = False) -> None:
        """Refuses an option that would have no effect."""
        for_files = () if reads_files else self.about_reading()
        for name, option in self._about.items():
            if not option.commands & COMMANDS[command]:
                raise InputError(f"the option {name} is not one of {command}'s options; remove it")
            if name == "missing" or (name == "unmatched" and has_ids):
                continue
            if name in for_files:
                raise InputError(
                    f"the option {name} is for files, but the data is in memory; choose its "
                    "rows and columns yourself, and use the arguments of stave.Dataset instead"
                )
