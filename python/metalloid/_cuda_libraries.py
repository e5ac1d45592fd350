"""Tells the runtime where NVIDIA's wheels keep nvJitLink, cuBLAS and cuDNN."""

import os
import sys

from . import _core

_FOLDERS = ("cu13", "nvjitlink", "cublas", "cudnn")


def add_nvidia_wheels() -> None:
    for root in sys.path:
        # The current folder is no place to load libraries from.
        if isinstance(root, str) and os.path.isabs(root):
            for name in _FOLDERS:
                folder = os.path.join(root, "nvidia", name, "lib")
                if os.path.isdir(folder):
                    _core.add_cuda_library_folder(folder)
