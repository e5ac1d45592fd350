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

    def add_kernel(self, instance, outcome):
        self.template_of[instance.name] = instance.template
        if outcome.error:
            self.failed_kernels[instance.name] = outcome.error
        elif outcome.refused_feature:
            self.refused[instance.name] = outcome.refused_feature
        else:
            self.compiled.add(instance.name)

    def add_family(self, name, outcome):
        if outcome.error:
            self.failed_families[name] = outcome.error
            return
        self.families.add(name)
        self.built |= outcome.built
        for kernel, template in outcome.verified:
            self.template_of[kernel] = template
            self.compiled.add(kernel)
            self.verified.add(kernel)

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
            "verified_families": sorted(self.families),
        }


def table_of(rows):
    """Markdown, with the refused features below it."""
    cells = [list(rows[0].figures())]
    cells += [[str(value) for value in row.figures().values()] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    cells.insert(1, ["-" * width for width in widths])
    lines = [f"| {' | '.join(map(str.ljust, line, widths))} |" for line in cells]
    refusals = [
        f"{row.library} on {row.backend}: {count} refused for {feature}"
        for row in rows
        for feature, count in Counter(row.refused.values()).items()
    ]
    return "\n".join(lines + ([""] if refusals else []) + refusals)
