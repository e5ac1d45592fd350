"""Prints the table of a results file of ops_benchmark.py, and draws its chart.

python bench/ops_report.py results.json docs/images/operations.png
"""

import json
import statistics
import sys
from pathlib import Path
from typing import Any

Results = dict[str, Any]
Cell = dict[str, Any]

SERIES = {
    "metalloid": ("Metalloid", "#1b6ac9"),
    "compiled": ("torch.compile", "#e8a33d"),
    "eager": ("PyTorch eager", "#a6adb5"),
}


def percent_of_copy(results: Results, cell: Cell, who: str) -> float:
    rate = cell["bytes"] / cell["seconds"][who]
    return float(100 * rate / results["copy_bytes_per_second"])


def shape_name(cell: Cell) -> str:
    suffix = "" if cell["dtype"] == "bfloat16" else f" {cell['dtype']}"
    return f"{cell['rows']:,} x {cell['columns']:,}{suffix}"


def grouped(cells: list[Cell], key: Any) -> dict[str, list[Cell]]:
    groups: dict[str, list[Cell]] = {}
    for cell in cells:
        groups.setdefault(key(cell), []).append(cell)
    return groups


def table(results: Results) -> list[str]:
    def text(cell: Cell) -> str:
        ours, *peers = (
            f"{percent_of_copy(results, cell, who):.0f}" for who in cell["seconds"]
        )
        return " / ".join([f"**{ours}**", *peers])

    shapes = grouped(results["cells"], shape_name)
    names = [cell["operation"] for cell in next(iter(shapes.values()))]
    rows = [["Rows x columns", *names], ["---"] * (len(names) + 1)]
    rows += [[name, *map(text, cells)] for name, cells in shapes.items()]
    return [f"| {' | '.join(row)} |" for row in rows]


def summary(title: str, cells: list[Cell], peers: tuple[str, ...]) -> list[str]:
    def speedup(cell: Cell) -> float:
        seconds = cell["seconds"]
        best = min(seconds[peer] for peer in peers if peer in seconds)
        return float(best / seconds["metalloid"])

    if not cells:
        return []
    worst = min(cells, key=speedup)
    return [
        f"- {title}: geometric mean "
        f"{statistics.geometric_mean(map(speedup, cells)):.2f}x, least "
        f"{speedup(worst):.2f}x ({worst['operation']}, {shape_name(worst)})"
    ]


def report(results: Results) -> str:
    main = [cell for cell in results["cells"] if cell["is_main"]]
    gradients = [cell for cell in main if cell["operation"].endswith("_vjp")]
    forward = [cell for cell in main if cell not in gradients]
    return "\n".join(
        [
            f"{results['hardware']}, PyTorch {results['torch']}. Per cent of the copy "
            f"rate ({results['copy_bytes_per_second'] / 1e9:,.0f} GB/s): "
            "Metalloid / eager / compiled.\n",
            *table(results),
            "",
            *summary("Forward, over PyTorch's best", forward, ("eager", "compiled")),
            *summary("Gradients, over eager", gradients, ("eager",)),
        ]
    )


def draw(results: Results, path: Path) -> None:
    from matplotlib.figure import Figure

    main = [cell for cell in results["cells"] if cell["is_main"]]
    operations = grouped(main, lambda cell: cell["operation"])
    figure = Figure(figsize=(10, 5), layout="constrained")
    panels = figure.subplots(2, 4, sharex=True, sharey=True)
    for panel, (name, cells) in zip(panels.flat, operations.items(), strict=False):
        for index, (who, (label, colour)) in enumerate(SERIES.items()):
            places = [row + (index - 1) * 0.27 for row in range(len(cells))]
            values = [percent_of_copy(results, cell, who) for cell in cells]
            panel.barh(places, values, 0.27, color=colour, label=label)
        panel.set_title(name, fontsize=11)
        panel.set_yticks(range(len(cells)), [shape_name(cell) for cell in cells])
        panel.set_ylim(len(cells) - 0.5, -0.5)
        panel.axvline(100, color="black", linewidth=0.6, linestyle=":")
        panel.spines[["top", "right"]].set_visible(False)
    figure.suptitle(f"Per cent of the copy rate, bfloat16, {results['hardware']}")
    handles, labels = panels[0, 0].get_legend_handles_labels()
    figure.legend(handles, labels, loc="outside lower center", ncols=3, frameon=False)
    figure.savefig(path, dpi=90)


if __name__ == "__main__":
    loaded = json.loads(Path(sys.argv[1]).read_text())
    print(report(loaded))
    if len(sys.argv) > 2:
        draw(loaded, Path(sys.argv[2]))
