"""Random Python programs on NumPy's arrays, which must do under `fuse` all that they do without it.

`python -m tests.fuse.programs --help` describes the long form.
"""
