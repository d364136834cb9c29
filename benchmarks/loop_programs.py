"""Loops as scientists write them for NumPy, which loops.py times as they are, fused, and under Numba.

No program changes its arguments, and each is deterministic: random numbers are drawn beforehand.
"""

import cmath
import math

import numpy as np

rng = np.random.default_rng(0)

# name: the arguments of the function of that name
ARGUMENTS = {}


def called_with(*args):
    def register(function):
        ARGUMENTS[function.__name__] = args
        return function

    return register


@called_with(rng.normal(size=260).cumsum(), rng.normal(size=300).cumsum())
def time_warping(a, b):
    """The cheapest alignment of two signals, and the length of its path."""
    n, m = len(a), len(b)
    cost = np.full((n + 1, m + 1), np.inf)
    cost[0, 0] = 0.0
    for i, x in enumerate(a):
        for j, y in enumerate(b):
            cost[i + 1, j + 1] = abs(x - y) + min(cost[i, j], cost[i, j + 1], cost[i + 1, j])

    i, j, length = n, m, 1
    while i > 1 or j > 1:
        diagonal, up, left = cost[i - 1, j - 1], cost[i - 1, j], cost[i, j - 1]
        if diagonal <= up and diagonal <= left:
            i, j = i - 1, j - 1
        elif up <= left:
            i -= 1
        else:
            j -= 1
        length += 1
    return cost[n, m], length


def sift_down(heap, root, end):
    while 2 * root + 1 < end:
        child = 2 * root + 1
        if child + 1 < end and heap[child] < heap[child + 1]:
            child += 1
        if heap[root] >= heap[child]:
            return
        heap[root], heap[child] = heap[child], heap[root]
        root = child


@called_with(rng.random(10_000))
def heapsort(values):
    heap = values.copy()
    n = len(heap)
    for root in range(n // 2 - 1, -1, -1):
        sift_down(heap, root, n)
    for end in range(n - 1, 0, -1):
        heap[0], heap[end] = heap[end], heap[0]
        sift_down(heap, 0, end)
    return heap


@called_with(rng.uniform(0, 10, (40, 3)), rng.normal(size=(40, 3)), 45)
def soft_spheres(position, velocity, steps, box=10.0, radius=1.5, dt=0.01):
    """Particles that repel on contact, between reflecting walls."""
    position, velocity = position.copy(), velocity.copy()
    n = position.shape[0]
    for _ in range(steps):
        force = np.zeros((n, 3))
        for i in range(n):
            for j in range(i + 1, n):
                d = position[i] - position[j]
                r = np.sqrt(np.dot(d, d))
                if r < radius:
                    push = 50.0 * (radius - r) * d / r
                    force[i] += push
                    force[j] -= push
        for i in range(n):
            velocity[i] += dt * force[i]
            position[i] += dt * velocity[i]
            for k in range(3):
                if position[i, k] < 0 or position[i, k] > box:
                    velocity[i, k] = -velocity[i, k]
    return position, velocity


@called_with(rng.choice(np.array([-1, 1], dtype=np.int8), (48, 48)), rng.random((30, 48, 48)), 0.42)
def ising(spins, uniform, beta):
    """Metropolis sweeps of a periodic lattice, and the magnetisation after each."""
    spins = spins.copy()
    sweeps, n, m = uniform.shape
    magnetisation = np.empty(sweeps)
    for sweep in range(sweeps):
        for i in range(n):
            for j in range(m):
                around = spins[i - 1, j] + spins[(i + 1) % n, j] + spins[i, j - 1] + spins[i, (j + 1) % m]
                change = 2 * spins[i, j] * around
                if change <= 0 or uniform[sweep, i, j] < np.exp(-beta * change):
                    spins[i, j] *= -1
        magnetisation[sweep] = spins.sum() / (n * m)
    return spins, magnetisation


@called_with(np.sin(np.arange(6000) * 0.01) + 0.1 * rng.normal(size=6000), 0.1)
def kalman(measured, dt):
    """Position, velocity and acceleration from noisy positions."""
    move = np.array([[1.0, dt, dt * dt / 2], [0.0, 1.0, dt], [0.0, 0.0, 1.0]])
    sensor = np.array([1.0, 0.0, 0.0])
    noise = 1e-4 * np.eye(3)
    state, covariance = np.zeros(3), np.eye(3)
    track = np.empty((len(measured), 3))
    for t in range(len(measured)):
        state = move @ state
        covariance = move @ covariance @ move.T + noise
        spread = covariance @ sensor
        gain = spread / (sensor @ spread + 0.01)
        state = state + gain * (measured[t] - sensor @ state)
        covariance = covariance - np.outer(gain, spread)
        track[t] = state
    return track


def find(parent, site):
    while parent[site] != site:
        parent[site] = parent[parent[site]]
        site = parent[site]
    return site


def join(parent, size, a, b):
    a, b = find(parent, a), find(parent, b)
    if a != b:
        if size[a] < size[b]:
            a, b = b, a
        parent[b] = a
        size[a] += size[b]


@called_with(rng.random((300, 300)) < 0.59)
def percolation(occupied):
    """The sizes of a lattice's clusters, by union and find."""
    n, m = occupied.shape
    parent = np.arange(n * m)
    size = np.ones(n * m, dtype=np.int64)
    for i in range(n):
        for j in range(m):
            if not occupied[i, j]:
                size[i * m + j] = 0
                continue
            if i > 0 and occupied[i - 1, j]:
                join(parent, size, i * m + j, (i - 1) * m + j)
            if j > 0 and occupied[i, j - 1]:
                join(parent, size, i * m + j, i * m + j - 1)
    return size[parent == np.arange(n * m)]


@called_with(rng.normal(size=16_384) + 1j * rng.normal(size=16_384))
def fourier(signal):
    """The radix-2 transform, in place after a reversal of the index's bits."""
    a = signal.copy()
    n = a.size
    j = 0
    for i in range(1, n):
        bit = n >> 1
        while j & bit:
            j ^= bit
            bit >>= 1
        j |= bit
        if i < j:
            a[i], a[j] = a[j], a[i]

    half = 1
    while half < n:
        turn = cmath.exp(-1j * math.pi / half)
        for start in range(0, n, 2 * half):
            w = 1 + 0j
            for k in range(start, start + half):
                even, odd = a[k], w * a[k + half]
                a[k] = even + odd
                a[k + half] = even - odd
                w *= turn
        half *= 2
    return a


def ramp(v, scale):
    if abs(v) < 1e-7:
        return scale
    return v / (1 - math.exp(-v / scale))


def relax(gate, opening, closing, dt):
    return gate + dt * (opening * (1 - gate) - closing * gate)


@called_with(8 + 4 * np.sin(np.arange(25_000) * 1e-3), 0.01)
def neuron(current, dt):
    """Hodgkin and Huxley's membrane under an injected current, and its count of spikes."""
    v, m, h, n = -65.0, 0.05, 0.6, 0.32
    voltage = np.zeros(len(current))
    spikes = 0
    for t, injected in enumerate(current):
        m = relax(m, 0.1 * ramp(v + 40, 10.0), 4 * math.exp(-(v + 65) / 18), dt)
        h = relax(h, 0.07 * math.exp(-(v + 65) / 20), 1 / (1 + math.exp(-(v + 35) / 10)), dt)
        n = relax(n, 0.01 * ramp(v + 55, 10.0), 0.125 * math.exp(-(v + 65) / 80), dt)
        v += dt * (injected - 120 * m**3 * h * (v - 50) - 36 * n**4 * (v + 77) - 0.3 * (v + 54.4))
        voltage[t] = v
        if t > 0 and voltage[t - 1] < 0 <= v:
            spikes += 1
    return voltage, spikes


@called_with(
    np.log(rng.dirichlet(np.ones(8), 8)), np.log(rng.dirichlet(np.ones(5), 8)), rng.integers(0, 5, 4000)
)
def viterbi(transition, emission, seen):
    """The likeliest states of a hidden Markov model, from logarithms of its probabilities."""
    steps, states = len(seen), transition.shape[0]
    score = np.empty((steps, states))
    came_from = np.zeros((steps, states), dtype=np.int32)
    score[0] = emission[:, seen[0]]
    for t in range(1, steps):
        for state in range(states):
            candidates = score[t - 1] + transition[:, state]
            best = np.argmax(candidates)
            came_from[t, state] = best
            score[t, state] = candidates[best] + emission[state, seen[t]]

    path = np.empty(steps, dtype=np.int64)
    path[-1] = np.argmax(score[-1])
    for t in range(steps - 1, 0, -1):
        path[t - 1] = came_from[t, path[t]]
    return path, score[-1].max()


def power_mod(base, exponent, modulus):
    result = 1
    while exponent > 0:
        if exponent % 2 == 1:
            result = result * base % modulus
        base = base * base % modulus
        exponent //= 2
    return result


@called_with(60_000)
def pseudoprimes(limit):
    """The odd composite numbers that pass Fermat's test to base 2."""
    prime = np.ones(limit, dtype=np.bool_)
    p = 2
    while p * p < limit:
        if prime[p]:
            for multiple in range(p * p, limit, p):
                prime[multiple] = False
        p += 1

    found = []
    for n in range(3, limit, 2):
        if not prime[n] and power_mod(2, n - 1, n) == 1:
            found.append(n)
    return np.array(found)
