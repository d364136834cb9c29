"""An ordinary NumPy script, which knows nothing of ndx: python simulate.py [STEPS]"""

import sys
import time

from model import GrayScott

steps = int(sys.argv[1]) if len(sys.argv) > 1 else 200
started = time.perf_counter()
model = GrayScott(600)
for step in range(1, steps + 1):
    model.step()
    if step % 100 == 0:
        print(f"step {step}: mean {model.v.mean():.9f}, coverage {model.coverage():.5f}")
print(f"seconds {time.perf_counter() - started:.4f}")
