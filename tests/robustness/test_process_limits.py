"""When the system really has no memory or no thread to give, work goes on with less or raises MemoryError.

NDX_FAULT_TRIALS=all tries many more limits.
"""

import os
import sys

import pytest

from tests.support import run_python

pytestmark = [
    pytest.mark.skipif(sys.platform != "linux", reason="reads /proc"),
    pytest.mark.skipif("NDX_SANITIZE" in os.environ, reason="a sanitizer needs address space of its own"),
]

PRELUDE = f"""
    import contextlib, ctypes, os, resource, signal, threading
    import ndx
    from tests.support.large_work import WORK, bits, operand

    KB, MB, GB = 1 << 10, 1 << 20, 1 << 30
    THOROUGH = {"NDX_FAULT_TRIALS" in os.environ}
    ndx.set_num_threads(1)
    x = operand()

    @contextlib.contextmanager
    def room_for(nbytes):
        with open("/proc/self/statm") as figures:
            used = int(figures.read().split()[0]) * resource.getpagesize()
        before = resource.getrlimit(resource.RLIMIT_AS)
        resource.setrlimit(resource.RLIMIT_AS, (used + nbytes, before[1]))
        try:
            yield
        finally:
            resource.setrlimit(resource.RLIMIT_AS, before)

    def attempt(work):
        with contextlib.suppress(MemoryError):
            return bits(work(x))

    def fits(work, nbytes):
        '''Whether `work` has room, in a child that has yet to start the pool and load OpenBLAS.'''
        if (child := os.fork()) == 0:
            signal.alarm(60)
            ndx.set_num_threads(4)
            with room_for(nbytes):
                got = attempt(work)
            want = bits(work(x))
            os._exit(10 if got == want else 11 if got is None else 12)
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        assert status in (10, 11), f"status {{status}} with room for {{nbytes}} bytes"
        return status == 10
"""


def run(program):
    run_python(PRELUDE + program, OPENBLAS_NUM_THREADS="1")


def test_a_result_with_no_room_is_a_memory_error_and_cached_memory_makes_room():
    run("""
    big = ndx.arange(8e6) % 1000
    ndx.wait(big)
    for work in [lambda: big + 1, big.cumsum, big.argsort, lambda: ndx.fft.fft(big), lambda: big[big >= 0]]:
        ndx.trim()
        before = ndx.memory().live_bytes
        with room_for(20 * MB), contextlib.suppress(MemoryError):
            ndx.wait(work())
            raise AssertionError("it had room")
        assert ndx.memory().live_bytes == before
    ndx.wait(big + 1)
    with room_for(20 * MB):
        half = big[::2] + 1
        ndx.wait(half)
    assert half[-1] == 999 and big.sum() == 8000 * 499500
    """)


def test_products_and_factorisations_under_any_limit():
    run("""
    for name in ["products", "many matrices", "panels"] if THOROUGH else ["panels"]:
        outcomes = [fits(WORK[name], n * MB) for n in [*range(0, 420, 3 if THOROUGH else 29), 1000]]
        assert not outcomes[0] and all(outcomes[len(outcomes) // 3 :]), outcomes
    """)


def test_products_on_many_threads_with_room_for_one():
    run("""
    want, got = bits(WORK["products"](x)), []
    ready, start = threading.Barrier(5), threading.Barrier(5)

    def multiply():
        WORK["products"](x[:40, :40])
        ready.wait()
        start.wait()
        got.extend(attempt(WORK["products"]) == want for _ in range(10))

    callers = [threading.Thread(target=multiply) for _ in range(4)]
    for caller in callers:
        caller.start()
    ready.wait()
    with room_for(24 * MB):
        start.wait()
        for caller in callers:
            caller.join()
    assert got == [True] * 40
    """)


def test_a_worker_with_room_only_for_its_stack():
    run("""
    stack = resource.getrlimit(resource.RLIMIT_STACK)[0]
    stack = 2 * MB if stack == resource.RLIM_INFINITY else stack
    for nbytes in range(stack, stack + 64 * KB, 4 * KB):
        fits(lambda x: ndx.sin(ndx.arange(3e6)).sum(), nbytes)
    for work in WORK.values() if THOROUGH else []:
        for nbytes in range(0, stack + 4 * MB, 500 * KB):
            fits(work, nbytes)
    """)


def test_work_goes_on_with_the_threads_that_can_be_started():
    run("""
    libc, attributes = ctypes.CDLL(None), ctypes.create_string_buffer(128)
    assert not libc.pthread_attr_init(attributes)
    assert not libc.pthread_attr_setstacksize(attributes, ctypes.c_size_t(2 * GB))
    assert not libc.pthread_setattr_default_np(attributes)

    want = {name: bits(work(x)) for name, work in WORK.items()}
    ndx.set_num_threads(4)
    for started in range(4):
        with room_for((3 if started else 1) * GB):
            for name, work in WORK.items():
                assert bits(work(x)) == want[name], name
        assert len(os.listdir("/proc/self/task")) == 1 + started
    """)
