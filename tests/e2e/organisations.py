"""Starts organisations that link to each other on loopback, and listens in on them.

    shop = organisations.listen("shop", "train", trust="bank", data="shop.csv", model="shop.json")
    bank = organisations.connect("bank", "train", shop, data="bank.csv", label="y", model="b.json")
    assert bank.finish().returncode == shop.finish().returncode == 0

To record all that they send, pass `tap = organisations.tap(shop, "bank")` in place of `shop`.
"""

import asyncio
import contextlib
import re
import socket
import ssl
import struct
import threading

from helpers import ROOT, SECONDS, command_line, flags, run
from processes import started

_NUMBERS = re.findall(
    r"(\w+) = (\d+)", (ROOT / "src/federated/link/message_types.h").read_text(encoding="utf-8")
)
VERSION = int(dict(_NUMBERS)["PROTOCOL_VERSION"])
# Each type of message by its name, such as "GREETING".
TYPES = {
    name.removeprefix("MESSAGE_"): int(number)
    for name, number in _NUMBERS
    if name.startswith("MESSAGE_") and name != "MESSAGE_TYPES"
}
NAMES = {number: name for name, number in TYPES.items()}
HEADER = struct.Struct("<IQ")
PREAMBLE_BYTES = 12


def preamble(version=VERSION):
    return b"StaveFed" + struct.pack("<I", version)


def frame(name, body=b"", size=None):
    """A message with its header, which may claim another `size` than the body has."""
    return HEADER.pack(TYPES[name], len(body) if size is None else size) + body


def opening(version=VERSION, role=0, timeout=60):
    """What an end sends first."""
    return preamble(version) + frame("GREETING", struct.pack("<II", role, int(timeout * 1000)))


def host_and_port(address):
    host, port = address.rsplit(":", 1)
    return host.strip("[]"), int(port)


def _listed(value):
    return list(value) if isinstance(value, list | tuple) else [value]


def _tls(identity, side=ssl.PROTOCOL_TLS_CLIENT):
    context = ssl.SSLContext(side)
    context.check_hostname = False
    context.verify_mode = ssl.CERT_NONE
    if identity:
        context.load_cert_chain(identity)
    return context


class Tap:
    """A relay that has both ends' identities, and so sees all that they send inside TLS.

    sent[name] lists that party's messages as (type's name, body), without the keep-alives.
    `alter(sender, type's name, body)` may return bytes to pass on in place of a message and its
    header. If it also returns True, as in `(bytes, True)`, the connection is then cut.
    """

    def __init__(self, folder, listener, connector, alter=None):
        self.name, self.sent = listener.name, {listener.name: [], connector: []}
        self._target, self._connector, self._alter = listener.address, connector, alter
        self._as_connector = _tls(folder / f"{connector}.pem")
        as_listener = _tls(folder / f"{listener.name}.pem", ssl.PROTOCOL_TLS_SERVER)
        self._closed = threading.Event()
        self._loop = asyncio.new_event_loop()
        self._server = self._loop.run_until_complete(
            asyncio.start_server(self._relay, "127.0.0.1", 0, ssl=as_listener)
        )
        self.address = f"127.0.0.1:{self._server.sockets[0].getsockname()[1]}"
        self._thread = threading.Thread(target=self._loop.run_forever)
        self._thread.start()

    def bytes_from(self, name):
        return b"".join(body for _, body in self.sent[name])

    def types_from(self, name):
        return [kind for kind, _ in self.sent[name]]

    def wait_until_closed(self):
        """After this, `sent` is complete."""
        assert self._closed.wait(SECONDS)

    async def _relay(self, reader, writer):
        with contextlib.suppress(asyncio.CancelledError), contextlib.closing(writer):
            far_reader, far_writer = await asyncio.open_connection(
                *host_and_port(self._target), ssl=self._as_connector
            )
            await asyncio.gather(
                self._pass_on(self._connector, reader, far_writer),
                self._pass_on(self.name, far_reader, writer),
            )
        self._closed.set()

    async def _pass_on(self, sender, reader, writer):
        with contextlib.suppress(OSError, asyncio.IncompleteReadError), contextlib.closing(writer):
            writer.write(await reader.readexactly(PREAMBLE_BYTES))
            cut = False
            while not cut:
                header = await reader.readexactly(HEADER.size)
                number, size = HEADER.unpack(header)
                body, altered = await reader.readexactly(size), None
                if NAMES[number] != "KEEP_ALIVE":
                    self.sent[sender].append((NAMES[number], body))
                    altered = self._alter and self._alter(sender, NAMES[number], body)
                if isinstance(altered, tuple):
                    altered, cut = altered
                if not writer.is_closing():
                    writer.write(header + body if altered is None else altered)

    async def _stop(self):
        self._server.close()
        tasks = asyncio.all_tasks() - {asyncio.current_task()}
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    def close(self):
        asyncio.run_coroutine_threadsafe(self._stop(), self._loop).result(SECONDS)
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()


class Organisations(contextlib.ExitStack):
    """Starts parties in a folder, and ends those that still run when the test is over.

    A party has a name, and its identity is NAME.pem. It is a processes.Running, with the further
    attributes `name` and, if it listens, `address`. Keywords are options, as for helpers.Stave.
    """

    def __init__(self, folder):
        super().__init__()
        self.folder, self._fingerprints = folder, {}

    def fingerprint(self, name):
        """Makes the party's identity, unless it has one."""
        if name not in self._fingerprints:
            result = run("identity", "--out", self.identity_path(name))
            assert result.returncode == 0, result.stderr
            self._fingerprints[name] = result.stdout.strip()
        return self._fingerprints[name]

    def identity_path(self, name):
        return self.folder / f"{name}.pem"

    def start(self, name, command, trust, words=(), ranks=None, **options):
        """`trust` is a party's name, or a list of names."""
        self.fingerprint(name)
        line = [command, *words, "--identity", self.identity_path(name)]
        line += flags(**{"device": "cpu", "threads": 1, **options})
        for other in _listed(trust):
            line += ["--trust", self.fingerprint(other)]
        party = self.enter_context(started(command_line(line, ranks), cwd=self.folder))
        party.name = name
        return party

    def listen(self, name, command, trust, at="127.0.0.1:0", **options):
        """Returns once the party listens."""
        party = self.start(name, command, trust, listen=at, **options)
        party.wait_until(lambda: re.search(r"listening on \S+\n", party.log))
        party.address = re.search(r"listening on (\S+)", party.log)[1]
        return party

    def connect(self, name, command, to, trust=None, **options):
        """`to` is a listener or a tap, or a list of them. By default they are what it trusts."""
        words = [word for other in _listed(to) for word in ("--connect", other.address)]
        trust = trust or [other.name for other in _listed(to)]
        return self.start(name, command, trust, words, **options)

    def tap(self, listener, connector, alter=None):
        """A relay to the listener, for the party with the name `connector` to connect to."""
        self.fingerprint(connector)
        tap = Tap(self.folder, listener, connector, alter)
        self.callback(tap.close)
        return tap

    def plain_socket(self, listener):
        address = host_and_port(listener.address)
        return self.enter_context(socket.create_connection(address, SECONDS))

    def tls_socket(self, listener, name=None):
        """A connection with this party's identity, or with none, on which nothing is sent yet."""
        identity = name and self.fingerprint(name) and self.identity_path(name)
        return self.enter_context(_tls(identity).wrap_socket(self.plain_socket(listener)))
