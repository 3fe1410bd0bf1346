"""Stave and the phe package read each other's Paillier keys and ciphertexts."""

import struct
from contextlib import contextmanager
from subprocess import PIPE, Popen

import pytest

from helpers import PROGRAM

DEVICES = ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)]
# tests/paillier_peer.c packs an unsigned field of 60 bits, and above it a signed one of 40.
VALUES = [(0, 0), (2**60 - 1, 2**39 - 1), (12345, -(2**39))]
PLAINTEXTS = [low + (high << 60) for low, high in VALUES]
FIELDS = struct.pack("=6q", *sum(VALUES, ()))


@pytest.fixture
def phe():
    return pytest.importorskip("phe", reason="scripts/peers.sh installs it")


@contextmanager
def peer(*words):
    line = [PROGRAM.parent / "tests/paillier_peer", *map(str, words)]
    with Popen(line, stdin=PIPE, stdout=PIPE) as process:
        yield process
    assert process.returncode == 0


def send(process, bits, numbers):
    process.stdin.write(b"".join(number.to_bytes(bits // 8, "big") for number in numbers))
    process.stdin.flush()


def receive(process, bits):
    return int.from_bytes(process.stdout.read(bits // 8), "big")


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("bits", [2048, 3072])
def test_each_decrypts_what_the_other_encrypts_under_staves_key(phe, device, bits):
    with peer("holder", device, bits) as stave:
        n, _, p = receive(stave, bits), receive(stave, bits), receive(stave, bits // 2)
        public = phe.PaillierPublicKey(n)
        private = phe.PaillierPrivateKey(public, p, n // p)
        stave.stdin.write(FIELDS)
        stave.stdin.flush()
        for plaintext in PLAINTEXTS:
            assert private.raw_decrypt(receive(stave, 2 * bits)) == plaintext % n
        send(stave, 2 * bits, [public.raw_encrypt(plaintext % n) for plaintext in PLAINTEXTS])
        assert stave.stdout.read() == FIELDS


@pytest.mark.parametrize("device", DEVICES)
def test_phe_decrypts_the_sums_that_stave_forms_under_its_key(phe, device):
    public, private = phe.generate_paillier_keypair(n_length=2048)
    n, (_, b, c) = public.n, PLAINTEXTS
    with peer("party", device, 2048) as stave:
        send(stave, 2048, [n, n - 4])
        send(stave, 4096, [public.raw_encrypt(plaintext % n) for plaintext in PLAINTEXTS])
        assert private.raw_decrypt(receive(stave, 4096)) == (-(b + c) - (c << 100)) % n
