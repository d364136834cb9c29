"""A checkpoint in several safetensors files, and the JSON index whose "weight_map" says which holds what."""

from __future__ import annotations

import os
from typing import Any

from . import safetensors
from .json_reader import JsonReader
from .source import Mode, Source, brief, descriptor_of, prefixed

_MOST_OTHER_CHARACTERS = 1 << 20


def _weight_map(source: Source) -> dict[str, str]:
    index, weight_map = JsonReader(source, source.remaining or 0, "JSON index"), None
    for key in index.keys():  # noqa: SIM118
        if key == "weight_map":
            weight_map = index.strings("weight_map")
        else:
            index.value(_MOST_OTHER_CHARACTERS)
    index.end()
    if weight_map is None:
        raise ValueError("it is JSON, but has no weight_map as the index of a sharded checkpoint does")
    return weight_map


def _beside(index: str, shard: str) -> str:
    """A shard may be a symbolic link, as in the caches of model hubs, but its name may lead nowhere else."""
    name = shard.removeprefix("./")
    if name != os.path.basename(name) or name in ("", os.curdir, os.pardir) or "\0" in name:
        raise ValueError(f"its shards must lie beside it, but one is named {brief(shard)}")
    path = os.path.join(os.path.dirname(index), name)
    if os.path.exists(path) and not os.path.isfile(path):
        raise ValueError(f"its shard {brief(shard)} is not a regular file")
    return path


def read(source: Source, mode: Mode | None, keep_dtype: bool, label: str, found: dict[str, Any]) -> None:
    """Puts each tensor that the index lists in `found`, in the index's order."""
    index = getattr(source.stream, "name", None)
    if descriptor_of(source.stream) is None or not isinstance(index, str | bytes):
        raise ValueError("it is JSON, and the index of a sharded checkpoint loads only from its own path")
    weight_map = _weight_map(source)
    shards: dict[str, set[str]] = {}
    for name, shard in weight_map.items():
        shards.setdefault(shard, set()).add(name)
    paths = {shard: _beside(os.fsdecode(index), shard) for shard in shards}
    found.update(dict.fromkeys(weight_map))
    for shard, names in shards.items():
        place = f"shard {brief(shard)}"
        with prefixed(place), open(paths[shard], "r+b" if mode == "r+" else "rb") as stream:
            part = Source.of_stream(stream)
            part.keep_dtype = keep_dtype
            if not safetensors.starts(part.peek(9)):
                raise ValueError("it is not a safetensors file")
            if mode:
                part.map(mode)
            safetensors.read(part, f"{label}: {place}", found, names)
            if absent := [name for name in names if found[name] is None]:
                raise ValueError(f"it lacks {brief(min(absent))}, which the index says it holds")
