"""Results as Markdown tables, and as a chart."""

import statistics

from benchmarks.race import OURS


class Table:
    """Times by row and side. A peer's column also says how many times longer than ours it took."""

    def __init__(self, title, sides, summarised=True):
        self.title, self.sides, self.summarised = title, sides, summarised and bool(sides)
        self.rows, self.shares, self.notes = {}, {}, []

    def add(self, name, seconds, **shares):
        self.rows[name], self.shares[name] = seconds, shares

    def note(self, text):
        self.notes.append(f"- {text}")

    def ratios(self, side):
        return [seconds[side] / seconds[OURS] for seconds in self.rows.values()]

    def __str__(self):
        peers = self.sides[1:]
        limits = [key.replace("_", " ") for key in next(iter(self.shares.values()), ())]
        lines = [["", *self.sides, *limits], ["---"] + ["--:"] * (len(self.sides) + len(limits))]
        for name, seconds in self.rows.items():
            others = [f"{spelled(seconds[s])} ({seconds[s] / seconds[OURS]:.2f}×)" for s in peers]
            shares = [f"{share:.0%}" for share in self.shares[name].values()]
            lines.append([name, spelled(seconds[OURS]), *others, *shares])
        if self.summarised:
            means = [f"**{statistics.geometric_mean(self.ratios(s)):.2f}×**" for s in peers]
            lines.append(["**geometric mean**", "", *means, *[""] * len(limits)])
        table = "\n".join(f"| {' | '.join(line)} |" for line in lines) if self.rows else ""
        return "\n\n".join(filter(None, [f"### {self.title}", table, "\n".join(self.notes)]))


def spelled(seconds):
    return f"{seconds * 1e6:.3g} µs" if seconds < 9.995e-4 else f"{seconds * 1e3:.3g} ms"


def chart(tables, path):
    """A dot for each peer and row: how many times as long as minigrad it took."""
    from matplotlib.figure import Figure

    tables = [table for table in tables if table.summarised]
    if not tables:
        return
    heights = [len(table.rows) + 1 for table in tables]
    figure = Figure(
        figsize=(8, 0.22 * sum(heights) + 0.3 * len(tables) + 0.8), layout="constrained"
    )
    panels = figure.subplots(len(tables), sharex=True, squeeze=False, height_ratios=heights)[:, 0]
    styles = {"PyTorch": "C3o", "PyTorch tuned": "C1s", "NumPy": "C0^", "JAX": "C2D"}
    dots = {}
    for table, axes in zip(tables, panels, strict=True):
        for side in table.sides[1:]:
            (dots[side],) = axes.plot(table.ratios(side), list(table.rows), styles[side], ms=5)
        axes.axvline(1, color="black", linewidth=1)
        axes.set_xscale("log")
        axes.set_ylim(len(table.rows) - 0.4, -0.6)
        axes.set_title(table.title, loc="left", fontsize=10, fontweight="bold")
        axes.tick_params(labelsize=8)
        axes.grid(alpha=0.3)
    ticks = [0.5, 1, 2, 5, 10, 20]
    panels[-1].set_xticks(ticks, [f"{tick}×" for tick in ticks])
    panels[-1].set_xlabel("the peer's time over minigrad's: right of the line, minigrad is faster")
    figure.legend(dots.values(), dots.keys(), loc="outside upper center", ncols=4, frameon=False)
    figure.savefig(path, dpi=100)
