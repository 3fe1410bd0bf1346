"""stave serve, and scoring at the label holder, against the joined table's model."""

import os
import signal
import struct
from dataclasses import dataclass

import numpy as np
import pytest

from helpers import Output, Stave, error_of
from model_parts import write_parts
from organisations import frame, opening

ROWS = 90
COLUMNS = {
    "bank": ["BANKAGE", "BANKKIND"],
    "shop": ["SHOPSPEND", "SHOPAISLE"],
    "phone": ["PHONECALLS"],
}
EVERY = [column for columns in COLUMNS.values() for column in columns]
SERVED = {"id": "id", "data": "shop.csv", "model": "shop.json"}


def random_rows():
    random = np.random.RandomState(3)
    numbers, kinds = random.standard_normal((3, ROWS)).round(5), random.randint(0, 4, (2, ROWS))
    gaps = random.random_sample((5, ROWS)) < 0.15
    score = numbers.sum(axis=0) + (kinds == 1).sum(axis=0) + gaps[2]
    cells = [numbers[0], [f"HELDWORD{k}" for k in kinds[0]], numbers[1]]
    cells += [[f"SOLDWORD{k}" for k in kinds[1]], numbers[2]]
    classes = np.searchsorted(np.quantile(score, [0.33, 0.66]), score)
    return [
        {"id": f"PERSON{r:04}", "y": f"CLASSWORD{classes[r]}", "start": str(r / 7)}
        | {"score": str(score[r])}
        | {name: "" if gaps[c, r] else str(cells[c][r]) for c, name in enumerate(EVERY)}
        for r in range(ROWS)
    ]


def write_rows(path, rows, columns):
    lines = [columns, *([row[column] for column in columns] for row in rows)]
    path.write_text("".join(",".join(line) + "\n" for line in lines))


@dataclass
class Scene:
    """A model of the joined table, with each party's part and table in the test's folder."""

    stave: Stave
    rows: list
    whole: Output

    def joined(self, rows=None, **options):
        write_rows(self.stave.folder / "new.csv", rows or self.rows, ["id", "start", *EVERY])
        return self.stave.predict("new.csv", self.whole, id="id", **options).bytes


def set_up(stave, parties=2, label="y", objective="multi:softprob", **options):
    rows, names = random_rows(), list(COLUMNS)[:parties]
    features = [column for name in names for column in COLUMNS[name]]
    write_rows(stave.folder / "joined.csv", rows, [label, *features])
    options = {"rounds": 4, "max_depth": 4, "min_child_weight": 0.1} | options
    whole = stave.train("joined.csv", label=label, objective=objective, **options)
    paths = [stave.folder / f"{name}.json" for name in names]
    write_parts(whole.model, [len(COLUMNS[name]) for name in names], paths)
    write_rows(stave.folder / "bank.csv", rows, ["id", "y", "start", *COLUMNS["bank"]])
    for name in names[1:]:
        stranger = rows[0] | {"id": f"ONLYAT{name.upper()}"}
        write_rows(stave.folder / f"{name}.csv", [stranger, *rows[::-1]], ["id", *COLUMNS[name]])
    return Scene(stave, rows, whole)


def serve(organisations, name="shop", **options):
    files = {"id": "id", "data": f"{name}.csv", "model": f"{name}.json"}
    return organisations.listen(name, "serve", "bank", **files | options)


def ask(organisations, servers, command="predict", **options):
    files = {"id": "id", "data": "bank.csv", "model": "bank.json"}
    files |= {"out": "p.csv"} if command == "predict" else {}
    return organisations.connect("bank", command, servers, **files | options).finish()


def predictions(organisations, servers, **options):
    result = ask(organisations, servers, **options)
    assert result.returncode == 0, result.stderr
    return (organisations.folder / "p.csv").read_bytes()


def stop(server, number=signal.SIGTERM):
    server.process.send_signal(number)
    result = server.finish()
    assert result.returncode == 0, result.stderr
    return result.stderr


def test_two_servers_give_the_joined_tables_results_for_one_request_after_another(
    stave, organisations, capfd
):
    scene = set_up(stave, parties=3)
    servers = [serve(organisations, "phone"), serve(organisations)]  # not in the model's order
    for options in (
        {},
        {"output": "margin"},
        {"output": "leaf"},
        {"where": "CLASSWORD1>0.35"},
        {"first_round": 1, "rounds": 2},
    ):
        assert predictions(organisations, servers, **options) == scene.joined(**options)
    metrics = {"label": "y", "metric": "mlogloss,merror"}
    joined = stave.attempt("eval", data="joined.csv", model=scene.whole.path, **metrics)
    assert ask(organisations, servers, "eval", **metrics).returncode == 0
    assert capfd.readouterr().out == joined.stdout != ""
    assert "2 in the model, but 1 in this job" in error_of(ask(organisations, servers[0]), 2)
    log = stop(servers[0], signal.SIGINT)
    assert log.count(f"asked about {ROWS} rows") == 6
    assert organisations.fingerprint("bank") in log
    stop(servers[1])


def test_starting_margins_deep_trees_and_parties_of_two_ranks(stave, organisations):
    deep = {"grow": "leaf", "max_leaves": 40, "max_depth": 0}
    scene = set_up(stave, label="score", objective="reg:squarederror", **deep)
    for rank, column in enumerate(COLUMNS["shop"]):
        write_rows(stave.folder / f"shop-{rank}.csv", scene.rows[:: 1 - 2 * rank], ["id", column])
    server = serve(organisations, data="shop-{rank}.csv", ranks=2)
    got = predictions(organisations, server, margin="start", ranks=2)
    assert got == scene.joined(margin="start")


def test_unmatched_rows_are_refused_dropped_or_scored_with_gaps(stave, organisations, capfd):
    scene = set_up(stave)
    kept = [row for r, row in enumerate(scene.rows) if r % 3]
    write_rows(stave.folder / "shop.csv", kept, ["id", *COLUMNS["shop"]])
    server = serve(organisations)
    assert "30 of 90 IDs are absent" in error_of(ask(organisations, server))
    assert predictions(organisations, server, unmatched="drop") == scene.joined(kept)
    blank = dict.fromkeys(COLUMNS["shop"], "")
    gaps = [row if row in kept else row | blank for row in scene.rows]
    assert predictions(organisations, server, unmatched="missing") == scene.joined(gaps)
    write_rows(stave.folder / "kept.csv", kept, ["y", *EVERY])
    joined = stave.attempt("eval", data="kept.csv", model=scene.whole.path, label="y")
    assert ask(organisations, server, "eval", label="y").returncode == 0
    assert capfd.readouterr().out == joined.stdout != ""


def test_a_table_of_several_batches(stave, organisations):
    """A lookup has at most 16,384 IDs, and a request 4,194,304 pairs of a row and a tree."""
    scene = set_up(stave, label="score", objective="reg:squarederror", rounds=256, max_depth=2)
    blank = dict.fromkeys(COLUMNS["shop"], "")
    absent = [scene.rows[r % ROWS] | blank | {"id": str(r)} for r in range(16_340)]
    rows = scene.rows[:10] + absent + scene.rows[10:]
    write_rows(stave.folder / "bank.csv", rows, ["id", *COLUMNS["bank"]])
    server = serve(organisations)
    assert predictions(organisations, server, unmatched="missing") == scene.joined(rows)
    log = stop(server)
    assert "looked up 46 IDs" in log and "asked about 46 rows" in log


def test_a_server_may_connect_to_a_holder_that_listens_now_and_then(stave, organisations):
    scene = set_up(stave)
    files = {"id": "id", "data": "bank.csv", "model": "bank.json", "out": "p.csv"}
    first = organisations.listen("bank", "predict", "shop", **files)
    server = organisations.connect("shop", "serve", first, **SERVED)
    assert first.finish().returncode == 0
    assert (stave.folder / "p.csv").read_bytes() == scene.joined()
    second = organisations.start("bank", "predict", "shop", listen=first.address, **files)
    assert second.finish().returncode == 0
    stop(server)


def test_wrong_parts_and_options_are_refused(stave, organisations):
    scene = set_up(stave)
    write_parts(scene.whole.model, [2, 2], [stave.folder / n for n in ("b", "s")], tag="00" * 16)
    server = serve(organisations)
    for options, status, message in (
        ({"model": "b"}, 1, "has a part of the model from another training"),
        ({"model": "shop.json"}, 1, "which is for stave serve"),
        ({"model": scene.whole.path}, 1, "no such part"),
        ({"output": "contrib"}, 2, "--output contrib cannot be used"),
        ({"id": None, "ignore": "id"}, 2, "give --id"),
    ):
        assert message in error_of(ask(organisations, server, **options), status)
    assert "is from another training" in stop(server)
    assert not (stave.folder / "p.csv").exists()
    for options, status, message in (
        ({"model": "bank.json"}, 1, "which is for stave predict"),
        ({"id": None}, 2, "needs --id"),
        ({"data": "bank.csv"}, 1, "that the model needs"),
    ):
        refused = organisations.start(
            "shop", "serve", "bank", listen="127.0.0.1:0", **SERVED | options
        )
        assert message in error_of(refused.finish(), status)


def request(positions, trees=1):
    body = bytes.fromhex("5a" * 16) + struct.pack("<3q", 0, trees, len(positions))
    return frame("REQUEST", body + struct.pack(f"<{len(positions)}I", *positions))


def question(depth, *entries):
    return frame("QUESTION", struct.pack("<I", depth) + bytes(entries))


def test_no_bad_request_or_silent_client_ends_or_stalls_the_server(stave, organisations):
    scene = set_up(stave)
    server = serve(organisations)
    trees = Output(stave.folder / "shop.json", {}, "").model["trees"]
    depth = trees[0]["depth"][0]
    organisations.plain_socket(server)
    organisations.tls_socket(server, "bank").sendall(opening() + request([1])[:20])
    for sent, fault in (
        (question(0), "no request came before it"),
        (request([1, 1]), "a row is listed twice"),
        (request([ROWS + 2]), "in a request"),
        (request([1], trees=len(trees) + 1), "saved at different rounds"),
        (request([1]) + question(depth, 1, 1) * 2, "its depth was already answered"),
        (request([1]) + question(depth + 1, 1, 1), "no such split at that depth"),
        (request([1]) + question(depth, 3, 1), "width is unknown"),
        (frame("LOOKUP", b"\xff" * 32), "blinded ID that is not valid"),
        (frame("LOOKUP", size=1 << 40), "too long"),
        (frame("ANSWER"), "was due"),
    ):
        organisations.tls_socket(server, "bank").sendall(opening() + sent)
        server.wait_until(lambda fault=fault: fault in server.log)
    assert predictions(organisations, server) == scene.joined()
    stop(server)


def threads_of(server):
    return len(os.listdir(f"/proc/{server.process.pid}/task"))


def test_a_full_server_says_so_and_takes_the_next_holder_once_one_leaves(stave, organisations):
    scene = set_up(stave)
    server = serve(organisations)
    clients = [organisations.tls_socket(server, "bank") for _ in range(64)]
    for client in clients:
        client.sendall(opening())
    server.wait_until(lambda: server.log.count("is connected") == 64)
    full = threads_of(server)
    assert "too many connections" in error_of(ask(organisations, server))
    clients[0].close()
    server.wait_until(lambda: server.log.count("dropped") == 2)
    # The place is free only once the connection's two threads have ended, which is after that line.
    server.wait_until(lambda: threads_of(server) == full - 2)
    assert predictions(organisations, server) == scene.joined()
    stop(server)


@pytest.mark.parametrize("kind", ["ID_LIST", "LOOKUP_REPLY", "ACCEPTANCE", "ANSWER"])
def test_the_holder_refuses_a_malformed_reply(stave, organisations, kind):
    set_up(stave)

    def alter(sender, name, body):
        return frame(name, b"\xff" * (len(body) - (name == "ANSWER"))) if name == kind else None

    message = error_of(ask(organisations, organisations.tap(serve(organisations), "bank", alter)))
    assert "malformed" in message or "not valid" in message
    assert not (stave.folder / "p.csv").exists()


def test_neither_side_sends_its_names_values_or_ids(stave, organisations):
    scene = set_up(stave)
    rows = [*scene.rows, scene.rows[1] | {"id": "ONLYATBANK"}]
    write_rows(stave.folder / "bank.csv", rows, ["id", "y", *COLUMNS["bank"]])
    server = serve(organisations)
    taps = [organisations.tap(server, "bank") for _ in range(2)]
    for tap in taps:
        predictions(organisations, tap, unmatched="drop")
    tap = taps[0]
    assert set(tap.types_from("bank")) == {
        "GREETING",
        "ASK_FOR_IDS",
        "LOOKUP",
        "REQUEST",
        "QUESTION",
    }
    assert set(tap.types_from("shop")) == {
        "GREETING",
        "ID_LIST",
        "LOOKUP_REPLY",
        "ACCEPTANCE",
        "ANSWER",
    }
    assert tap.types_from("bank").count("QUESTION") <= 4  # one for each level

    numbers = [float(row[name]) for row in rows for name in ("BANKAGE", "SHOPSPEND") if row[name]]
    for tree in scene.whole.model["trees"]:
        numbers += [x for key in ("threshold", "value", "gain") for x in tree[key] if x % 0.25]
    planted = [b"BANK", b"SHOP", b"WORD", b"PERSON", b"ONLYAT", b".csv", b".json"]
    planted += [struct.pack("<d", x) for x in numbers] + [repr(x).encode() for x in numbers]
    sent = tap.bytes_from("bank") + tap.bytes_from("shop")
    assert not [secret for secret in planted if len(secret) > 5 and secret in sent]
    # Four bytes may appear by chance among blinded IDs, but not in the messages that follow them.
    later = [
        b
        for side in tap.sent.values()
        for kind, b in side
        if "ID" not in kind and "LOOKUP" not in kind
    ]
    short = [secret for secret in planted if len(secret) <= 5] + [
        struct.pack("<f", x) for x in numbers
    ]
    assert not [secret for secret in short if secret in b"".join(later)]

    # The holder's IDs are blinded anew each time, so the server cannot test them against a guess.
    lookups = [dict(tap.sent["bank"])["LOOKUP"] for tap in taps]
    points = [{body[i : i + 32] for i in range(0, len(body), 32)} for body in lookups]
    assert len(points[0]) == len(rows) and not points[0] & points[1]
    # A request has only positions in the server's list, whose order is not that of its file.
    positions = np.frombuffer(dict(tap.sent["bank"])["REQUEST"][40:], "<u4")
    assert len(positions) == ROWS and abs(np.corrcoef(positions, np.arange(ROWS))[0, 1]) < 0.7
