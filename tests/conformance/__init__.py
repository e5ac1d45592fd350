"""Compiles whole public Metal libraries, and checks what their kernels compute.

A library is the module or package `<name>_library` in this folder. It defines:

    def instances() -> list[Instance]
        Every kernel to compile. Raises `Unavailable` if the sources are missing.
    def families() -> dict[str, Callable[[Run], None]]
        Each launches kernels through `Run` and checks what they wrote.
    def templates() -> set[str]
        Optional: the kernel templates in the sources. One that no instance names
        is a failure.
    SAMPLE: Sequence[str]
        Patterns, as in a shell, of the kernels and families of the quick run.

Each process calls these for itself, so they give the same answer every time.
`instances()` is first called before any worker starts, and may fetch files.
`Source`, `Instance` and `Unavailable` are in `instance.py`, and `Run` in `run.py`.
"""
