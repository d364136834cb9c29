"""Random array programs over every operation, and the checks that each must pass.

A program is a list of Python statements over the arrays v0, v1, ... and the NumPy arrays n0, n1, ...
`python -m tests.robustness.programs --help` describes the long form.
"""
