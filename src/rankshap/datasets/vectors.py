"""A learning-to-rank dataset: feature vectors for training, validation and testing."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from rankshap.datasets.published.download import Published
from rankshap.datasets.svmlight import Vectors, read_svmlight
from rankshap.storage import PathLike


@dataclass(frozen=True)
class VectorSource:
    """SVMlight files. With `published`, they are names in that collection's folder."""

    train: Sequence[PathLike]
    test: PathLike
    validation: PathLike | None = None
    published: Published | None = None

    @property
    def needs_download(self) -> bool:
        return self.published is not None

    def download(self) -> None:
        if self.published:
            self.published.fetch()

    def files(self) -> list[Path]:
        """Local files whose change makes the workflow run again."""
        return [] if self.published else [Path(path) for path in (*self.train, self.validation, self.test) if path]

    def parts(self) -> dict[str, Vectors]:
        """`train`, `test` and, if there is one, `validation`, all with the same columns."""
        root = self.published.fetch() if self.published else Path()
        held_out = {name: path for name, path in (("validation", self.validation), ("test", self.test)) if path}
        tables = read_svmlight([root / path for path in (*held_out.values(), *self.train)])
        training = tables[len(held_out) :]
        train = Vectors(pd.concat(part.features for part in training), pd.concat(part.grades for part in training))
        return {**dict(zip(held_out, tables)), "train": train}
