"""Makes identities for links between organisations, and passes on the links' log."""

import ctypes
import logging
import os

from ._library import WarningReceiver, check, encode, library

_FINGERPRINT_BYTES = 65
_log = logging.getLogger("stave")
_receiver = WarningReceiver(lambda _, line: _log.info("%s", line.decode(errors="replace")))


def create_identity(path: str | os.PathLike[str]) -> str:
    """Writes a new private key and its certificate, and returns their fingerprint.

    Pass the path as the option `identity`, and give the fingerprint to the other organisations for
    their option `trust`. Only its owner can read the file, and an existing file is never replaced.
    """
    fingerprint = ctypes.create_string_buffer(_FINGERPRINT_BYTES)
    check(library.stave_identity_create(encode(os.fsdecode(path)), fingerprint, len(fingerprint)))
    return fingerprint.value.decode()


def log_links() -> None:
    """Sends the log of the links that this thread makes to the logger "stave", at level INFO."""
    library.stave_on_link_log(_receiver, None)
