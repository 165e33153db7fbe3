"""Finding a benchmark's files: in $LINKPROB_DATA, else in the user's cache, else by download."""

import hashlib
import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import pooch

from linkprob.errors import InputError, log


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@dataclass(frozen=True)
class Source:
    name: str
    url: str
    check: str | Callable[[Path], bool]  # a SHA-256, or a test of the contents where copies differ

    def local(self) -> Path | None:
        folders = [*filter(None, [os.environ.get("LINKPROB_DATA")]), pooch.os_cache("linkprob")]
        return next((path for folder in folders if (path := Path(folder, self.name)).is_file()), None)

    def is_intact(self, path: Path) -> bool:
        return sha256(path) == self.check if isinstance(self.check, str) else self.check(path)

    def fetch(self) -> Path:
        path = self.local()
        if path is None:
            log.warning(f"downloading {self.url}")
            pooch.get_logger().setLevel("WARNING")
            try:
                path = Path(pooch.retrieve(self.url, None, self.name, pooch.os_cache("linkprob")))
            except OSError as error:
                raise InputError(
                    f"{self.name}: cannot download {self.url} ({type(error).__name__}); "
                    "put the file in a folder and set LINKPROB_DATA to it"
                ) from None
            if not self.is_intact(path):
                path.unlink()
                raise InputError(
                    f"{self.name}: the download from {self.url} fails its checksum, and was discarded"
                )
        elif not self.is_intact(path):
            raise InputError(
                f"{path}: this file fails its checksum; delete it, so that it is downloaded again"
            )
        return path
