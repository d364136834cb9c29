"""Runs the first three benchmarks of docs/performance.md, and redraws the first one's chart.

python benchmarks/run.py
"""

import statistics
from pathlib import Path

import chart
import limits
import programs
import sizes

import ndx


def main() -> None:
    ndx.show_config()
    print("\n[1/3] programs")
    ratios = programs.main([])
    print("\n[2/3] sizes")
    sizes.main(10**8)
    print("\n[3/3] limits")
    limits.main()
    mean = statistics.geometric_mean(ratios.values())
    title = f"Times faster than NumPy on {ndx.get_num_threads()} cores"
    target = Path(__file__).parents[1] / "docs" / "speed.svg"
    target.write_text(chart.bar_chart(title, {f"ndx arrays, {mean:.1f}x": ratios}), encoding="utf-8")
    print(f"\ndrew {target}")


if __name__ == "__main__":
    main()
