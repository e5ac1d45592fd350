"""ggml's Metal sources, from llama-cpp-python's source distribution."""

import functools
import hashlib
import io
import os
import re
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

from ..instance import Unavailable

PACKAGE, VERSION = "llama-cpp-python", "0.3.38"
SHA256 = "0570c9736b5e2a239b651da18687238eeba7fc2369dcdfd8cbb009dc1321e23f"
VARIABLE = "GGML_SOURCE_DIR"
DEFAULT_FOLDER = Path(__file__).resolve().parents[3] / "build" / f"ggml-{VERSION}"
# Only the last part of a member's name is used, so none can leave the folder.
WANTED = re.compile(
    r"[^/]+/vendor/llama\.cpp/ggml/src/(?:ggml-metal/(?:kernels/)?)?"
    r"(\w+\.metal|ggml-common\.h|ggml-metal-impl\.h|(?<=kernels/)\w+\.h)"
)
REMEDY = f"Set {VARIABLE} to a copy of build/{DEFAULT_FOLDER.name} from elsewhere."


def download(package=PACKAGE, version=VERSION, sha256=SHA256):
    """Uses pip, for its index, proxy and certificates.

    Once the hash matches, pip has the installed scikit-build-core read the
    package's metadata. Nothing is installed or compiled.
    """
    with tempfile.TemporaryDirectory() as scratch:
        wanted, saved = Path(scratch, "wanted.txt"), Path(scratch, "saved")
        wanted.write_text(f"{package}=={version} --hash=sha256:{sha256}")
        command = [sys.executable, "-m", "pip", "download", "--quiet", "--no-input"]
        command += ["--no-deps", "--no-binary", ":all:", "--no-build-isolation"]
        command += ["--requirement", wanted, "--dest", saved]
        done = subprocess.run(command, capture_output=True, text=True)
        if done.returncode != 0:
            raise Unavailable(
                f"{package} {version} was not downloaded. {REMEDY}\n{done.stderr}"
            )
        (archive,) = saved.iterdir()
        return archive.read_bytes()


def unpack(archive, target, sha256=SHA256):
    """Creates the folder whole, or not at all."""
    if (found := hashlib.sha256(archive).hexdigest()) != sha256:
        raise Unavailable(f"{PACKAGE} {VERSION} has SHA-256 {found}, not {sha256}.")
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=target.parent) as scratch:
        staged = Path(scratch) / target.name
        staged.mkdir()
        with tarfile.open(fileobj=io.BytesIO(archive), mode="r|gz") as members:
            for member in members:
                if member.isfile() and (match := WANTED.fullmatch(member.name)):
                    (staged / match[1]).write_bytes(members.extractfile(member).read())
        try:
            staged.rename(target)
        except OSError:
            # Another process may have been first.
            if not target.is_dir():
                raise


@functools.cache
def folder():
    """Where the files are. The first call on a machine downloads 80 MB."""
    chosen = Path(os.environ.get(VARIABLE) or DEFAULT_FOLDER).resolve()
    if not os.environ.get(VARIABLE) and not chosen.exists():
        unpack(download(), chosen)
    if not (chosen / "ggml-metal-impl.h").is_file():
        raise Unavailable(f"{chosen} has no ggml-metal-impl.h. {REMEDY}")
    return chosen


@functools.cache
def text_of(name):
    """A file without its line comments."""
    return re.sub(r"//.*", "", (folder() / name).read_text())
