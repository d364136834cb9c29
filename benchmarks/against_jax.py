"""Times the programs in models/ as they are, under fuse, and ported to jax.jit. It needs the `peers` extra.

python benchmarks/against_jax.py [NAME ...]

Compilation is left out, and so is the copying of the inputs to JAX.
"""

import importlib
import sys
from pathlib import Path

import jax
import numpy as np
from timing import race

import ndx

NAMES = sorted(path.name.removesuffix("_jax.py") for path in Path(__file__).parent.glob("models/*_jax.py"))


def times(name: str) -> list[float]:
    model, port = (importlib.import_module(f"models.{name}{suffix}") for suffix in ("", "_jax"))
    inputs, fused = model.inputs(), ndx.fuse(model.run)
    ported = jax.block_until_ready(jax.tree.map(jax.numpy.array, inputs))
    contenders = [
        lambda: model.run(*inputs),
        lambda: fused(*inputs),
        lambda: jax.block_until_ready(port.run(*ported)),
    ]
    want, *others = (contender() for contender in contenders)
    tolerance = 1e-3 if want.dtype == np.float32 else 1e-9
    for got in others:
        np.testing.assert_allclose(got, want, rtol=tolerance, atol=tolerance)
    return race(*contenders, seconds=0.4)  # NumPy's threads spin for a tenth of a second after a product


def main(names: list[str]) -> None:
    if unknown := [name for name in names if name not in NAMES]:
        raise SystemExit(f"there is no model {unknown[0]!r}; the models are {', '.join(NAMES)}")
    jax.config.update("jax_enable_x64", True)
    jax.config.update("jax_platforms", "cpu")
    print(f"{'ms':20}{'NumPy':>9}{'fuse':>9}{'jax.jit':>9}{'x NumPy':>9}{'x jax.jit':>11}")
    for name in names or NAMES:
        numpy, fused, ported = times(name)
        figures = "".join(f"{seconds * 1e3:9.1f}" for seconds in (numpy, fused, ported))
        print(f"{name:20}{figures}{numpy / fused:9.2f}{ported / fused:11.2f}")


if __name__ == "__main__":
    main(sys.argv[1:])
