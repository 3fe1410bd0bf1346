"""Saves a training's checkpoints and resumes from one, as the command line's --checkpoint does."""

import itertools
import mmap
import os
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from ._library import FileError, InputError, encode, warn
from ._options import Options, is_true

if TYPE_CHECKING:
    from ._trainer import Trainer

_STATE_BEGINS = b"\0stave-checkpoint"  # after the model's JSON


@dataclass(frozen=True)
class CheckpointSettings:
    path: str
    every: int
    resume: bool


def checkpoint_settings(path: Any, every: Any, resume: Any) -> CheckpointSettings | None:
    """Checks the options checkpoint, checkpoint_every and resume. None stands for one not given."""
    if not is_true(resume) and str(resume).lower() not in ("none", "false", "no", "0"):
        raise InputError(f"the option resume must be True or False, not {resume!r}")
    resume = is_true(resume)
    if path is None:
        if every is not None or resume:
            name = "resume" if resume else "checkpoint_every"
            raise InputError(f"the option {name} has no effect without the option checkpoint")
        return None
    if not isinstance(path, str | os.PathLike) or not os.fspath(path):
        raise InputError(f"the option checkpoint must be the path of a file, not {path!r}")
    if every is None:
        every = Options(None).value("checkpoint-every")
    if not (digits := str(every).removesuffix(".0")).isdecimal() or int(digits) < 1:
        raise InputError(f"checkpoint_every must be a whole number of 1 or more, not {every!r}")
    # A callback may change the working folder.
    return CheckpointSettings(os.path.join(os.getcwd(), os.fsdecode(path)), int(digits), resume)


class Checkpoints:
    """The checkpoints of one training. All its methods are collective."""

    def __init__(self, trainer: "Trainer", settings: CheckpointSettings) -> None:
        """Resumes, if the settings ask for that and the file exists."""
        self._trainer, self._settings, self._path = trainer, settings, encode(settings.path)
        self._has_saved = settings.resume and trainer.resume(self._path)
        self._has_unsaved_rounds = False

    def before_first_round(self) -> None:
        """Saves at once, so that a path that cannot be written costs no rounds.

        Another organisation can also resume only if this one has recorded which training it was.
        """
        if not self._has_saved:
            self.save()

    def after_round(self, rounds: int, finished: bool) -> None:
        self._has_unsaved_rounds = True
        if finished or rounds % self._settings.every == 0:
            self.save()

    def after_last_round(self) -> None:
        if self._has_unsaved_rounds:  # a callback stopped the training
            self.save()

    def save(self) -> None:
        replaces = not (self._has_saved or self._settings.resume) and self._trainer.is_first_rank
        with _old_file_kept(os.path.realpath(self._settings.path)) if replaces else nullcontext():
            self._trainer.save(self._path)
        self._has_saved, self._has_unsaved_rounds = True, False


@contextmanager
def _old_file_kept(path: str) -> Iterator[None]:
    """Renames an earlier training's checkpoint, and renames it back unless a new one is written."""
    if not os.path.isfile(path) or not os.path.getsize(path):
        yield
        return
    names = (f"{path}.old-{number}" for number in itertools.count(1))
    kept = next(name for name in names if not os.path.lexists(name))
    try:
        with open(path, "rb") as file, mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as content:
            if content.find(_STATE_BEGINS) < 0:
                raise InputError(f"{path} exists and is not a checkpoint; choose another path")
        os.rename(path, kept)
    except OSError as error:
        raise FileError(f"cannot rename the old checkpoint {path}: {error.strerror}") from None
    try:
        yield
    finally:
        if not os.path.exists(path):
            os.rename(kept, path)
    warn(
        f"the checkpoint {path} existed, but without the option resume training starts again from "
        f"round 1; the old file is now {kept}"
    )
