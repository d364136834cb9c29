"""Byte formats: a module for each, over `source` (reading) and `sink` (writing). Imported at first use.

A reader takes a `Source` and raises ValueError with the cause alone; `reading` adds the input's name.
A writer checks all its arrays first and then writes their bytes in pieces, so bad input writes nothing.
"""
