"""A public collection as a folder in the cache, which is either whole or absent."""

import hashlib
import os
import shutil
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

from filelock import FileLock

from rankshap.errors import InputError
from rankshap.storage import atomic_folder, cache_folder

HOST = "https://raw.githubusercontent.com"
_LAYOUT_VERSION = 1  # raise it when a conversion changes, so that older folders are not used


@dataclass(frozen=True)
class Published:
    """Where a public collection comes from, and how it becomes a dataset folder.

    Attributes:
        upstream: the SHA-256 of each file, by its path `OWNER/REPOSITORY/COMMIT/PATH` on the host.
        convert: takes the downloaded files, in that order, and gives each file of the folder by name.
        holds: the names that `convert` gives.
        queries: how many there are, so that work can be planned before anything is downloaded.
    """

    name: str
    credit: str
    terms: str
    upstream: Mapping[str, str]
    convert: Callable[..., Mapping[str, bytes]]
    holds: tuple[str, ...]
    queries: int

    @property
    def folder(self) -> Path:
        digest = hashlib.sha256(repr([_LAYOUT_VERSION, *self.upstream.values()]).encode())
        return cache_folder() / "datasets" / f"{self.name}-{digest.hexdigest()[:8]}"

    def is_fetched(self) -> bool:
        return all((self.folder / name).is_file() for name in self.holds)

    def fetch(self) -> Path:
        """The folder. The first process to ask builds it while the others wait."""
        if self.is_fetched():
            return self.folder
        try:
            self.folder.parent.mkdir(parents=True, exist_ok=True)
            with FileLock(f"{self.folder}.lock"):
                if not self.is_fetched():
                    self._build()
        except OSError as error:
            raise InputError(
                f"cannot keep '{self.name}' in {self.folder.parent} ({error.strerror}): "
                "set RANKSHAP_CACHE to a folder that can be written"
            ) from error
        return self.folder

    def _build(self) -> None:
        print(f"Downloading {self.name}: {self.credit}\nTerms: {self.terms}", file=sys.stderr, flush=True)
        with atomic_folder(self.folder) as scratch:
            downloaded = [_download(path, checksum, scratch) for path, checksum in self.upstream.items()]
            for name, content in self.convert(*downloaded).items():
                (scratch / name).write_bytes(content)
            (scratch / "TERMS").write_text(f"{self.credit}\nTerms: {self.terms}\n", encoding="utf-8")


def _download(path: str, checksum: str, scratch: Path) -> bytes:
    import pooch  # slow to import, and most commands download nothing

    mirror = os.environ.get("RANKSHAP_MIRROR")
    host = mirror or HOST
    scheme = urlsplit(host).scheme
    if scheme not in ("http", "https", "file"):
        raise InputError("RANKSHAP_MIRROR must be a URL that starts with http://, https:// or file://")
    origin = "RANKSHAP_MIRROR" if mirror else HOST
    files = pooch.create(scratch, f"{host.rstrip('/')}/", registry={path: f"sha256:{checksum}"})
    pooch.get_logger().setLevel("WARNING")
    try:
        return Path(files.fetch(path, downloader=_copy if scheme == "file" else None)).read_bytes()
    except OSError as error:
        raise InputError(f"cannot download {path} from {origin}: {error}") from error
    except ValueError as error:
        raise InputError(f"{path} from {origin} was cut off or has changed: {error}") from error
    finally:
        shutil.rmtree(scratch / path.partition("/")[0], ignore_errors=True)


def _copy(url: str, target: str, _: object) -> None:
    shutil.copyfile(url2pathname(urlsplit(url).path), target)
