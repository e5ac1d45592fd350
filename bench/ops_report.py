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

LEAST_SPEEDUP = 0.95
FAMILIES = {"fixed": "The fixed shapes", "models": "The models' shapes"}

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


def speedup(cell: Cell) -> float:
    ours, *peers = cell["seconds"].values()
    return float(min(peers) / ours)


def name_of(cell: Cell) -> str:
    return f"{cell['operation']}, {shape_name(cell)}"


def summary(title: str, cells: list[Cell]) -> str:
    forward = [cell for cell in cells if not cell["operation"].endswith("_vjp")]
    means = [
        f"{statistics.geometric_mean(map(speedup, some)):.2f}x{words}"
        for some, words in [(cells, ""), (forward, " without the gradients")]
        if some
    ]
    worst = min(cells, key=speedup)
    return (
        f"- {title}, over PyTorch's best: geometric mean {', and '.join(means)}; "
        f"least {speedup(worst):.2f}x ({name_of(worst)})"
    )


def report(results: Results) -> str:
    families = grouped(results["cells"], lambda cell: FAMILIES[cell["family"]])
    return "\n".join(
        [
            f"{results['hardware']}, PyTorch {results['torch']}. Per cent of the copy "
            f"rate ({results['copy_bytes_per_second'] / 1e9:,.0f} GB/s): "
            "Metalloid / eager / compiled.\n",
            *table(results),
            "",
            *(summary(title, cells) for title, cells in families.items()),
            *(
                f"- Under {LEAST_SPEEDUP}x: {name_of(cell)}, at {speedup(cell):.2f}x"
                for cell in results["cells"]
                if speedup(cell) < LEAST_SPEEDUP
            ),
        ]
    )


def draw(results: Results, path: Path) -> None:
    from matplotlib.figure import Figure

    fixed = [cell for cell in results["cells"] if cell["family"] == "fixed"]
    operations = grouped(fixed, lambda cell: cell["operation"])
    figure = Figure(figsize=(10, 7), layout="constrained")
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
    figure.suptitle(f"Per cent of the copy rate, {results['hardware']}")
    handles, labels = panels[0, 0].get_legend_handles_labels()
    figure.legend(handles, labels, loc="outside lower center", ncols=3, frameon=False)
    figure.savefig(path, dpi=90)


if __name__ == "__main__":
    loaded = json.loads(Path(sys.argv[1]).read_text())
    print(report(loaded))
    if len(sys.argv) > 2:
        draw(loaded, Path(sys.argv[2]))
