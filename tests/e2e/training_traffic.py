"""Parses all that a Tap recorded of a training, by docs/protocol.md, with no byte left over."""

import contextlib
import math
import struct
from collections import deque
from types import SimpleNamespace

KEY_BYTES = 256
NO_SPLIT = 2**32 - 1
START_NUMBERS = (
    *("outputs", "done_rounds", "rounds", "validation_sets", "first_column", "first_splittable"),
    *("splittable", "of_tree", "of_level", "of_node", "key_bytes"),
)


class Body:
    """Reads a message's fields in order."""

    def __init__(self, content):
        self.rest = content

    def take(self, size):
        assert size <= len(self.rest), "the message is shorter than its layout"
        taken, self.rest = self.rest[:size], self.rest[size:]
        return taken

    def numbers(self, layout):
        return struct.unpack("<" + layout, self.take(struct.calcsize("<" + layout)))

    def flag(self):
        (value,) = self.numbers("B")
        assert value in (0, 1)
        return bool(value)

    def ones(self, bits):
        """The positions of the bits that are 1."""
        vector = int.from_bytes(self.take(-(-bits // 8)), "little")
        assert vector >> bits == 0, "a spare bit is set"
        return {at for at in range(bits) if vector >> at & 1}

    def big_numbers(self, count, size):
        return [int.from_bytes(self.take(size), "big") for _ in range(count)]


class PartyFailedError(Exception):
    """A message never came, because one of the two parties had failed."""


class Traffic:
    """What crossed one link. Each field of each message is kept in an attribute, or is checked."""

    def __init__(self, tap, holder, party):
        self._queues = {"holder": deque(tap.sent[holder]), "party": deque(tap.sent[party])}
        self.greetings, self.tables, self.trees, self.points, self.saved = [], [], [], [], []
        self.complete = False
        with contextlib.suppress(PartyFailedError):
            self._parse()
            self.complete = True
        self.failures = {}
        for sender, queue in self._queues.items():
            if queue:
                ((kind, body),) = queue
                assert kind == "FAILURE"
                (self.failures[sender],) = struct.unpack("<I", body)

    def _next(self, sender):
        queue = self._queues[sender]
        return queue[0][0] if queue else None

    @contextlib.contextmanager
    def _message(self, sender, kind):
        if self._next(sender) in (None, "FAILURE"):
            raise PartyFailedError
        assert self._next(sender) == kind
        body = Body(self._queues[sender].popleft()[1])
        yield body
        assert body.rest == b"", f"{kind} has bytes that its layout lacks"

    def _fields(self, sender, kind, layout=""):
        with self._message(sender, kind) as body:
            return body.numbers(layout)

    def _from_both(self, kind, layout=""):
        """If one has failed, the other's message is still read."""
        fields = []
        for sender in self._queues:
            with contextlib.suppress(PartyFailedError):
                fields.append(self._fields(sender, kind, layout))
        if len(fields) < 2:
            raise PartyFailedError
        return fields

    def _parse(self):
        self.greetings = self._from_both("GREETING", "II")
        self._rows = self._match_rows()
        while "TABLE" in (self._next("holder"), self._next("party")):
            self._match_rows()
        assert self._from_both("HELLO", "IB") == [(0, 1), (0, 0)]
        with self._message("holder", "BINNING") as body:
            (self.max_bins,) = body.numbers("q")
            self.weighted = body.ones(self._rows) if body.flag() else None
        self.columns = self._fields("party", "COLUMNS", "qq")
        with self._message("holder", "START") as body:
            self.tag, (self.seed,) = body.take(16), body.numbers("Q")
            self.start = dict(zip(START_NUMBERS, body.numbers("11q"), strict=True))
            self.modulus, self.base = body.big_numbers(2, KEY_BYTES)
        self._from_both("AGREED")
        while self._next("holder") in ("TREE", "CHECKPOINT"):
            if self._next("holder") == "TREE":
                self._tree()
            else:
                self._fields("holder", "CHECKPOINT")
                with self._message("party", "SAVED") as body:
                    self.saved.append(body.flag())
        (self.kept_rounds,) = self._fields("holder", "FINISH", "q")
        self._fields("party", "AGREED")

    def _match_rows(self):
        summaries = self._from_both("TABLE", "IBq")
        own, other = (rows for _, _, rows in summaries)
        for sender, kind, count in [
            ("holder", "BLINDED_IDS", own),
            ("party", "BLINDED_IDS", other),
            ("party", "REBLINDED_IDS", own),
        ]:
            with self._message(sender, kind) as body:
                self.points += [body.take(32) for _ in range(count)]
        with self._message("holder", "ROW_ORDER") as body:
            order = body.numbers(f"{len(body.rest) // 4}I")
        assert len(set(order)) == len(order) and set(order) <= set(range(1, other + 1))
        self._from_both("AGREED")
        self.tables.append(SimpleNamespace(summaries=summaries, rows=len(order)))
        return len(order)

    def _tree(self):
        tree = SimpleNamespace(sampled=None, gradients=[], levels=[], validation=[])
        self.trees.append(tree)
        with self._message("holder", "TREE") as body:
            if not body.flag():
                return
            tree.widths = body.numbers(f"{body.numbers('q')[0]}q")
            tree.sampled = body.ones(self._rows)
        with self._message("holder", "GRADIENTS") as body:
            tree.gradients = body.big_numbers(len(tree.sampled), 2 * KEY_BYTES)
        while self._next("holder") == "SEARCH":
            self._level(tree)
        while self._next("holder") == "VALIDATE":
            with self._message("holder", "VALIDATE") as body:
                (table,) = body.numbers("I")
                splits = body.numbers(f"{self.tables[1 + table].rows}I")
            reached = {row: split for row, split in enumerate(splits) if split != NO_SPLIT}
            with self._message("party", "SIDES") as body:
                tree.validation.append((reached, body.ones(len(splits))))

    def _level(self, tree):
        level = SimpleNamespace(split_above=set(), left_above=set(), winners={}, round_trips=1)
        level.numbers, level.left = {}, set()
        with self._message("holder", "SEARCH") as body:
            if tree.levels:
                level.split_above = body.ones(len(tree.levels[-1].numeric))
                level.left_above = body.ones(self._rows)
        tree.levels.append(level)
        with self._message("party", "SUMS") as body:
            nodes, columns = body.numbers("qq")
            counts = body.numbers(f"{2 * nodes}I")
            assert nodes == (2 * len(level.split_above) or 1) and columns == sum(counts[1::2])
            level.numeric = counts[::2]
            level.bins = [body.numbers(f"{count}I") for count in counts[1::2]]
            sums = sum(level.numeric) + sum(map(sum, level.bins))
            level.slots = (8 * KEY_BYTES - 2) // sum(tree.widths)
            level.sums = body.big_numbers(math.ceil(sums / level.slots), 2 * KEY_BYTES)
        if self._next("holder") == "WINNERS":
            self._winners(level)

    def _winners(self, level):
        level.round_trips += 1
        with self._message("holder", "WINNERS") as body:
            while body.rest:
                (node, position), missing_left = body.numbers("II"), body.flag()
                # Only the missing bin of a categorical column may be named.
                categories, at = dict.fromkeys(range(level.numeric[node]), 0), level.numeric[node]
                for bins in level.bins[node]:
                    categories[at], at = bins - 1, at + bins
                assert body.numbers("I") == (math.ceil(categories[position] / 8),)
                named = (position, missing_left, body.ones(categories[position]))
                level.winners.setdefault(node, []).append(named)
        with self._message("party", "SPLITS") as body:
            for node, tied in level.winners.items():
                choice, level.numbers[node] = body.numbers("II")
                assert choice < len(tied)
            level.left = body.ones(self._rows)
