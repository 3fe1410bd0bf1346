"""Times encrypted training between two organisations, with both on this machine.

    python3 bench/organisations.py build/stave [--rows N] [--trees N] [--bins N] [--relay]

The label holder has 30 columns and the feature party 300, and the trees have depth 5. A tree's time
is the holder's whole boosting time, with the making of its key, divided by the number of trees.
It also checks that the merged parts are the model of the joined table.
"""

import argparse
import json
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import numpy as np

HOLDER_COLUMNS, PARTY_COLUMNS, DEPTH = 30, 300, 5
RELAY = Path(__file__).resolve().with_name("relay.py")


def write_tables(folder: Path, rows: int) -> None:
    random = np.random.default_rng(0)
    joined = random.standard_normal((rows, HOLDER_COLUMNS + PARTY_COLUMNS), np.float32)
    signal = joined @ random.standard_normal(joined.shape[1], np.float32)
    np.save(folder / "labels.npy", (signal > 0).astype(np.float32))
    np.save(folder / "bank.npy", joined[:, :HOLDER_COLUMNS])
    np.save(folder / "shop.npy", joined[:, HOLDER_COLUMNS:])
    np.save(folder / "joined.npy", joined)


def run(folder: Path, *words: Any) -> str:
    line = [str(word) for word in words]
    return subprocess.run(line, cwd=folder, check=True, stdout=subprocess.PIPE, text=True).stdout


@contextmanager
def listening(folder: Path, log_name: str, *words: Any) -> Iterator[tuple[str, Any]]:
    """Starts a program, and yields the address that it listens on, and its process."""
    log, line = folder / log_name, [str(word) for word in words]
    with log.open("w") as out, subprocess.Popen(line, cwd=folder, stdout=out, stderr=out) as child:
        try:
            while not (found := re.findall(r"listening on (\S+)\n", log.read_text())):
                if child.poll() is not None:
                    sys.exit(log.read_text())
                time.sleep(0.05)
            yield found[0], child
        finally:
            child.terminate()


def train_apart(program: Path, folder: Path, options: list[str], given: argparse.Namespace) -> None:
    def side(name: str, trusted: str) -> list[Any]:
        own = f"--identity {name}.pem --data {name}.npy --model {name}.json --report {name}.report"
        return [program, "train", *own.split(), "--trust", trusted, "--device", given.device]

    bank, shop = (run(folder, program, "identity", f"--out={n}.pem") for n in ("bank", "shop"))
    with ExitStack() as stack:
        party_line = [*side("shop", bank.strip()), "--listen=127.0.0.1:0"]
        address, party = stack.enter_context(listening(folder, "shop.log", *party_line))
        if given.relay:
            relay_line = [sys.executable, RELAY, "--to", address]
            address, _ = stack.enter_context(listening(folder, "relay.log", *relay_line))
        links = ["--connect", address, "--key-bits", given.key_bits]
        run(folder, *side("bank", shop.strip()), *links, *options)
        if party.wait():
            sys.exit((folder / "shop.log").read_text())


def print_figures(folder: Path, trees: int) -> None:
    holder, party = (json.loads((folder / f"{n}.report").read_text()) for n in ("bank", "shop"))
    links = holder["links"]
    print(f"Seconds a tree:       {holder['boost_s'] / trees:.2f}")
    print(f"MB a tree:            {links['bytes_sent'] / trees / 1e6:.1f} from the holder,", end="")
    print(f" {links['bytes_received'] / trees / 1e6:.1f} back")
    print(f"Round trips a level:  {links['round_trips'] / trees / DEPTH:.1f}, with the start's")
    for title, report in (("Holder's peak MB:", holder), ("Party's peak MB:", party)):
        rank = report["devices"][0]
        print(f"{title:21} {rank['peak_host_bytes'] / 1e6:.0f} on the host,", end="")
        print(f" {rank['peak_device_bytes'] / 1e6:.0f} allocated on {rank['name']}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path)
    parser.add_argument("--rows", type=int, default=100_000)
    parser.add_argument("--trees", type=int, default=10)
    parser.add_argument("--bins", type=int, default=32)
    parser.add_argument("--key-bits", type=int, default=2048)
    parser.add_argument("--device", default="auto")
    parser.add_argument("--relay", action="store_true", help="add 40 ms, and allow 100 Mbit/s")
    given = parser.parse_args()
    program = given.program.resolve()
    print(*(f"{name} {value}" for name, value in vars(given).items()), sep=", ")
    options = f"--rounds {given.trees} --max-bins {given.bins} --max-depth {DEPTH} --quiet".split()
    options += ["--label-file=labels.npy", "--objective=binary:logistic"]
    with tempfile.TemporaryDirectory(prefix="stave-") as name:
        folder = Path(name)
        # A program's peak memory starts from its parent's, so this process must stay small.
        with ProcessPoolExecutor(1) as child:
            child.submit(write_tables, folder, given.rows).result()
        train_apart(program, folder, options, given)
        print_figures(folder, given.trees)
        run(folder, program, "train", "--data=joined.npy", "--model=joined.json", *options)
        parts = ["--model=bank.json", "--model=shop.json"]
        run(folder, program, "convert", *parts, "--to=stave", "--out=merged.json", "--quiet")
        if (folder / "merged.json").read_bytes() != (folder / "joined.json").read_bytes():
            sys.exit("The merged model differs from the joined table's.")
        print("The merged model is the joined table's, byte for byte.")


if __name__ == "__main__":
    main()
