"""Strict readers of what docs/trace.md says a trace is. Each raises on anything else."""

import json
import re
from typing import NamedTuple

MODES = ("calls", "errors", "summary", "timeline")
SECONDS = {"ns": 1e-9, "us": 1e-6, "ms": 1e-3, "s": 1}
TIME = r"\d+(?:\.\d+)? (?:ns|us|ms|s)"
STRING = r'"(?:[^"\\]|\\["\\]|\\x[0-9a-fA-F]{2})*"'
LINE = re.compile(
    rf'\[(\d+):(\d+)\] (\d\d:\d\d:\d\d\.\d{{6}}) (\w+)\(((?:[^"()]|{STRING})*)\)'
    rf"(?: = ((?:[^\"<]|{STRING})+?))?(?: <({TIME})>)?(?: # (.+))?"
)
ROW = re.compile(rf"(\w+) +(\d+) +(\d+) +({TIME}) +({TIME}) +({TIME})")
WAYS = ("host to device", "device to host", "device to device", "host to host")
# What a terminal obeys, or what reorders or breaks a line.
CONTROLS = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069]")


class Line(NamedTuple):
    process: int
    thread: int
    time: str
    symbol: str
    arguments: str
    result: str
    duration: str
    cause: str

    def __str__(self):
        return f"{self.symbol}({self.arguments}) = {self.result}"


class Row(NamedTuple):
    calls: int
    failures: int
    total: float
    median: float
    longest: float


class Summary(NamedTuple):
    binary: str
    process: int
    rows: dict
    # Bytes and copies, in the order of WAYS.
    copied: list
    # Bytes and allocations.
    never_freed: tuple
    # The bytes, address and symbol of each that is listed.
    largest: list

    @property
    def counts(self):
        return {symbol: row.calls for symbol, row in self.rows.items()}


def matched(pattern, line):
    if match := re.fullmatch(pattern, line):
        return match.groups()
    raise AssertionError(f"not what a trace holds here: {line!r}")


def seconds(time):
    number, unit = time.split()
    return float(number) * SECONDS[unit]


def unquoted(string):
    """The bytes that a quoted string of a line stands for."""
    escape = re.compile(rb"\\x(..)|\\(.)")
    return escape.sub(lambda found: found[2] or bytes([int(found[1], 16)]), string[1:-1].encode())


def whole_lines(text):
    # Invalid UTF-8 was read as surrogates, which do not encode.
    text.encode()
    if control := CONTROLS.search(text):
        raise AssertionError(f"a control character: {text[max(0, control.start() - 80) : control.end()]!r}")
    *whole, rest = text.split("\n")
    matched("", rest)
    return whole


def lines(text):
    fields = (matched(LINE, line) for line in whole_lines(text))
    return [Line(int(process), int(thread), *rest) for process, thread, *rest in fields]


def amount(title, line, one, many):
    size, count, noun = matched(rf"{title}: (\d+) bytes? in (\d+) (\w+)", line)
    matched(one if count == "1" else many, noun)
    return int(size), int(count)


def summaries(text):
    found = []
    rest = whole_lines(text)
    while rest:
        binary, process = matched(r"cushim trace summary of (.+), process (\d+)", rest.pop(0))
        matched("function +calls +failures +total +median +longest", rest.pop(0))
        rows = {}
        while not rest[0].startswith("copied "):
            symbol, calls, failures, *times = matched(ROW, rest.pop(0))
            assert symbol not in rows, f"{symbol} has two rows"
            rows[symbol] = Row(int(calls), int(failures), *map(seconds, times))
        copied = [amount("copied " + way, rest.pop(0), "copy", "copies") for way in WAYS]
        never_freed = amount("never freed", rest.pop(0), "allocation", "allocations")
        listed = [matched(r"  (\d+) bytes? at (0x\w+) from (\w+)", rest.pop(0)) for _ in range(min(never_freed[1], 20))]
        largest = [(int(size), int(address, 16), symbol) for size, address, symbol in listed]
        found.append(Summary(binary, int(process), rows, copied, never_freed, largest))
    return found


def events(text):
    whole_lines(text)
    document = json.loads(text, parse_constant=lambda constant: matched("", constant))
    # An escape for half of a surrogate pair is no text either.
    json.dumps(document, ensure_ascii=False).encode()
    return document["traceEvents"] if isinstance(document, dict) else document


def slices(text):
    """The timeline's calls. Perfetto drops one that partly overlaps another on its thread."""
    found = [event for event in events(text) if event.get("ph") == "X"]
    found.sort(key=lambda event: (event["ts"], -event["dur"]))
    open_ends = {}
    for event in found:
        start = round(event["ts"] * 1000)
        end = start + round(event["dur"] * 1000)
        ends = open_ends.setdefault((event["pid"], event["tid"]), [])
        while ends and ends[-1] <= start:
            ends.pop()
        assert start <= end and (not ends or end <= ends[-1]), f"{event} overlaps the slice before it"
        ends.append(end)
    return found


def details(event):
    return list(event.get("args", {}).values())


def symbols(mode, text):
    """The symbol of each call that the trace shows."""
    if mode == "summary":
        return [symbol for one in summaries(text) for symbol, count in one.counts.items() for _ in range(count)]
    if mode == "timeline":
        return [event["name"] for event in slices(text)]
    return [line.symbol for line in lines(text)]
