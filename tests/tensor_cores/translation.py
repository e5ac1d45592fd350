"""The PTX of a kernel's likeliest variant. It needs no GPU."""

import subprocess


def ptx_of(programs, path, kernel, architecture=90):
    command = [programs / "print_ptx", path, kernel, str(architecture)]
    return subprocess.check_output(command, text=True)
