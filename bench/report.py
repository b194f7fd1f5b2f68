#!/usr/bin/env python3
"""Turn the JSON of compare.py into the tables and the chart of docs/performance.md."""

import argparse
import json
import math
from pathlib import Path
from typing import Any

Workloads = dict[str, dict[str, Any]]
COLOURS = {"hloom": "#2563eb", "iree": "#f59e0b"}
ROW, LEFT, DECADE, LEAST, DECADES = 16, 150, 130, 0.1, 4


def speedup(row: dict[str, Any], engine: str) -> float | None:
    """XLA's run time over the engine's, if that has one."""
    time = row.get(engine, {}).get("run_ms")
    return row["xla"]["run_ms"] / time if time else None


def engines(workloads: Workloads) -> dict[str, str]:
    """The colour of each engine that was measured beside XLA."""
    rows = workloads.values()
    return {name: colour for name, colour in COLOURS.items() if any(name in row for row in rows)}


def table(workloads: Workloads) -> str:
    """One Markdown row for each workload."""
    lines = [
        f"| Program | Group | XLA ms | hloom ms | {' | '.join(engines(workloads))} "
        "| Compile ms, XLA / hloom | Temp KiB, XLA / hloom |",
        "|---|---|" + "--:|" * (4 + len(engines(workloads))),
    ]
    for name, row in workloads.items():
        xla, ours = row["xla"], row["hloom"]
        cells = [name, row["group"], f"{xla['run_ms']:.2f}", f"{ours['run_ms']:.2f}"]
        for engine in engines(workloads):
            ratio = speedup(row, engine)
            cells.append(f"{ratio:.3g}x" if ratio else row.get(engine, {}).get("status", "not run"))
        cells.append(f"{xla['compile_ms']:.0f} / {ours['compile_ms']:.0f}")
        cells.append(f"{xla['temp_bytes'] // 1024} / {ours['temp_bytes'] // 1024}")
        lines.append(f"| {' | '.join(cells)} |")
    return "\n".join(lines)


def chart(workloads: Workloads) -> str:
    """An SVG with a dot for each engine's speed-up, on a logarithmic axis."""

    def across(ratio: float) -> str:
        return f"{LEFT + DECADE * min(max(math.log10(ratio / LEAST), 0), DECADES):.0f}"

    width, height = LEFT + DECADE * DECADES + 30, ROW * (len(workloads) + 4)
    parts = [f'<rect width="{width}" height="{height}" fill="white"/>']
    for at, (engine, colour) in enumerate(engines(workloads).items()):
        parts.append(f'<text x="{10 + 60 * at}" y="{ROW}" fill="{colour}">● {engine}</text>')
    for ratio in (LEAST * 10**decade for decade in range(DECADES + 1)):
        x, is_xla = across(ratio), math.isclose(ratio, 1)
        stroke, label = ("black", "XLA") if is_xla else ("#ddd", f"{ratio:g}x")
        parts.append(f'<path d="M{x} {ROW * 1.5}V{height - ROW}" stroke="{stroke}"/>')
        parts.append(f'<text x="{x}" y="{ROW}" text-anchor="middle">{label}</text>')
    for line, (name, row) in enumerate(workloads.items(), 3):
        parts.append(f'<text x="10" y="{ROW * line}">{name}</text>')
        for engine, colour in COLOURS.items():
            if measured := speedup(row, engine):
                centre = f'cx="{across(measured)}" cy="{ROW * line - 4}"'
                parts.append(f'<circle {centre} r="4" fill="{colour}"/>')
    size = f'width="{width}" height="{height}" font-family="sans-serif" font-size="12"'
    return "\n".join([f'<svg xmlns="http://www.w3.org/2000/svg" {size}>', *parts, "</svg>\n"])


def main() -> None:
    """Print a table for each report, and draw them all in one chart."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("reports", metavar="JSON", type=Path, nargs="+")
    parser.add_argument("--chart", metavar="SVG", type=Path, required=True)
    args = parser.parse_args()
    everything: Workloads = {}
    for report in args.reports:
        workloads = json.loads(report.read_text())["workloads"]
        print(table(workloads), end="\n\n")
        everything |= workloads
    args.chart.write_text(chart(everything))


if __name__ == "__main__":
    main()
