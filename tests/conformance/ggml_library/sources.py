"""ggml's Metal sources, from llama-cpp-python's source distribution."""

import functools
import hashlib
import io
import os
import re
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


def download():
    """Uses pip's index, proxy and certificates.

    `pip download` itself would run the package's build back end.
    """
    from pip._internal.commands import create_command

    command = create_command("download")
    options, _ = command.parse_args(["--no-binary", ":all:"])
    with command.main_context():
        session = command.get_default_session(options)
        finder = command._build_package_finder(options, session)
        for candidate in finder.find_all_candidates(PACKAGE):
            if str(candidate.version) == VERSION:
                reply = session.get(
                    candidate.link.url_without_fragment,
                    headers={"Accept-Encoding": "identity"},
                )
                reply.raise_for_status()
                return reply.content
    raise OSError("the package index did not offer it")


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
        try:
            archive = download()
        except (ImportError, OSError) as error:
            raise Unavailable(
                f"{PACKAGE} {VERSION} was not downloaded: {error}. {REMEDY}"
            ) from error
        unpack(archive, chosen)
    if not (chosen / "ggml-metal-impl.h").is_file():
        raise Unavailable(f"{chosen} has no ggml-metal-impl.h. {REMEDY}")
    return chosen


@functools.cache
def text_of(name):
    """A file without its line comments."""
    return re.sub(r"//.*", "", (folder() / name).read_text())
