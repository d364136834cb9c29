"""What scopes cost: to open and close, and to the operations inside them. Run: python benchmarks/scopes.py"""

import contextlib
import timeit

import numpy as np

import ndx

ROUNDS, CALLS = 40, 5000


@ndx.scoped
def scoped_add(x):
    return x + x


def nested(depth):
    stack = contextlib.ExitStack()
    for _ in range(depth):
        stack.enter_context(ndx.Scope(limit="1GB"))
    return stack


# Each case is a statement, and the number of scopes with a limit that it runs inside.
CASES = {
    "NumPy a + a, 8 elements": ("a + a", 0),
    "empty scope": ("with Scope(): pass", 0),
    "x + x, 8 elements": ("x + x", 0),
    "  inside a scope": ("x + x", 1),
    "  inside 8 scopes": ("x + x", 8),
    "y + y, 1,000 elements": ("y + y", 0),
    "  inside a scope ": ("y + y", 1),
    "scope, x + x and keep": ("with Scope() as s: s.keep(x + x)", 0),
    "@scoped x + x": ("scoped_add(x)", 0),
}


def main():
    a = np.ones(8)
    names = {"a": a, "x": ndx.array(a), "y": ndx.array(np.ones(1000)), "Scope": ndx.Scope}
    names["scoped_add"] = scoped_add
    timers = {name: timeit.Timer(statement, globals=names) for name, (statement, _) in CASES.items()}
    best = dict.fromkeys(CASES, float("inf"))
    for _ in range(ROUNDS):  # the cases take turns, so that a slow moment touches them all
        for name, (_, depth) in CASES.items():
            with nested(depth):
                best[name] = min(best[name], timers[name].timeit(CALLS) / CALLS)
    reference = next(iter(best.values()))
    for name, seconds in best.items():
        print(f"{name:26}{seconds * 1e9:8.0f} ns{seconds / reference:7.2f}x NumPy's a + a")


if __name__ == "__main__":
    main()
