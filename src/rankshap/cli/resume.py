"""A folder of explanations, one for each query, in which an interrupted run goes on where it stopped."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from rankshap.errors import InputError
from rankshap.explanation import Explanation, load
from rankshap.storage import SCRATCH_PREFIX
from rankshap.views.site_files import file_stem


def saved_in(folder: Path) -> list[Path]:
    finished = (path for path in folder.iterdir() if not path.name.startswith(SCRATCH_PREFIX))
    return sorted(path for path in finished if path.suffix == ".json")


class Folder:
    """A file whose inputs have changed is made again. One that was made with other `settings` is never overwritten."""

    def __init__(self, path: Path, settings: str) -> None:
        self.path = path
        self._settings = settings

    @contextmanager
    def locked(self) -> Iterator[None]:
        try:
            with FileLock(self.path / ".lock", timeout=0):
                yield
        except Timeout as error:
            raise InputError(f"another run is writing to {self.path}") from error

    def read(self) -> dict[str, Explanation]:
        if not self.path.exists():
            return {}
        found = {}
        for path in saved_in(self.path):
            explanation = load(path)
            if explanation.provenance.get("request") != self._settings:
                raise InputError(f"{path} was made with other settings: use another --out-dir, or delete it")
            found[explanation.provenance["query_id"]] = explanation
        return found

    @staticmethod
    def is_done(explanation: Explanation | None, inputs: str) -> bool:
        return explanation is not None and explanation.provenance["inputs"] == inputs

    def write(self, query_id: str, explanation: Explanation, inputs: str) -> Explanation:
        """Returns it as it was saved: without the ranker's cache, which would pile up."""
        explanation.provenance |= {"query_id": query_id, "request": self._settings, "inputs": inputs}
        path = self.path / f"{file_stem(query_id)}.json"
        explanation.save(path)
        return load(path)
