"""Untrusted JSON, a member at a time. `json.loads` would turn 100 MB of "[]," into 2 GB of lists."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from typing import Any

from .source import ENTRY_BYTES, Source, brief, check_count

MOST_BYTES = 100_000_000

_SPACE = re.compile(r"[ \t\n\r]*")
_SURROGATE = re.compile("[\ud800-\udfff]")


def _distinct(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(members := dict(pairs)) < len(pairs):
        raise ValueError(f"a key comes twice in {brief(pairs)}")
    return members


_DECODER = json.JSONDecoder(object_pairs_hook=_distinct)


class JsonReader:
    """The JSON object in the next `nbytes` of `source`. `what` names it in errors."""

    def __init__(self, source: Source, nbytes: int, what: str) -> None:
        if nbytes > MOST_BYTES:
            raise ValueError(f"its {what} claims {nbytes} bytes, over the limit of {MOST_BYTES}")
        source.require(nbytes, f"the {what}")
        source.spend(2 * nbytes, f"the {what}")
        data = source.read(nbytes, f"the {what}")
        if not data.isascii():  # a character may then take four bytes
            source.spend(6 * nbytes, f"the {what}")
        self._source, self._what, self._at = source, what, 0
        try:
            self.text = data.decode("utf-8-sig")
        except UnicodeDecodeError as error:
            raise self._malformed(str(error)) from None

    def _malformed(self, cause: str) -> ValueError:
        return ValueError(f"its {self._what} is malformed: {cause}")

    def upcoming(self) -> str:
        """The next character that is not a space, or "" at the end."""
        if (character := self.text[self._at : self._at + 1]) > " ":
            return character
        self._at = _SPACE.match(self.text, self._at).end()  # type: ignore[union-attr]
        return self.text[self._at : self._at + 1]

    def _expect(self, wanted: str) -> None:
        if self.upcoming() != wanted:
            raise self._malformed(f"expected {repr(wanted) if wanted else 'the end'} at character {self._at}")
        self._at += 1

    def end(self) -> None:
        self._expect("")

    def string(self) -> str:
        self._expect('"')
        try:
            string, self._at = _DECODER.raw_decode(self.text, self._at - 1)
        except ValueError as error:
            raise self._malformed(str(error)) from None
        if _SURROGATE.search(string):
            raise self._malformed(f"{brief(string)} has a lone surrogate, which is no text")
        return str(string)

    def value(self, most_characters: int) -> Any:
        self.upcoming()
        try:
            value, length = _DECODER.raw_decode(self.text[self._at : self._at + most_characters])
        except (ValueError, RecursionError) as error:
            cause = getattr(error, "msg", error)
            raise self._malformed(
                f"character {self._at} starts no value of up to {most_characters} characters ({cause})"
            ) from None
        self._at += length
        return value

    def keys(self) -> Iterator[str]:
        """Those of the object that comes next. The caller reads the value of each."""
        seen: set[str] = set()
        self._expect("{")
        while self.upcoming() != "}":
            if seen:
                self._expect(",")
            if (key := self.string()) in seen:
                raise self._malformed(f"the key {brief(key)} comes twice")
            seen.add(key)
            check_count(len(seen))
            self._source.spend(ENTRY_BYTES, f"the {self._what}")
            self._expect(":")
            yield key
        self._at += 1

    def strings(self, name: str) -> dict[str, str]:
        """The object that comes next, all of whose values are strings."""
        strings = {}
        for key in self.keys():
            if self.upcoming() != '"':
                raise ValueError(f"its {name} does not map strings to strings")
            strings[key] = self.string()
        return strings
