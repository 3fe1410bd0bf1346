"""Identities, who may link to whom, and what a listener does with everybody else."""

import contextlib
import hashlib
import re
import socket
import ssl
import struct
import subprocess
import sys
from types import SimpleNamespace

import pytest

from helpers import ROOT, error_of, run
from organisations import HEADER, VERSION, frame, opening

# A bank that refuses its unmatched ID stops both parties as soon as the rows are matched. That
# shows that they linked, without the time that training takes.
BANK = {"data": "bank.csv", "id": "id", "label": "y", "model": "bank.json", "unmatched": "error"}
SHOP = {"data": "shop.csv", "id": "id", "model": "shop.json"}
MATCHED = "1 of 4 IDs are absent from another party's table"
TOLD = "failed, and the cause is in its own output"


@pytest.fixture(autouse=True)
def tables(tmp_path):
    (tmp_path / "bank.csv").write_text("id,y,debt\nanna,0,1\nboris,1,2\nclara,1,3\ndavid,0,4\n")
    (tmp_path / "shop.csv").write_text("id,spend\ndavid,5\nerika,6\nanna,7\nboris,8\n")


@pytest.fixture
def shop(organisations):
    return organisations.listen("shop", "train", trust="bank", **SHOP)


def assert_links(organisations, shop, **options):
    bank = organisations.connect("bank", "train", shop, **BANK, **options)
    assert MATCHED in error_of(bank.finish())


def assert_logs(listener, text):
    listener.wait_until(lambda: text in listener.log)


# ---- Identities and options ----


def test_an_identity_is_private_and_its_fingerprint_is_the_hash_of_its_public_key(tmp_path):
    path = tmp_path / "shop.pem"
    result = run("identity", "--out", path, umask=0)
    assert (result.returncode, result.stderr) == (0, "")
    assert path.stat().st_mode & 0o777 == 0o600
    text = path.read_text()
    certificate = ssl.PEM_cert_to_DER_cert(text[text.index("-----BEGIN CERTIFICATE") :])
    start = certificate.index(bytes.fromhex("302a300506032b6570032100"))  # an Ed25519 public key
    assert result.stdout == hashlib.sha256(certificate[start : start + 44]).hexdigest() + "\n"

    (tmp_path / "dangling.pem").symlink_to("absent")
    for taken in (path, tmp_path / "dangling.pem"):
        assert "already exists" in error_of(run("identity", "--out", taken))
    assert path.read_text() == text and not (tmp_path / "absent").exists()


@pytest.mark.parametrize(
    ("changes", "status", "text"),
    [
        ({"identity": None}, 2, "need --identity"),
        ({"trust": None}, 2, "need --trust"),
        ({"listen": None}, 2, "--identity has no effect without --listen or --connect"),
        ({"trust": "abc"}, 2, "64 hexadecimal digits"),
        ({"listen": "7400"}, 2, "must be HOST:PORT"),
        ({"federated": True}, 2, "cannot be used with --federated"),
        ({"rounds": "many"}, 2, "--rounds must be"),
        ({"identity": "shop.csv"}, 1, "is not an identity"),
        ({"identity": "absent.pem"}, 1, "cannot read the identity absent.pem"),
        ({"data": "absent.csv"}, 1, "cannot open absent.csv"),
    ],
)
def test_a_mistake_shows_before_the_wait_for_a_peer(stave, organisations, changes, status, text):
    link = {"listen": "127.0.0.1:0", "identity": "a.pem", "trust": organisations.fingerprint("a")}
    assert text in error_of(stave.attempt("train", **SHOP | link | changes), status)


# ---- Linking ----


def has_ipv6():
    with contextlib.suppress(OSError), socket.create_server(("::1", 0), family=socket.AF_INET6):
        return True
    return False


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost", "[::1]"])
def test_the_connecting_side_may_start_first(organisations, host):
    if host == "[::1]" and not has_ipv6():
        pytest.skip("this machine has no IPv6")
    with socket.socket() as reserved:  # it holds the port without listening
        reserved.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        reserved.bind(("127.0.0.1", 0))
        address = f"{host}:{reserved.getsockname()[1]}"
        shop = organisations.start("shop", "train", "bank", connect=address, **SHOP)
        assert_logs(shop, f"cannot connect to {address} yet")
        bank = organisations.listen("bank", "train", "shop", at=address, **BANK)
    assert MATCHED in error_of(bank.finish())
    assert TOLD in error_of(shop.finish())


def test_connecting_gives_up_after_the_timeout(organisations):
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        nobody = SimpleNamespace(name="shop", address=f"127.0.0.1:{reserved.getsockname()[1]}")
        bank = organisations.connect("bank", "train", nobody, timeout=0.2, **BANK)
        assert "after trying for 0.2 s: Connection refused" in error_of(bank.finish())


def test_a_refused_fingerprint_fails_without_a_retry_and_the_listener_goes_on(organisations, shop):
    stranger = organisations.connect("stranger", "train", shop, timeout=9999, **BANK)
    unknown = organisations.fingerprint("stranger")
    assert f"that end needs --trust {unknown}" in error_of(stranger.finish())
    assert_logs(shop, f"has the fingerprint {unknown}, which is not in this end's --trust")

    wary = organisations.connect("bank", "train", shop, trust="stranger", timeout=9999, **BANK)
    assert f"has the fingerprint {organisations.fingerprint('shop')}" in error_of(wary.finish())
    assert_logs(shop, "refused this end's fingerprint")
    assert shop.log.count("dropped") == 2
    assert_links(organisations, shop)


def test_a_listener_drops_whatever_is_not_a_trusted_party_and_goes_on(organisations, shop):
    greeting = struct.pack("<II", 0, 1000)
    version = opening()[:12]
    inside_tls = [
        (b"GET / HTTP/1.1\r\n\r\n", "does not speak Stave's protocol"),
        (opening(VERSION + 1), f"speaks version {VERSION + 1} of the protocol"),
        (opening()[:-3], "closed the connection in the middle of a message"),
        (version + frame("GREETING", size=1 << 62), "malformed message: it is too long"),
        (version + frame("GREETING", greeting[:4]), "malformed message: it is too short"),
        (version + frame("TABLE", greeting), "malformed message: it is out of order"),
        (version + HEADER.pack(1 << 31, 0), "malformed message: its type is unknown"),
        (opening(role=7), "malformed message: an index is out of range"),
    ]
    for sent, logged in inside_tls:
        connection = organisations.tls_socket(shop, "bank")
        connection.sendall(sent)
        connection.shutdown(socket.SHUT_WR)
        assert_logs(shop, logged)
    organisations.plain_socket(shop).sendall(b"GET / HTTP/1.1\r\n\r\n")
    assert_logs(shop, "did not complete a TLS 1.3 handshake (http request)")
    organisations.plain_socket(shop).close()
    assert_logs(shop, "closed the connection before the handshake was complete")
    organisations.tls_socket(shop)
    assert_logs(shop, "showed no identity")

    old = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    old.check_hostname, old.verify_mode = False, ssl.CERT_NONE
    old.maximum_version = ssl.TLSVersion.TLSv1_2
    old.load_cert_chain(organisations.identity_path("bank"))
    with pytest.raises(ssl.SSLError, match="PROTOCOL_VERSION"):
        old.wrap_socket(organisations.plain_socket(shop))
    assert_links(organisations, shop)


def test_silent_connections_do_not_hold_up_a_listener(organisations, shop):
    for _ in range(140):
        organisations.plain_socket(shop)
    organisations.tls_socket(shop, "bank")
    assert_links(organisations, shop)
    assert "when too many others came" in shop.log


def test_a_listener_outwaits_its_timeout_on_all_its_ranks_and_drops_the_silent(organisations):
    shop = organisations.listen("shop", "train", "bank", ranks=2, timeout=2, **SHOP)
    organisations.plain_socket(shop)
    assert_logs(shop, "stayed silent")
    assert_links(organisations, shop, ranks=2)
    assert TOLD in error_of(shop.finish())


def test_a_connecting_side_refuses_another_version(organisations):
    organisations.fingerprint("shop")
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(organisations.identity_path("shop"))
    with socket.create_server(("127.0.0.1", 0)) as server:
        future = SimpleNamespace(name="shop", address=f"127.0.0.1:{server.getsockname()[1]}")
        bank = organisations.connect("bank", "train", future, timeout=9999, **BANK)
        with context.wrap_socket(server.accept()[0], server_side=True) as connection:
            connection.sendall(opening(VERSION + 1))
            assert f"speaks version {VERSION + 1}" in error_of(bank.finish())


def test_parties_link_through_the_benchmarks_slow_relay(organisations, shop):
    line = [sys.executable, "-B", ROOT / "bench/relay.py", "--to", shop.address]
    relay = organisations.enter_context(subprocess.Popen(line, stdout=subprocess.PIPE, text=True))
    organisations.callback(relay.kill)
    address = relay.stdout.readline().split()[-1]
    assert_links(organisations, SimpleNamespace(name="shop", address=address))
    assert TOLD in error_of(shop.finish())
    assert re.match(r"carried \d{3,} bytes there and \d{3,} back", relay.stdout.readline())


def test_a_feature_party_may_trust_several_holders(organisations):
    assert_links(organisations, organisations.listen("shop", "train", ["other", "bank"], **SHOP))


def test_a_holder_names_the_party_that_never_came(organisations):
    bank = organisations.listen("bank", "train", ["late", "shop"], timeout=1, **BANK)
    shop = organisations.connect("shop", "train", bank, **SHOP)
    assert f"{organisations.fingerprint('late')} has not connected" in error_of(bank.finish())
    assert TOLD in error_of(shop.finish())


# ---- During a job ----


@pytest.mark.parametrize(
    ("bank_changes", "shop_changes", "status", "text"),
    [
        ({}, {"label": "spend"}, 2, "there must be one label holder"),
        ({"label": None}, {}, 2, "has the labels; give one of them --label"),
        ({}, {"id": None}, 2, "every party needs --id, or none"),
        ({"unmatched": None}, {"id": "spend"}, 1, "the overlap is empty"),
        ({"id": None, "unmatched": None}, {"id": None, "data": "short.csv"}, 1, "the same rows"),
    ],
)
def test_both_parties_learn_why_their_tables_do_not_fit(
    organisations, tmp_path, bank_changes, shop_changes, status, text
):
    (tmp_path / "short.csv").write_text("spend\n1\n2\n")
    shop = organisations.listen("shop", "train", "bank", **SHOP | shop_changes)
    bank = organisations.connect("bank", "train", shop, **BANK | bank_changes)
    for party in (bank, shop):
        assert text in error_of(party.finish(), status)


def test_a_failure_ends_every_party_and_its_text_stays_at_home(organisations, tmp_path):
    (tmp_path / "secret.csv").write_text("id,calls\nanna,1\nanna,2\n")
    shop = organisations.listen("shop", "train", "bank", **SHOP)
    telco = organisations.listen("telco", "train", "bank", **SHOP | {"data": "secret.csv"})
    tap = organisations.tap(telco, "bank")
    bank = organisations.connect("bank", "train", [shop, tap], **BANK)
    assert "is a duplicate" in error_of(telco.finish())
    assert f"{tap.address} {TOLD}" in error_of(bank.finish())
    assert "another of the parties failed" in error_of(shop.finish())
    assert tap.sent["telco"][1:] == [("FAILURE", bytes(4))]


def test_ids_are_sent_only_blinded_under_fresh_secrets(organisations):
    points = []
    for _ in range(2):
        tap = organisations.tap(organisations.listen("shop", "train", "bank", **SHOP), "bank")
        assert_links(organisations, tap)
        assert tap.types_from("shop")[:4] == ["GREETING", "TABLE", "BLINDED_IDS", "REBLINDED_IDS"]
        sent = tap.bytes_from("bank") + tap.bytes_from("shop")
        assert not re.search(rb"anna|boris|clara|david|erika|spend|debt|\.csv", sent)
        bodies = [body for _, body in tap.sent["bank"] + tap.sent["shop"]]
        lists = [body for body in bodies if len(body) == 4 * 32]
        # Three letters may appear by chance among the blinded IDs.
        assert not any(b"csv" in body for body in bodies if body not in lists)
        points += [body[at : at + 32] for body in lists for at in range(0, len(body), 32)]
    assert len(set(points)) == len(points) == 2 * 3 * 4


@pytest.mark.parametrize(
    ("kind", "replace", "text"),
    [
        ("TABLE", lambda body: frame("TABLE", body[:-1] + b"\x7f"), "a number is out of range"),
        ("TABLE", lambda body: frame("HELLO", body), "was due"),
        ("BLINDED_IDS", lambda body: frame("BLINDED_IDS", size=1 << 60), "too long"),
        ("BLINDED_IDS", lambda body: frame("BLINDED_IDS", body[1:]), "bytes are missing"),
        ("BLINDED_IDS", lambda body: frame("BLINDED_IDS", b"\xff" * len(body)), "is not valid"),
        ("BLINDED_IDS", lambda body: (frame("BLINDED_IDS", body)[:-9], True), "in the middle of"),
        ("ROW_ORDER", lambda body: frame("ROW_ORDER", body[:4] * 2), "a row is listed twice"),
        ("ROW_ORDER", lambda body: frame("ROW_ORDER", b"\5\0\0\0"), "an index is out of range"),
    ],
)
def test_a_bad_message_during_a_job_gets_a_clear_error(organisations, shop, kind, replace, text):
    def alter(sender, name, body):
        return replace(body) if (sender, name) == ("bank", kind) else None

    tap = organisations.tap(shop, "bank", alter)
    bank = organisations.connect("bank", "train", tap, **BANK | {"unmatched": "drop"})
    assert text in error_of(shop.finish())
    assert "the party" in error_of(bank.finish())


@pytest.mark.parametrize(
    ("closes", "timeout", "text"),
    [(True, 9999, "closed the connection"), (False, 1, "stopped answering")],
)
def test_a_dead_peer_ends_the_wait_for_it(organisations, closes, timeout, text):
    bank = organisations.listen("bank", "train", "shop", timeout=timeout, **BANK)
    dead_shop = organisations.tls_socket(bank, "shop")
    dead_shop.sendall(opening())
    assert_logs(bank, "linked to")
    if closes:
        dead_shop.close()
    assert text in error_of(bank.finish())
