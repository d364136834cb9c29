"""Writes a program from the grammar."""

import ast
import functools
import random
import re
import textwrap
import warnings

from .grammar import EXPRESSIONS, GRAMMAR

# The words that may stand only in some bodies.
NEEDS = {
    "loop": r"(?m)^if \$B:\n    (break|continue)",
    "function": r"(?m)^if \$B:\n    return|nonlocal",
    "generator": r"\byield\b",
    "coroutine": r"\b(await|async)\b",
}

# How each kind of function is called, so that it gives an n x n array.
CALLS = {
    "function": ["{}($A, $A)", "{}($A, s=$S, b=$A)", "$from.apply({}, $A, $A)"],
    "generator": ["[see(x) for x in {}($A, $A)] and $A", "[*{}($A, $A)][-1]"],
    "coroutine": ["$from.finish({}($A, $A))"],
}


@functools.cache
def needs(form):
    return {what for what, pattern in NEEDS.items() if re.search(pattern, form)}


@functools.cache
def is_primary(form):
    """Whether it needs no brackets around it."""
    text = (
        re.sub(r"\$(op|cmp|bit)\b", "+", form)
        .replace("$", "_")
        .replace("yield", "not")
        .replace("not from", "not")
    )
    return isinstance(ast.parse(text).body[0].value, ast.Name | ast.Call | ast.Attribute | ast.Subscript)


class Writer:
    def __init__(self, rng):
        self.rng = rng
        # Most rare forms end a pass. With few in a program, work stays pending long enough to go wrong.
        self.rarity = rng.choice([0.1, 0.25, 0.5])
        share = rng.choice([0.05, 0.15, 0.5])
        self.rare = {
            name: [f for f in forms.rare if needs(f) or rng.random() < share]
            for name, forms in GRAMMAR.items()
        }
        self.calls = ["$from.scaled($A)"]

    def choose(self, name, depth, where):
        forms = GRAMMAR[name]
        is_rare = depth > 0 and self.rng.random() < self.rarity
        if is_rare and (rare := [form for form in self.rare[name] if needs(form) <= where]):
            return self.rng.choice(rare)
        return self.rng.choice(forms.usual if depth > 0 and forms.usual else forms.leaves)

    def fill(self, form, depth, where):
        form = re.sub(
            r"\bturn\b", f"turn{depth}", form
        )  # an inner loop must not wind back the count of an outer
        if re.search(r"\b(lambda|for x|for j|def|class|type Alias)\b", form):
            where = where - {"generator", "coroutine", "loop"}
        return re.sub(r"(?m)(^ +)?\$(\w+)", lambda m: self.part(m[2], m[1] or "", depth, where), form)

    def part(self, name, indent, depth, where):
        if name in ("block", "loop"):
            text = self.block(self.rng.randint(1, 3), depth - 1, where | {name})
        elif name == "simple":
            text = self.fill(self.choose(name, 1, where), self.rng.randint(1, 3), where)
        elif name == "call":
            text = f"({self.fill(self.rng.choice(self.calls), min(depth, 1), where)})"
        elif name in EXPRESSIONS:
            form = self.choose(name, depth, where)
            text = self.fill(form, depth - self.rng.choice([1, 1, 2]), where)
            if not is_primary(form):
                text = f"(\n  {text})" if self.rng.random() < 0.04 else f"({text})"
        else:
            text = self.fill(self.choose(name, 0, where), 0, where)
        return textwrap.indent(text, indent)

    def block(self, length, depth, where):
        return "\n".join(self.statement(depth, where) for _ in range(length))

    def statement(self, depth, where):
        if depth > 0 and self.rng.random() < 0.25:
            return self.fill(self.choose("compound", depth, where), depth, where)
        return self.part("simple", "", depth, where)

    def body(self, length, where):
        """An error seldom ends it, since some programs guard each statement."""
        lines = [
            self.fill(line, 0, where) for line in ("c = b - a", "m = a > b", "i = whole + 1", "v = b[0]")
        ]
        lines += ["k, z = 0, None", self.fill("q = $from.Meddler($place)", 0, where)]
        guarded = self.rng.random() < 0.5
        for _ in range(length):
            text = self.statement(2, where)
            if guarded:
                text = f"try:\n{textwrap.indent(text, '    ')}\nexcept Exception as error:\n    see(error)"
            lines.append(text)
        return lines

    def function(self, name, kind, length, ending):
        where = {"function", kind}
        lines = ["global g, h, o, items, table", *self.body(length, where), self.fill(ending, 2, where)]
        head = f"{'async ' * (kind == 'coroutine')}def {name}(a, b, s=1.5):\n"
        return head + textwrap.indent("\n".join(lines), "    ")

    def program(self):
        parts = []
        for number in range(self.rng.choice([0, 0, 1, 2])):
            kind = self.rng.choice(["function", "function", "generator", "coroutine"])
            ending = "yield $A" if kind == "generator" else "return $A"
            parts.append(self.function(f"f{number}", kind, self.rng.randint(1, 4), ending))
            self.calls += [call.format(f"f{number}") for call in CALLS[kind]]
            self.rare["A"] += ["$call"] * (1 + len(self.rare["A"]) // 4)
        ending = self.rng.choice(["return z, a, b, c, m, i, v, s", "return z, $X", "return z, $name"])
        parts.append(self.function("main", "function", self.rng.randint(2, 10), ending))
        if self.rng.random() < 0.25:
            parts += ["a, b, s = g + 1, h, 0.5", *self.body(self.rng.randint(1, 5), set()), "near(z)"]
        return "\n".join(parts) + "\n"


def is_valid(source):
    try:
        with warnings.catch_warnings(action="ignore"):
            compile(source, "<program>", "exec")
    except SyntaxError:  # such as `:=` in the iterable of a comprehension
        return False
    return True


def program_for(seed):
    rng = random.Random(seed)
    while not is_valid(source := Writer(rng).program()):
        pass
    return source
