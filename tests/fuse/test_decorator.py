"""What `fuse` may be given, and that it still looks like itself."""

import asyncio
import dataclasses
import functools
import inspect
import pickle
import traceback
import warnings

import numpy as np
import pytest

import ndx
from tests.fuse.support import fused_call, large, on_the_engine, run_script

pytestmark = pytest.mark.filterwarnings("error:ndx.fuse runs")


@ndx.fuse
def blend(a: np.ndarray, /, b=2.0, *rest, by=3, **more) -> np.ndarray:
    """Mixes them."""
    return (a - b) * by + len(rest) - len(more)


@ndx.fuse
@dataclasses.dataclass(order=True)
class Field:
    """A class."""

    u: np.ndarray
    __gain = 2

    def step(self, dt):
        __change = self.u * dt * self.__gain
        self.u = self.u + __change
        return self.u

    @property
    def twice(self):
        """Doubled."""
        return self.u * 2 + 0

    @functools.cached_property
    def thrice(self):
        return self.u * 3 + 0

    @classmethod
    def of(cls, x):
        return cls(x * 2 + 1)

    @staticmethod
    def half(x):
        return x / 2 + 0

    def __call__(self, x):
        return self.u * x + 1


def test_a_function_keeps_its_name_signature_and_docstring():
    assert (blend.__name__, blend.__qualname__, blend.__module__) == ("blend", "blend", __name__)
    assert blend.__doc__ == "Mixes them." and inspect.isfunction(blend)
    assert inspect.signature(blend) == inspect.signature(blend.__wrapped__)
    assert inspect.getsource(blend).startswith("@ndx.fuse\ndef blend(")
    a = large()
    with on_the_engine():
        assert np.array_equal(blend(a, 1, None, by=2, c=0, d=0), (a - 1) * 2 + 1 - 2)
    with pytest.raises(TypeError, match=r"^blend\(\) missing 1 required positional argument: 'a'$"):
        blend()


def test_later_changes_to_a_function_count():
    def scale(a, by=2):
        return a * by + 0

    def shift(a, by):
        return a + by + 0

    fused, a = ndx.fuse(scale), large()
    with on_the_engine():
        assert np.array_equal(fused(a), a * 2)
        fused.__defaults__ = (3,)
        assert np.array_equal(fused(a), a * 3)
        scale.__code__ = shift.__code__
        assert np.array_equal(fused(a), a + 3)


@pytest.mark.parametrize("function", [blend, Field.step, Field.half, Field])
def test_it_pickles_by_name(function):
    assert pickle.loads(pickle.dumps(function)) is function


def test_a_fused_copy_pickles_as_its_function_does():
    copy, a = pickle.loads(pickle.dumps(ndx.fuse(np.exp))), large()
    with on_the_engine():
        np.testing.assert_allclose(copy(a), np.exp(a), rtol=1e-15)


def test_cloudpickle_takes_functions_of_a_script_to_another_process(tmp_path):
    pytest.importorskip("cloudpickle")
    source = """
        import cloudpickle, subprocess
        @ndx.fuse
        def outer(a):
            return lambda b: a * b + 1
        functions = cloudpickle.dumps([outer, outer(np.full(100_000, 2.0))])
        code = "import pickle, sys; f, g = pickle.load(sys.stdin.buffer); print(f(2)(3), g(3)[0])"
        subprocess.run([sys.executable, "-c", code], input=functions, check=True)
    """
    assert run_script(tmp_path, source) == "7 7.0\n"


@pytest.mark.parametrize(
    ("use", "wanted"),
    [
        (lambda a: Field(a).step(0.25), lambda a: a + a * 0.25 * 2),
        (lambda a: Field(a).twice, lambda a: a * 2),
        (lambda a: Field(a).thrice, lambda a: a * 3),
        (lambda a: Field.of(a).u, lambda a: a * 2 + 1),
        (lambda a: Field(a).half(a), lambda a: a / 2),
        (lambda a: Field(a)(a), lambda a: a * a + 1),
    ],
    ids=["method", "property", "cached_property", "classmethod", "staticmethod", "call"],
)
def test_every_method_of_a_class_is_fused(use, wanted):
    with on_the_engine():
        assert np.array_equal(use(large()), wanted(large()))


def test_a_class_stays_what_it_was():
    assert (Field.__doc__, Field.twice.__doc__) == ("A class.", "Doubled.")
    assert repr(Field(1)) == "Field(u=1)" and Field(1) == Field(1) < Field(2)


def test_super_and_private_names_work_in_a_subclass():
    class Damped(Field):
        @ndx.fuse
        def step(self, dt, __by=0.5):
            self.__last = super().step(dt) * __by
            return self.__last + __class__.half(self.u)

    model, a = Damped(large()), large()
    with on_the_engine():
        assert np.array_equal(model.step(0.5), a * 2)
    assert np.array_equal(model._Damped__last, a)


def test_bound_methods_partials_and_callable_objects():
    class Model:
        def times(self, a, by):
            return a * by + 1

        __call__ = times

    a = large()
    for function in (Model().times, Model(), functools.partial(Model.times, None)):
        assert np.array_equal(fused_call(function, a, by=2), a * 2 + 1)


def test_lambdas_on_one_line_are_told_apart():
    functions = [lambda a: a * 2 + 1, lambda a: a * 2 - 1, lambda a: (lambda b: b * 3 + a)(a)]
    a = large()
    for function in functions:
        assert np.array_equal(fused_call(function, a), function(a))


def test_closures_of_one_function_keep_their_own_cells():
    def counter(start):
        def step(a):
            nonlocal start
            start += 1
            return a * start + 0

        return ndx.fuse(step)

    first, second, a = counter(0), counter(10), np.ones(100_000)
    with on_the_engine():
        assert [each(a)[0] for each in (first, second, first, second)] == [1, 11, 2, 12]


def logged(function):
    @functools.wraps(function)
    def wrapper(*args, **kwargs):
        return "logged", function(*args, **kwargs)

    return wrapper


def test_it_goes_above_or_below_other_decorators():
    def twice(a):
        return a * 2 + 0

    a = large()
    for function in (ndx.fuse(logged(twice)), logged(ndx.fuse(twice)), ndx.fuse(logged(ndx.fuse(twice)))):
        with on_the_engine():
            label, result = function(a)
        assert label == "logged" and np.array_equal(result, a * 2) and function.__name__ == "twice"


def test_a_generator_sees_writes_between_its_steps():
    @ndx.fuse
    def steps(a):
        before = a * 2 + 1
        sent = yield a * 3 + 1
        try:
            yield before + a + sent
        except KeyError:
            yield before

    assert inspect.isgeneratorfunction(steps)
    a = np.ones(100_000)
    with on_the_engine():
        running = steps(a)
        first = next(running)
        assert {type(x) for x in running.gi_frame.f_locals.values()} == {np.ndarray}
        a[:] = 10
        results = [first, running.send(100), running.throw(KeyError())]
    assert [(type(x), x[0]) for x in results] == [(np.ndarray, 4), (np.ndarray, 113), (np.ndarray, 3)]
    assert running.__qualname__ == steps.__qualname__


def test_coroutines_that_share_an_array():
    @ndx.fuse
    async def add(a, by):
        before = a * 2 + 0
        await asyncio.sleep(0)
        a += by
        await asyncio.sleep(0)
        return before[0], a[0]

    async def both(a):
        return await asyncio.gather(add(a, 1), add(a, 10))

    assert inspect.iscoroutinefunction(add)
    with on_the_engine():
        assert asyncio.run(both(np.ones(100_000))) == [(2, 12), (2, 12)]


def test_a_traceback_has_the_same_frames_lines_and_columns():
    def inner(a):
        b = a * 2 + 1
        return (b - 1) * (b + a[1:])

    def outer(a):
        return 1 + inner(a * 3)

    texts = []
    for function in (outer, ndx.fuse(outer)):
        with pytest.raises(ValueError) as caught:
            function(large())
        texts.append(traceback.format_exception(caught.value))
    assert texts[0] == texts[1]


def test_a_warning_points_at_the_same_line():
    def warn(a):
        b = a * 2 + 1
        warnings.warn("mind", stacklevel=2)
        return b

    recording = warnings.catch_warnings(record=True, action="always", category=UserWarning)
    with recording as caught, on_the_engine():
        warn(large()), ndx.fuse(warn)(large())
    assert len(caught) == 2 and len({(each.filename, each.lineno) for each in caught}) == 1


def test_what_cannot_be_called_is_refused():
    with pytest.raises(TypeError, match="fuse takes a function or a class, not ndarray"):
        ndx.fuse(np.ones(2))
