"""A TCP relay that makes loopback behave like a link between two sites.

    python3 bench/relay.py --listen 127.0.0.1:7401 --to 127.0.0.1:7400 --delay 40 --bandwidth 100

The delay is added to a round trip, half in each direction. The bandwidth applies to each direction
of each connection. It prints its address, and then the bytes that each connection carried.
"""

import argparse
import asyncio
import contextlib
from dataclasses import dataclass

PIECE_BYTES = 1 << 16
QUEUED_PIECES = 1024  # a sender that gets this far ahead of the receiver is made to wait
LEAD_SECONDS = 0.01  # how far reading may run ahead of the line, so that it never falls idle


@dataclass
class Line:
    """One direction of a connection."""

    delay: float  # seconds
    bytes_per_second: float
    free_at: float = 0  # when the last byte so far will have been put on the line
    carried: int = 0

    def arrival(self, now: float, size: int) -> float:
        """When a piece that is handed over now reaches the far end."""
        self.free_at = max(now, self.free_at) + size / self.bytes_per_second
        self.carried += size
        return self.free_at + self.delay


async def carry(line: Line, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    clock = asyncio.get_running_loop().time
    in_flight: asyncio.Queue[tuple[float, bytes]] = asyncio.Queue(QUEUED_PIECES)

    async def take() -> None:
        with contextlib.suppress(OSError):
            while piece := await reader.read(PIECE_BYTES):
                await in_flight.put((line.arrival(clock(), len(piece)), piece))
                await asyncio.sleep(line.free_at - LEAD_SECONDS - clock())
        await in_flight.put((line.arrival(clock(), 0), b""))

    async def deliver() -> None:
        piece, broken = b"start", False
        while piece:
            due, piece = await in_flight.get()
            await asyncio.sleep(due - clock())
            try:
                if not broken:
                    writer.write(piece) if piece else writer.write_eof()
                    await writer.drain()
            except OSError:
                broken = True  # the rest is discarded, while the other direction finishes

    await asyncio.gather(take(), deliver())


def address(text: str) -> tuple[str, int]:
    host, port = text.rsplit(":", 1)
    return host.strip("[]"), int(port)


async def serve(options: argparse.Namespace) -> None:
    async def relay(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        there, back = (Line(options.delay / 2e3, options.bandwidth * 1e6 / 8) for _ in range(2))
        with contextlib.suppress(OSError), contextlib.closing(writer):
            far_reader, far_writer = await asyncio.open_connection(*options.to)
            with contextlib.closing(far_writer):
                await asyncio.gather(
                    carry(there, reader, far_writer), carry(back, far_reader, writer)
                )
            print(f"carried {there.carried} bytes there and {back.carried} back", flush=True)

    async with await asyncio.start_server(relay, *options.listen) as server:
        host, port = server.sockets[0].getsockname()[:2]
        print(f"listening on {f'[{host}]' if ':' in host else host}:{port}", flush=True)
        await server.serve_forever()


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--listen", type=address, default="127.0.0.1:0", metavar="HOST:PORT")
    parser.add_argument("--to", type=address, required=True, metavar="HOST:PORT")
    parser.add_argument("--delay", type=float, default=40, help="milliseconds (default 40)")
    parser.add_argument("--bandwidth", type=float, default=100, help="Mbit/s (default 100)")
    with contextlib.suppress(KeyboardInterrupt):
        asyncio.run(serve(parser.parse_args()))


if __name__ == "__main__":
    main()
