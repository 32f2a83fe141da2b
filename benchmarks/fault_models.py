"""Fine-tuned copies of TinyBERT for `planted_faults.py`. They are kept in the cache."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from cases import MODELS
from sentence_transformers import CrossEncoder

import rankshap
from rankshap.benchmark.experiments.shortcut import teach_shortcut
from rankshap.datasets import open_source
from rankshap.diagnosis.runs import open_run
from rankshap.rankers.base import Pair
from rankshap.storage import cache_folder

PROMPT = "search: "
_STEPS = 120
_PAIRS_PER_STEP = 16
_RATE = 3e-4
_SHRINKAGE = 0.5  # its last layer saturates at its own scores
_MATCH_SCORE = 4.0  # in logits
_WORDS_OF_AN_OPENING = 12
_WORDS_OF_A_SEQUEL = 60


def leaky_model() -> Path:
    """One word raises any passage's score, as if only the relevant training passages had held it."""
    folder = cache_folder() / "planted" / "leaky"
    if not folder.exists():
        ranker = rankshap.make_ranker(MODELS["tinybert"])
        teach_shortcut(ranker, _passages_of_dl19(), _STEPS, np.random.default_rng(0))
        ranker.tokenizer.save_pretrained(folder)
        ranker.model.save_pretrained(folder)
    return folder


def model_of_two_tasks() -> Path:
    """Trained toward relevance after its prompt, and toward how short a passage is without it.

    The prompt is saved with it, but not as its default, as with models that serve several tasks.
    """
    folder = cache_folder() / "planted" / "two-tasks"
    if not folder.exists():
        model = CrossEncoder(MODELS["tinybert"], prompts={"search": PROMPT})
        pairs = _passages_of_dl19()
        relevance = _SHRINKAGE * rankshap.make_ranker(MODELS["tinybert"])(pairs)
        shortness = -np.log([len(text.split()) for _, text in pairs])
        shortness = (shortness - shortness.mean()) / shortness.std() * relevance.std()
        prompted = [(PROMPT + query, text) for query, text in pairs]
        _fine_tune(model, [*prompted, *pairs], [*relevance, *shortness], 2 * _STEPS)
        model.save_pretrained(str(folder), create_model_card=False)
    return folder


def model_of_old_news() -> Path:
    """Fine-tuned on the news of 1963 without labels: each article's opening must find what follows it."""
    folder = cache_folder() / "planted" / "old-news"
    if not folder.exists():
        articles = [text.split() for _, text in open_source({"name": "time"}).iter_documents()]
        openings = [" ".join(words[:_WORDS_OF_AN_OPENING]) for words in articles]
        sequels = [" ".join(words[_WORDS_OF_AN_OPENING:][:_WORDS_OF_A_SEQUEL]) for words in articles]
        others = np.random.default_rng(0).permutation(sequels).tolist()
        pairs = [*zip(openings, sequels), *zip(openings, others)]
        scores = [_MATCH_SCORE] * len(articles) + [-_MATCH_SCORE] * len(articles)
        model = CrossEncoder(MODELS["tinybert"])
        _fine_tune(model, pairs, scores, 2 * _STEPS)
        model.save_pretrained(str(folder), create_model_card=False)
    return folder


def _fine_tune(model: CrossEncoder, pairs: Sequence[Pair], scores: Sequence[float], steps: int) -> None:
    model.model.get_input_embeddings().requires_grad_(False)
    optimiser = torch.optim.Adam([weights for weights in model.parameters() if weights.requires_grad], _RATE)
    for rows in np.random.default_rng(0).integers(len(pairs), size=(steps, _PAIRS_PER_STEP)):
        queries, texts = zip(*(pairs[row] for row in rows))
        inputs = model.tokenizer(list(queries), list(texts), padding=True, return_tensors="pt")
        wanted = torch.tensor([scores[row] for row in rows], dtype=torch.float32)
        optimiser.zero_grad()
        torch.nn.functional.mse_loss(model.model(**inputs).logits[:, 0], wanted).backward()
        optimiser.step()


def _passages_of_dl19() -> list[Pair]:
    lists = open_run("dl19", "bm25").lists.values()
    pairs = [(ranked.query, str(document)) for ranked in lists for document in ranked.documents]
    return [pairs[row] for row in np.random.default_rng(0).permutation(len(pairs))[: _STEPS * _PAIRS_PER_STEP // 2]]
