"""The order of the rooms, as the tables of the architecture page give it."""

import graphlib
import re
from pathlib import Path

ROOT = Path(__file__).parents[2]
PAGE = (ROOT / "docs/architecture.md").read_text(encoding="utf-8")
PICTURE = PAGE.split("```")[1]
ROWS = re.findall(r"^\| (`(?:csrc|ndx)/[^|]*)\|", PAGE, re.MULTILINE)
RANKS = {room: rank for rank, row in enumerate(ROWS) for room in re.findall(r"`(.+?)`", row)}


def room_of(path):
    """The file itself if it has a row, or else the innermost folder around it that has one."""
    return max((room for room in RANKS if path.startswith(room)), key=len, default=path)


def upward(uses, path_of):
    """The uses of a room that comes later on the page."""
    pairs = [(user, used) for user in uses for used in uses[user]]
    rank = {name: RANKS[room_of(path_of(name))] for pair in pairs for name in pair}
    return [(user, used) for user, used in pairs if rank[used] > rank[user]]


def circle(uses):
    try:
        graphlib.TopologicalSorter(uses).prepare()
    except graphlib.CycleError as error:
        return error.args[1][::-1]
    return []
