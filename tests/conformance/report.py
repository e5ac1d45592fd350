"""The results for one library on one back end, and their table."""

from collections import Counter


class Row:
    """Kernels are counted by name, so other function constants add none."""

    def __init__(self, library, backend):
        self.library, self.backend = library, backend
        self.template_of = {}
        self.compiled, self.verified = set(), set()
        self.refused, self.failed_kernels = {}, {}
        self.families, self.failed_families = set(), {}
        self.built = set()
        self.on_fibers, self.compile_seconds = {}, {}

    def add_kernel(self, instance, outcome):
        self.template_of[instance.name] = instance.template
        if outcome.error:
            self.failed_kernels[instance.name] = outcome.error
        elif outcome.refused_feature:
            self.refused[instance.name] = outcome.refused_feature
        else:
            self.compiled.add(instance.name)
            self.note_times(outcome)

    def add_family(self, name, outcome):
        if outcome.error:
            self.failed_families[name] = outcome.error
            return
        self.families.add(name)
        self.built |= outcome.built
        self.on_fibers.update(outcome.on_fibers)
        self.note_times(outcome)
        for kernel, template in outcome.verified:
            self.template_of[kernel] = template
            self.compiled.add(kernel)
            self.verified.add(kernel)

    def note_times(self, outcome):
        for name, seconds in outcome.compile_seconds:
            self.compile_seconds[name] = max(seconds, self.compile_seconds.get(name, 0))

    def remarks(self):
        for feature, count in Counter(self.refused.values()).items():
            yield f"{count} refused for {feature}"
        if self.backend == "cpu" and self.verified:
            yield f"{len(self.on_fibers)} of the verified kernels run on fibers"
        if self.compile_seconds:
            name, seconds = max(self.compile_seconds.items(), key=lambda each: each[1])
            yield f"the slowest to compile is '{name}', in {seconds:.1f} s"

    def figures(self):
        compiled = self.compiled - self.failed_kernels.keys() - self.refused.keys()
        return {
            "Library": self.library,
            "Back end": self.backend,
            "Templates": len(set(self.template_of.values())),
            "Kernels": len(self.template_of),
            "Compiled": len(compiled),
            "Refused": len(self.refused),
            "Failed": len(self.failed_kernels),
            "Verified": len(self.verified),
            "Templates verified": len({self.template_of[k] for k in self.verified}),
            "Families verified": len(self.families),
            "Families failed": len(self.failed_families),
        }

    def as_json(self):
        return {
            "figures": self.figures(),
            "refused": self.refused,
            "failed_kernels": self.failed_kernels,
            "failed_families": self.failed_families,
            "verified_kernels": sorted(self.verified),
            "on_fibers": self.on_fibers,
            "compile_seconds": self.compile_seconds,
            "verified_families": sorted(self.families),
        }


def table_of(rows):
    """Markdown, with remarks below it."""
    cells = [list(rows[0].figures())]
    cells += [[str(value) for value in row.figures().values()] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    cells.insert(1, ["-" * width for width in widths])
    lines = [f"| {' | '.join(map(str.ljust, line, widths))} |" for line in cells]
    remarks = [
        f"{row.library} on {row.backend}: {remark}"
        for row in rows
        for remark in row.remarks()
    ]
    return "\n".join(lines + ([""] if remarks else []) + remarks)
