"""Reads a call's keyword arguments, each of which may have several spellings."""

from collections.abc import Mapping
from typing import Any

from .._library import InputError


class KeywordError(InputError, TypeError):
    """A keyword argument that Stave does not have, or cannot honour."""


class Keywords:
    """The keyword arguments of a call to `function` that have not been read yet."""

    def __init__(self, function: str, given: Mapping[str, Any]) -> None:
        self.function, self.left = function, dict(given)

    def take(self, *spellings: str, default: Any = None) -> Any:
        """Returns an argument under whichever spelling it was given. None counts as not given."""
        found = {name: self.left.pop(name, None) for name in spellings}
        given = [name for name in spellings if found[name] is not None]
        if len(given) > 1:
            raise KeywordError(
                f"{self.function} got both {given[0]} and {given[1]}, which mean the same; "
                "give only one"
            )
        return found[given[0]] if given else default

    def skip(self, *names: str) -> None:
        """Accepts arguments that change no result, such as those about the peer's own memory."""
        for name in names:
            self.left.pop(name, None)

    def refuse(self, name: str, reason: str, unless: Any = False) -> None:
        """Refuses an argument, unless it has the value that describes what Stave does anyway."""
        value = self.take(name)
        if value is not None and not (isinstance(value, int | float | str) and value == unless):
            raise KeywordError(f"{self.function}'s {name} is not supported: {reason}")

    def finish(self) -> None:
        """Refuses any argument that has not been read."""
        if self.left:
            raise KeywordError(f"{self.function} does not take the keyword {next(iter(self.left))}")


def as_list(value: Any) -> list[Any]:
    """Returns the items of an argument that may be a collection, a single item or None."""
    if isinstance(value, set | frozenset):
        return sorted(value, key=str)  # so that all ranks have the same order
    return [] if value is None else list(value) if isinstance(value, list | tuple) else [value]
