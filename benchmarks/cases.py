"""The games that the estimators are measured on, and the error measure."""

import hashlib
import json
import re
import string
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import Stemmer

from rankshap.datasets.texts import read_queries, read_texts
from rankshap.datasets.trec import read_run
from rankshap.estimators.game import Game
from rankshap.features.analyzers import Analyzer, Span, words
from rankshap.games.build import text_game
from rankshap.rankers import make_ranker
from rankshap.rankers.base import Ranker
from rankshap.rankers.lexical.bm25 import MemoryIndex
from rankshap.storage import cache_folder

HERE = Path(__file__).parent
RESULTS = HERE / "results"
LARGEST_TERMS = 20
MODELS = {
    "tinybert": "cross-encoder/ms-marco-TinyBERT-L2-v2",
    "minilm": "cross-encoder/ms-marco-MiniLM-L6-v2",
    "minilm12": "cross-encoder/ms-marco-MiniLM-L12-v2",
    "dense": "sentence-transformers/all-MiniLM-L6-v2",
    "xlm-r": "FacebookAI/xlm-roberta-base",
    "flan-t5": "google/flan-t5-small",
    "smollm2": "HuggingFaceTB/SmolLM2-135M-Instruct",
}
PROMPTED = ("flan-t5", "smollm2")


@dataclass(frozen=True)
class Case:
    dataset: str
    ranker: str
    size: int
    query_id: str
    walks: int  # for its reference; 0 where walks are too dear, and a surrogate with a large budget stands in

    @property
    def name(self) -> str:
        return f"{self.ranker}-{self.dataset}-top{self.size}-{self.query_id}"

    @property
    def reference_path(self) -> Path:
        return HERE / "references" / f"{self.name}.json"

    @property
    def analyzer(self) -> Analyzer:
        return ascii_words if self.dataset == "msmarco-dl19" or self.ranker not in (*MODELS, "bm25") else words

    def texts(self, data: Path) -> tuple[str, dict[str, str]]:
        return _texts(data / self.dataset, self.query_id, self.size)

    def game(self, data: Path, ranker: Ranker) -> Game:
        return text_game(*self.texts(data), ranker, self.analyzer)

    @property
    def group(self) -> str:
        return f"{self.ranker}, {self.dataset.removeprefix('msmarco-')}, top {self.size}"

    @property
    def peer_errors(self) -> dict[str, float]:
        return json.loads(self.reference_path.read_text())["peer_errors"]

    def reference(self, terms: list[str]) -> tuple[np.ndarray, np.ndarray]:
        """The reference values and their errors, in the order of `terms`."""
        stored = json.loads(self.reference_path.read_text())
        if stored["terms_digest"] != digest(terms):
            raise SystemExit(f"{self.reference_path} was computed for other features: compute it again")
        positions = np.argsort(np.argsort(terms))
        return np.array(stored["values"])[positions], np.array(stored["standard_errors"])[positions]


def ascii_words(text: str) -> list[Span]:
    """The analyzer of the DL 2019 references: words end at ASCII punctuation and space."""
    breaks = re.escape(string.punctuation + " \t\r\n")
    stem = Stemmer.Stemmer("porter").stemWord
    matches = re.finditer(f"[{breaks}]*([^{breaks}]+)[{breaks}]*", text)
    return [(match.start(), match.end(), stem(match[1].lower()) or match[1].lower()) for match in matches]


def coverage(estimate: np.ndarray, errors: np.ndarray, values: np.ndarray, standard_errors: np.ndarray) -> float:
    """How many of the largest terms' 95% intervals hold the reference, allowing for its own noise."""
    largest = np.argsort(-np.abs(values))[:LARGEST_TERMS]
    return float((np.abs(estimate - values) <= 1.96 * np.hypot(errors, standard_errors))[largest].mean())


def replace_groups(path: Path, table: pd.DataFrame) -> None:
    """Write the table, and keep the file's rows of other groups."""
    if path.exists():
        earlier = pd.read_csv(path)
        table = pd.concat([earlier[~earlier["group"].isin(table["group"])], table])
    table.round(4).to_csv(path, index=False)


def digest(terms: list[str]) -> str:
    """References store values in alphabetical order of term, and no text."""
    return hashlib.sha256("\n".join(sorted(terms)).encode()).hexdigest()[:16]


def error(estimate: np.ndarray, values: np.ndarray, standard_errors: np.ndarray) -> float:
    """Relative L2 error, with the reference's own noise taken out."""
    noise = np.sum(standard_errors**2)
    return float(np.sqrt(max(np.sum((estimate - values) ** 2) - noise, 0) / (np.sum(values**2) - noise)))


@cache
def _texts(folder: Path, query_id: str, size: int) -> tuple[str, dict[str, str]]:
    query = read_queries(folder / "queries.tsv")[query_id]
    documents = read_texts(folder / "docs.jsonl")
    if (folder / "run.txt").exists():
        doc_ids = [hit.doc_id for hit in read_run(folder / "run.txt")[query_id][:size]]
    else:
        doc_ids = [doc_id for doc_id, _ in MemoryIndex(documents.items()).search(query, size)]
    return query, {doc_id: documents[doc_id] for doc_id in doc_ids}


@cache
def load_ranker(name: str, precision: str = "float32") -> Ranker:
    kind, options = ranker_arguments(name)
    return make_ranker(kind) if name == "bm25" else make_ranker(kind, **options, precision=precision)


def ranker_arguments(name: str) -> tuple[str, dict[str, str]]:
    """For `make_ranker`, in any release."""
    if name == "xlm-r":
        return str(_with_borrowed_weights(MODELS[name])), {}
    if name in PROMPTED:
        return "prompted", {"model": MODELS[name]}
    return ("bi-encoder", {"model": MODELS[name]}) if name == "dense" else (MODELS.get(name, name), {})


def _with_borrowed_weights(name: str) -> Path:
    """A cross-encoder with this architecture and tokenizer, for timing.

    Random layers give every pair nearly one score, which no precision but float32 keeps apart. So it has
    MiniLM-L12's layers, and one of that model's vectors for each token.
    """
    folder = cache_folder() / "benchmarks" / Path(name).name
    if not (folder / "tokenizer.json").exists():
        import transformers

        transformers.set_seed(0)
        loader = transformers.AutoModelForSequenceClassification
        donor = loader.from_pretrained(MODELS["minilm12"])
        sizes = {size: getattr(donor.config, size) for size in ("hidden_size", "intermediate_size")}
        model = loader.from_config(transformers.AutoConfig.from_pretrained(name, num_labels=1, **sizes))
        model.roberta.encoder.load_state_dict(donor.bert.encoder.state_dict())
        model.roberta.embeddings.LayerNorm.load_state_dict(donor.bert.embeddings.LayerNorm.state_dict())
        model.classifier.dense.load_state_dict(donor.bert.pooler.dense.state_dict())
        model.classifier.out_proj.load_state_dict(donor.classifier.state_dict())
        vectors = model.get_input_embeddings().weight.data
        theirs = donor.get_input_embeddings().weight.data
        vectors.copy_(theirs[np.random.default_rng(0).integers(len(theirs), size=len(vectors))])
        vectors[0] = theirs[transformers.AutoTokenizer.from_pretrained(MODELS["minilm12"]).cls_token_id]
        model.save_pretrained(folder)
        transformers.AutoTokenizer.from_pretrained(name).save_pretrained(folder)
    return folder


def _cases(dataset: str, ranker: str, size: int, walks: int, query_ids: str) -> list[Case]:
    return [Case(dataset, ranker, size, query_id, walks) for query_id in query_ids.split()]


_DL20 = "42255 1113256 768208 940547 141630 1116380 1131069 1037496"
# Only the DL 2019 games were looked at while the surrogate was designed.
CASES = [
    *_cases("msmarco-dl19", "tinybert", 10, 3440, "1037798 1106007 1115776 1124210"),
    *_cases("msmarco-dl19", "tinybert", 100, 0, "1121402"),
    *_cases("msmarco-dl20", "tinybert", 10, 1024, _DL20)[:5],
    *_cases("msmarco-dl20", "tinybert", 100, 192, _DL20)[:1],
    *_cases("time", "tinybert", 10, 64, "10"),
    *_cases("msmarco-dl20", "minilm", 10, 512, _DL20)[:4],
    *_cases("msmarco-dl20", "minilm", 100, 192, _DL20)[:1],
    *_cases("msmarco-dl20", "dense", 10, 0, _DL20)[1:4],
    *_cases("msmarco-dl20", "minilm12", 10, 0, _DL20)[1:3],
    *_cases("msmarco-dl20", "bm25", 10, 65536, _DL20),
]

# Their references would take hours.
TIMED_ONLY = [
    *_cases("msmarco-dl20", "xlm-r", 10, 0, _DL20)[1:2],
    *_cases("msmarco-dl20", "flan-t5", 10, 0, _DL20)[1:2],
    *_cases("msmarco-dl20", "smollm2", 10, 0, _DL20)[1:2],
    *_cases("time", "minilm", 10, 0, "12"),
]


def matching(patterns: list[str], cases: list[Case] = CASES) -> list[Case]:
    return [case for case in cases if not patterns or any(pattern in case.name for pattern in patterns)]
