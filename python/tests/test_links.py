"""Identities, and the wait for another organisation."""

import logging
import re
import signal

import numpy as np
import pytest

import stave


def test_an_identity_is_private_and_never_replaced(tmp_path):
    path = tmp_path / "shop.pem"
    assert re.fullmatch("[0-9a-f]{64}", stave.create_identity(path))
    assert path.stat().st_mode & 0o777 == 0o600
    before = path.read_bytes()
    with pytest.raises(OSError, match="already exists"):
        stave.create_identity(str(path))
    assert path.read_bytes() == before


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGUSR1])
def test_a_signal_that_comes_while_a_listener_logs_ends_its_wait(tmp_path, caplog, number):
    def signal_now(record):
        signal.raise_signal(number)

    path, log = tmp_path / "shop.pem", logging.getLogger("stave")
    options = {"listen": "127.0.0.1:0", "identity": path, "trust": [stave.create_identity(path)]}
    before = signal.signal(number, signal.default_int_handler)
    log.addFilter(signal_now)
    try:
        with caplog.at_level(logging.INFO, "stave"), pytest.raises(KeyboardInterrupt):
            stave.train({"device": "cpu", **options}, stave.Dataset(np.eye(4), np.arange(4)))
    finally:
        log.removeFilter(signal_now)
        signal.signal(number, before)


def test_a_listener_logs_its_address_and_a_signal_ends_its_wait(tmp_path, caplog):
    def stop_once_listening(*_):
        if re.search(r"listening on 127\.0\.0\.1:[1-9]", caplog.text):
            signal.setitimer(signal.ITIMER_REAL, 0)
            raise TimeoutError

    path = tmp_path / "shop.pem"
    options = {"listen": "127.0.0.1:0", "identity": path, "trust": [stave.create_identity(path)]}
    before = signal.signal(signal.SIGALRM, stop_once_listening)
    signal.setitimer(signal.ITIMER_REAL, 0.2, 0.2)
    try:
        with caplog.at_level(logging.INFO, "stave"), pytest.raises(TimeoutError):
            stave.train({"device": "cpu", **options}, stave.Dataset(np.eye(4), np.arange(4)))
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, before)
