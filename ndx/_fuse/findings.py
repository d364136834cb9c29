"""Turns a profile's figures into what its reader sees: the lines that matter, and what to change."""

import textwrap
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from .names import counted, file_name

_MOST_ROWS, _MOST_NAMES, _WIDTH = 25, 6, 110
_WORTH_A_ROW, _WORTH_ADVICE = 0.01, 0.05  # shares of the time

# The first four are for time that the engine did not have, and the rest for what ended a pass.
_ADVICE = {
    "library": "The time is inside a library, which runs as it is. If that is written in NumPy, have it "
    "rewritten too: `--follow PACKAGE` for the runner, or `ndx.fuse(function)`.",
    "declined": "NumPy did these operations, because of a dtype, a keyword or a strict `np.errstate`.",
    "unfused": "Nothing fused here. The time is Python's own, or is in small arrays or in compiled code. "
    "Where it is a loop over elements or rows, write it on whole arrays.",
    "refused": "The function was not rewritten, for the reason above. Move its array work to one that can be.",
    "unknown call": "Code that ndx cannot read might look at any array, so all pending work ran first. "
    "Move the call before or after the formula.",
    "unknown type": "An operand is no plain NumPy array or number. Convert it once, with `np.asarray`, "
    "before the formula.",
    "NumPy call": "This NumPy function does not fuse, so its arguments were stored for it. "
    "Arithmetic, `np.where` and reductions do fuse.",
    "attribute": "This attribute needs the array's memory. Read it after the formula.",
    "statement": "Pending work runs before `with`, `yield`, `import` and the like. "
    "Keep a formula's steps on one side of them.",
    "top level": "Each variable at the top level of a script or cell is stored as an array. "
    "Put these steps in a function, whose local variables fuse.",
}


@dataclass
class Line:
    """What happened at one line of source."""

    filename: str
    number: int
    function: str
    source: str = ""
    fused: Counter[str] = field(default_factory=Counter)  # operations that the engine took
    declined: Counter[str] = field(default_factory=Counter)  # those on large arrays that it left to NumPy
    passes: Counter[str] = field(default_factory=Counter)  # why pending work ran here
    inside: dict[str, float] = field(default_factory=dict)  # seconds in each library function called
    pass_seconds: float = 0.0
    sampled_seconds: float = 0.0

    @property
    def seconds(self) -> float:
        return max(self.sampled_seconds, self.pass_seconds)  # samples can miss a short pass


class Row(NamedTuple):
    place: str
    time: str
    share: float
    source: str
    notes: list[tuple[str, str]]


class Findings(NamedTuple):
    facts: list[str]
    rows: list[Row]
    left_out: str
    sections: dict[str, list[tuple[str, str]]]  # under each heading, places and what is said of them

    def __str__(self) -> str:
        out = [f"ndx profile: {', '.join(self.facts)}"]
        width = max((len(row.place) for row in self.rows), default=0)
        if self.rows:
            out += ["", f"{'time':>9}  share  {'line':{width}}  code"]
        for row in self.rows:
            out.append(f"{row.time:>9}  {row.share:5.0%}  {row.place:{width}}  {row.source}".rstrip())
            out += [f"{'':{22 + width}}{label}: {note}" for label, note in row.notes]
        out += [f"{'':18}{self.left_out}"] if self.left_out else []
        for heading, entries in self.sections.items():
            out += ["", heading]
            for places, words in entries:
                out += [f"  {places}", textwrap.indent(textwrap.fill(words, _WIDTH - 6), " " * 6)]
        # Source and names are the user's, and must not steer the terminal.
        return "".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in "\n".join(out))


def _time(seconds: float) -> str:
    return f"{seconds:.2f} s" if seconds >= 1 else f"{seconds * 1e3:.{1 if seconds < 0.1 else 0}f} ms"


def _few(names: list[str]) -> str:
    more = len(names) - _MOST_NAMES
    return ", ".join(names[:_MOST_NAMES]) + (f" and {more} more" if more > 0 else "")


def _tally(counts: Counter[str]) -> str:
    return _few([name if n == 1 else f"{name} ({n:,})" for name, n in counts.most_common()])


def _place(line: Line) -> str:
    return f"{file_name(line.filename)}:{line.number}"


def _notes(line: Line) -> list[tuple[str, str]]:
    inside = sorted(line.inside.items(), key=lambda each: -each[1])
    notes = {
        "fused": _tally(line.fused),
        "left to NumPy": _tally(line.declined),
        "pass ended by": _tally(line.passes),
        "inside": _few([f"{name} ({_time(t)})" for name, t in inside if t >= line.seconds / 10]),
    }
    return [(label, note) for label, note in notes.items() if note]


def _topics(line: Line, total: float, refused: set[tuple[str, str]]) -> Iterator[str]:
    """The keys of the advice that suits a line."""
    if line.seconds - line.pass_seconds >= _WORTH_ADVICE * total:
        if sum(line.inside.values()) >= (line.seconds - line.pass_seconds) / 2:
            yield from ["library"] if "an import" not in line.inside else []
        elif line.declined:
            yield "declined"
        elif not line.fused and not line.passes:
            yield "refused" if (line.filename, line.function) in refused else "unfused"
    if line.pass_seconds >= _WORTH_A_ROW * total:
        for reason in line.passes:
            yield "top level" if (reason, line.function) == ("stored", "<module>") else reason.split(":")[0]


def findings_of(lines: list[Line], refused: dict[tuple[str, int, str], str], seconds: float) -> Findings:
    total = max(seconds, sum(line.seconds for line in lines)) or 1  # the times of threads add up
    operations = sum(line.fused.total() for line in lines)
    passes = counted(sum(line.passes.total() for line in lines), "pass", "passes")
    in_passes = _time(sum(line.pass_seconds for line in lines))
    fused = f"{counted(operations, 'operation')} fused into {passes} that took {in_passes}"
    facts = [_time(seconds), fused if operations else "nothing fused"]

    notable = [x for x in lines if x.fused or x.declined or x.passes or x.seconds >= _WORTH_A_ROW * total]
    shown = {id(line) for line in sorted(notable, key=lambda line: -line.seconds)[:_MOST_ROWS]}
    rest = [line for line in lines if id(line) not in shown]
    rows = [
        Row(_place(x), _time(x.seconds), x.seconds / total, textwrap.shorten(x.source, 80), _notes(x))
        for x in lines
        if id(x) in shown
    ]
    left_out = f"{counted(len(rest), 'other line')}: {_time(sum(x.seconds for x in rest))}" if rest else ""

    advised: dict[str, list[str]] = {}
    functions = {(filename, name) for filename, _, name in refused}
    for line in sorted(lines, key=lambda line: -line.seconds):
        for topic in sorted(_ADVICE.keys() & _topics(line, total, functions)):
            advised.setdefault(topic, []).append(_place(line))
    if len(advised.get("top level", [])) == 1:  # a lone result has to be stored anyway
        del advised["top level"]
    sections = {
        "Not rewritten": [
            (f"{name} ({file_name(filename)}:{number})", why)
            for (filename, number, name), why in sorted(refused.items())
        ],
        "What to change": [(_few(places), _ADVICE[topic]) for topic, places in advised.items()],
    }
    return Findings(facts, rows, left_out, {heading: each for heading, each in sections.items() if each})
