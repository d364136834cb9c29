"""Random programs over scopes, run on ndx and on a small model of the rules. They must agree."""

import contextlib
import gc
import random
from dataclasses import dataclass, field

import numpy as np
import pytest

import ndx
from tests.support import tuned

LENGTH = 200
NBYTES = 8 * LENGTH


@dataclass(eq=False)
class Owner:
    real: ndx.Scope
    parent: "Owner | None"
    room: float = float("inf")  # in arrays
    is_open: bool = True
    capped: bool = False
    collector: ndx.Collector | None = None
    holding: bool = False  # a manual collector in use

    def chain(self):
        return [self, *(self.parent.chain() if self.parent else [])]

    def serving(self):
        return next(owner for owner in self.chain() if owner.is_open)

    def home(self):
        return next(owner for owner in self.chain() if not owner.collector).serving()


@dataclass(eq=False)
class Memory:
    payer: Owner
    value: float


@dataclass(eq=False)
class Array:
    real: ndx.NDArray
    memory: Memory
    owner: Owner | None  # None once closed
    lenders: list = field(default_factory=list)
    exported: bool = False  # an export refers to it, so dropping it would not end it


@dataclass(eq=False)
class Guest:
    owner: Owner | None
    expected: int = 0
    closes: int = 0

    def close(self):
        self.closes += 1


class Machine:
    """Each `do_` method acts on ndx and on the model."""

    def __init__(self, seed, budgets):
        self.rng, self.budgets = random.Random(seed), budgets
        self.root = Owner(ndx.Manager.system(), None)
        self.owners, self.entered, self.arrays, self.exports, self.guests = [], [], [], [], []
        self.before = ndx.memory()

    # ---- The rules ----

    def held(self, owner):
        memories = {x.memory for x in self.arrays if x.owner} | {memory for _, memory in self.exports}
        return sum(owner in memory.payer.chain() for memory in memories)

    def refusals(self, to, *, charged=True, paying=None, past_cap=False):
        """The errors that giving `to` an array may raise. `paying` has the charge now."""
        if not to.is_open:
            return [ndx.ClosedError]
        entered = [owner for owner in to.chain() if not (paying and owner in paying.chain())]
        over = charged and any(self.held(owner) + 1 > owner.room for owner in entered)
        return [ndx.BudgetError] * over + [RuntimeError] * (to.capped and not past_cap)

    def attempt(self, action, errors):
        """A list of the result, which is empty if one of `errors` was raised, as it then must be."""
        try:
            result = action()
        except (RuntimeError, MemoryError) as error:
            assert type(error) in errors
            return []
        assert not errors
        return [result]

    def owner_of_result(self, *operands):
        if self.entered:
            return self.entered[-1].serving()
        return next((x.owner for x in operands if x.owner is not self.root), self.root)

    def make(self, action, owner, value=None, memory=None):
        for real in self.attempt(action, self.refusals(owner, charged=memory is None)):
            self.arrays.append(Array(real, memory or Memory(owner, value), owner))

    def place(self, x, to, lenders):
        if x.memory.payer.serving() is x.owner:
            x.memory.payer = to
        x.owner, x.lenders = to, lenders

    def move(self, x, to, action, lenders=(), past_cap=False):
        if x.owner is to:
            action()
            return
        errors = [ndx.ClosedError]
        if x.owner:
            charged = x.memory.payer.serving() is x.owner
            errors = self.refusals(to, charged=charged, paying=x.owner, past_cap=past_cap)
        if self.attempt(action, errors):
            self.place(x, to, list(lenders))

    def close(self, top):
        closing = [owner for owner in self.owners if owner.is_open and top in owner.chain()]
        for x in self.arrays:
            if x.owner in closing:
                while x.lenders and x.lenders[-1] in closing:
                    x.lenders.pop()
                if x.lenders and x.lenders[-1].is_open:
                    self.place(x, x.lenders[-1], x.lenders[:-1])
                else:
                    x.owner = None
        for guest in self.guests:
            if guest.owner in closing:
                guest.owner, guest.expected = None, 1
        for owner in closing:
            owner.is_open = False

    # ---- The steps ----

    def pick_owner(self):
        plain = [owner for owner in self.owners if not owner.collector]
        return self.rng.choice([owner for owner in plain if owner.is_open] * 5 + plain[-3:] or [self.root])

    def pick_array(self, is_open=False):
        living = [x for x in self.arrays if x.owner]
        if not living:
            self.arrays.append(
                Array(self.root.real.create(np.ones(LENGTH)), Memory(self.root, 1.0), self.root)
            )
            return self.arrays[-1]
        return self.rng.choice(living if is_open else living * 4 + self.arrays[-2:])

    def do_open(self):
        room = self.rng.randint(1, 5) if self.budgets and self.rng.random() < 0.5 else float("inf")
        limit = (room + 0.5) * NBYTES
        if self.rng.random() < 0.6:
            self.owners.append(Owner(ndx.Scope(limit=limit).__enter__(), self.owner_of_result(), room))
            self.entered.append(self.owners[-1])
            return
        parent = self.pick_owner()
        errors = [ndx.ClosedError] * (not parent.is_open)
        for real in self.attempt(lambda: parent.real.new_sub_manager(limit=limit), errors):
            self.owners.append(Owner(real, parent, room))

    def do_collect(self):
        parent, manual = self.owner_of_result(), self.rng.random() < 0.5
        if parent.home().capped:
            return
        collector = (ndx.Collector.manual() if manual else ndx.Collector.auto()).__enter__()
        real = ndx._core.scopes.innermost()
        self.owners.append(Owner(real, parent, collector=collector, holding=manual))
        self.entered.append(self.owners[-1])

    def do_leave(self):
        if not self.entered:
            return
        owner = self.entered.pop(self.rng.choice([-1, -1, self.rng.randrange(len(self.entered))]))
        (owner.collector or owner.real).__exit__(None, None, None)
        if owner.holding:
            assert {id(x) for x in owner.collector} == {id(x.real) for x in self.arrays if x.owner is owner}
            owner.collector.clear()
            owner.holding = False
            for x in self.arrays:
                if x.owner is owner:
                    self.place(x, owner.home(), [])
            if any(child.parent is owner and child.is_open for child in self.owners):
                return
        self.close(owner)

    def do_close(self):
        owner = self.pick_owner()
        owner.real.close()
        if owner is not self.root:
            self.close(owner)

    def do_cap(self):
        owner = self.pick_owner()
        collecting = any(owner in use.chain() for use in self.entered if use.collector)
        if owner is not self.root and owner.is_open and not collecting:
            owner.real.cap()
            owner.capped = True

    def do_create(self):
        owner, value = self.pick_owner(), float(self.rng.randrange(10))
        if self.rng.random() < 0.5:
            self.make(lambda: owner.real.create(np.full(LENGTH, value)), owner, value)
        else:
            self.make(lambda: ndx.array(np.full(LENGTH, value)), self.owner_of_result(), value)

    def do_compute(self):
        x, y = self.pick_array(), self.pick_array()
        if x.owner and y.owner:
            self.make(lambda: x.real - y.real, self.owner_of_result(x, y), x.memory.value - y.memory.value)
        else:
            self.attempt(lambda: x.real - y.real, [ndx.ClosedError])

    def do_view(self):
        x = self.pick_array(is_open=True)
        self.make(lambda: x.real[::-1], self.owner_of_result(x), memory=x.memory)

    def do_write(self):
        x = self.pick_array(is_open=True)
        x.real[...] = x.memory.value = float(self.rng.randrange(10))

    def do_export(self):
        x = self.pick_array(is_open=True)
        self.exports.append((self.rng.choice([np.asarray, memoryview])(x.real), x.memory))
        x.exported = True
        del self.exports[: self.rng.randrange(3)]

    def do_drop(self):
        x = self.pick_array()
        if self.rng.random() < 0.5:
            x.real.close()
            x.owner = None
        elif not (x.owner and (x.exported or x.owner.holding)):
            self.arrays.remove(x)

    def do_keep(self):
        x = self.pick_array(is_open=True)
        scope = x.owner if self.rng.random() < 0.8 else self.pick_owner()
        depends = any(owner.is_open and scope in owner.chain() for owner in (x.owner, *x.lenders))
        to = scope.parent if depends and scope.parent else x.owner
        self.move(x, to, lambda: scope.real.keep({"key": [x.real]}))

    def do_attach(self):
        x, to = self.pick_array(), self.rng.choice([self.root, self.pick_owner(), self.pick_owner()])
        self.move(x, to, x.real.detach if to is self.root else lambda: x.real.attach(to.real))

    def do_lend(self):
        x, to = self.pick_array(), self.pick_owner()
        if to is not self.root:
            self.move(x, to, lambda: x.real.temp_attach(to.real), [*x.lenders, x.owner], past_cap=True)

    def do_return(self):
        x = self.pick_array()
        to = self.rng.choice([*x.lenders, self.pick_owner()])
        latest = max((i for i, lender in enumerate(x.lenders) if lender is to), default=0)
        self.move(x, to, lambda: x.real.return_resource(to.real), x.lenders[:latest], past_cap=True)

    def do_intern(self):
        x, other = self.pick_array(is_open=True), self.pick_array(is_open=True)
        charged = other.memory.payer.serving() is other.owner
        errors = self.refusals(x.owner, charged=charged, paying=other.owner, past_cap=True)
        if self.attempt(lambda: x.real.intern(other.real), errors) and x is not other:
            self.place(other, x.owner, [])
            x.memory, other.owner = other.memory, None

    def do_add(self):
        owner = self.pick_owner()
        if owner.is_open:
            self.guests.append(owner.real.add(Guest(owner)))

    def step(self):
        steps = [name for name in dir(self) if name.startswith("do_")]
        often = ["do_create", "do_compute", "do_compute", "do_open", "do_leave", "do_lend"]
        getattr(self, self.rng.choice(steps + often))()

    # ---- The comparison ----

    def check(self, read):
        for x in self.arrays:
            assert (x.real.is_released, x.real.manager) == (not x.owner, (x.owner or self.root).real)
        for owner in self.owners:
            assert owner.real.is_open == owner.is_open
            assert {id(x) for x in owner.real} == {id(x.real) for x in self.arrays if x.owner is owner}
        assert all(guest.closes == guest.expected for guest in self.guests)
        assert ndx.memory().arrays - self.before.arrays == sum(x.owner is not None for x in self.arrays)
        if not read:
            return
        for real, memory in self.exports + [(x.real, x.memory) for x in self.arrays if x.owner]:
            assert real.tolist() == [memory.value] * LENGTH
        assert ndx.memory().live_bytes - self.before.live_bytes == NBYTES * self.held(self.root)
        for owner in self.owners:
            assert owner.real.peak_bytes >= owner.real.live_bytes == NBYTES * self.held(owner) * owner.is_open

    def finish(self):
        with contextlib.ExitStack() as stack:
            for owner in self.owners:
                stack.callback(owner.real.close)
            for owner in self.entered:
                stack.push(owner.collector or owner.real)
        self.owners = self.entered = self.arrays = self.exports = self.guests = []


@pytest.mark.parametrize("lazy", [False, True])
def test_random_programs_follow_the_rules(lazy):
    """Pending work is charged at moments that the model does not know, so lazy programs have no budgets."""
    gc.collect()
    for seed in range(60):
        machine = Machine(seed, budgets=not lazy)
        with tuned(lazy_size=0) if lazy else ndx.eager():
            try:
                for turn in range(150):
                    machine.step()
                    machine.check(read=turn % (15 if lazy else 3) == 2)
            except BaseException as error:
                error.add_note(f"seed {seed}, turn {turn}")
                raise
            finally:
                machine.finish()
        assert ndx.memory().live_bytes == machine.before.live_bytes
