"""Turns a profile's figures into what its reader sees: the lines that matter, and what to change."""

import textwrap
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from .names import counted, short_names

_MOST_ROWS, _MOST_NAMES, _WIDTH, _SOURCE_WIDTH = 25, 6, 110, 78
_WORTH_A_MENTION, _WORTH_A_ROW, _WORTH_ADVICE = 0.005, 0.01, 0.05  # shares of the time

# For time that the engine did not have.
_OF_TIME = {
    "numpy": "NumPy runs {} itself, on stored arrays. Arithmetic, comparisons, math functions, `np.where`, "
    "slices and reductions fuse: use those where they can do the same, or call it less often.",
    "library": "A library runs as it is: {}. If it is written in NumPy, have it rewritten too, with "
    "`--follow PACKAGE` for the runner or `ndx.fuse(function)`. If it is compiled, ndx cannot help.",
    "declined": "NumPy did the work of {}, because of a dtype that ndx lacks, a strict `np.errstate` "
    "or an unusual operand.",
    "unfused": "Nothing fused here. The time is Python's own, or is in small arrays or in compiled code. "
    "Where it is a loop that was not compiled, see why, or write it on whole arrays.",
    "python": "Python ran this line of a compiled loop. Do it before or after the loop, for all turns.",
    "refused": "{} was not rewritten, for the reason above. Move its array work to a function that can be.",
    "plain": "{} ran as it is, since no fused code called it. Put `@ndx.fuse` on it.",
    "plain top level": "This code is not fused. Run it with `python -m ndx run`, or after `%ndx on`.",
}
# For what ended a pass, by the reasons of csrc/python/fuse/.
_OF_PASSES = {
    "unknown call": "ndx cannot see what {} reads or writes, so all pending work ran first. "
    "If the call stands in the middle of a formula, move it before or after.",
    "unknown type": "Using {} may run any code, so all pending work ran first. "
    "If it holds numbers, convert it once with `np.asarray`, before the formula.",
    "NumPy call": "{} does not fuse, so its arguments were stored for it.",
    "attribute": "Reading or setting `{}` may run any code, so all pending work ran first. "
    "Move it before or after the formula.",
    "statement": "Pending work runs before `with`, `yield`, `import` and the like. "
    "Keep a formula's steps on one side of them.",
    "stored": "An attribute, a global or a container always gets a stored array. "
    "Keep those that are only steps of a formula in local variables, which fuse.",
    "top level": "Each variable at the top level of a script or cell is stored as an array. "
    "Put these steps in a function, whose local variables fuse.",
}
_ADVICE = _OF_TIME | _OF_PASSES


@dataclass
class Line:
    """What happened at one line of source."""

    filename: str
    number: int
    function: str
    source: str = ""
    is_rewritten: bool = False
    fused: Counter[str] = field(default_factory=Counter)  # operations that the engine took
    declined: Counter[str] = field(default_factory=Counter)  # those on large arrays that it left to NumPy
    passes: Counter[str] = field(default_factory=Counter)  # why pending work ran here
    inside: dict[str, float] = field(default_factory=dict)  # seconds in each library function called
    loop: str = ""  # if one starts here, whether it was compiled
    left_to_python: str = ""  # why, if it is in a compiled loop
    pass_seconds: float = 0.0
    sampled_seconds: float = 0.0

    @property
    def has_notes(self) -> bool:
        return bool(self.fused or self.declined or self.passes or self.loop or self.left_to_python)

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


def _cut(source: str) -> str:
    return source if len(source) <= _SOURCE_WIDTH else f"{source[: _SOURCE_WIDTH - 3]}..."


def _few(names: list[str]) -> str:
    more = len(names) - _MOST_NAMES
    return ", ".join(names[:_MOST_NAMES]) + (f" and {more} more" if more > 0 else "")


def _tally(counts: Counter[str]) -> str:
    return _few([name if n == 1 else f"{name} ({n:,})" for name, n in counts.most_common()])


def _notes(line: Line) -> list[tuple[str, str]]:
    inside = sorted(line.inside.items(), key=lambda each: -each[1])
    notes = {
        "loop": line.loop,
        "left to Python": line.left_to_python,
        "fused": _tally(line.fused),
        "left to NumPy": _tally(line.declined),
        "pass ended by": _tally(line.passes),
        "inside": _few([f"{name} ({_time(t)})" for name, t in inside if t >= line.seconds / 10]),
    }
    return [(label, note) for label, note in notes.items() if note]


def _topics(line: Line, refused: set[tuple[str, str]]) -> Iterator[tuple[str, str, float]]:
    """The keys of the advice that suits a line, each with what it is about and the seconds at stake."""
    inside = {
        name: t for name, t in line.inside.items() if line.is_rewritten or not name.startswith("numpy.")
    }
    for name, seconds in inside.items():
        yield "numpy" if name.startswith("numpy.") else "library", name, seconds
    rest = line.seconds - line.pass_seconds - sum(inside.values())
    if (line.filename, line.function) in refused:
        yield "refused", line.function, rest
    elif not line.is_rewritten:
        yield "plain top level" if line.function == "<module>" else "plain", line.function, rest
    elif line.declined:
        yield from (("declined", name, rest / len(line.declined)) for name in line.declined)
    elif line.left_to_python:
        yield "python", "", rest
    elif not line.fused and not line.passes and line.loop != "compiled":
        yield "unfused", "", rest
    for ending, count in line.passes.items():
        reason, _, culprit = ending.partition(": ")
        if reason in _OF_PASSES and (reason != "stored" or line.fused):  # else a callee took the steps
            topic = "top level" if (reason, line.function) == ("stored", "<module>") else reason
            yield topic, culprit, line.pass_seconds * count / line.passes.total()


def _advice(
    lines: list[Line], refused: set[tuple[str, str]], total: float, files: dict[str, str]
) -> list[tuple[str, str]]:
    """The places and the words of each piece that is worth giving, the weightiest first."""
    stakes: dict[str, list[tuple[float, str, Line]]] = {}
    for line in lines:
        for topic, subject, seconds in _topics(line, refused):
            if seconds >= _WORTH_A_MENTION * total:
                stakes.setdefault(topic, []).append((seconds, subject, line))
    pieces = []
    for topic, stake in stakes.items():
        share = sum(each[0] for each in stake) / total
        is_lone_result = topic in ("stored", "top level") and len(stake) == 1  # which has to be stored anyway
        if share >= _WORTH_ADVICE and not is_lone_result:
            places = _few([*dict.fromkeys(f"{files[x.filename]}:{x.number}" for _, _, x in stake)])
            subjects = _few([*dict.fromkeys(each[1] for each in sorted(stake, key=lambda each: -each[0]))])
            pieces.append((share, f"{places} ({share:.0%})", _ADVICE[topic].format(subjects)))
    return [(places, words) for _, places, words in sorted(pieces, reverse=True)]


def findings_of(
    lines: list[Line], refused: dict[tuple[str, int, str], str], seconds: float, import_seconds: float
) -> Findings:
    total = (
        max(seconds - import_seconds, sum(line.seconds for line in lines)) or 1
    )  # the times of threads add up
    operations = sum(line.fused.total() for line in lines)
    passes = counted(sum(line.passes.total() for line in lines), "pass", "passes")
    in_passes = _time(sum(line.pass_seconds for line in lines))
    fused = f"{counted(operations, 'operation')} fused into {passes} that took {in_passes}"
    imports = f" ({_time(import_seconds)} in imports, left out below)" if import_seconds else ""
    facts = [_time(seconds) + imports, fused if operations else "nothing fused"]

    if loops := sum(line.loop == "compiled" for line in lines):
        facts.append(f"{counted(loops, 'loop')} compiled")

    files = short_names({line.filename for line in lines} | {place[0] for place in refused})
    notable = [x for x in lines if x.has_notes or x.seconds >= _WORTH_A_ROW * total]
    shown = {id(line) for line in sorted(notable, key=lambda line: -line.seconds)[:_MOST_ROWS]}
    rest = [line for line in lines if id(line) not in shown]
    rows = [
        Row(f"{files[x.filename]}:{x.number}", _time(x.seconds), x.seconds / total, _cut(x.source), _notes(x))
        for x in lines
        if id(x) in shown
    ]
    left_out = f"{counted(len(rest), 'other line')}: {_time(sum(x.seconds for x in rest))}" if rest else ""
    sections = {
        "Not rewritten": [
            (f"{name} ({files[filename]}:{number})", why)
            for (filename, number, name), why in sorted(refused.items())
        ],
        "What to change": _advice(lines, {(filename, name) for filename, _, name in refused}, total, files),
    }
    return Findings(facts, rows, left_out, {heading: each for heading, each in sections.items() if each})
