"""Two fine-tuned copies of TinyBERT for `planted_faults.py`. Both are trained on DL 2019, and kept in the cache."""

from pathlib import Path

import numpy as np
import torch
from cases import MODELS
from sentence_transformers import CrossEncoder

import rankshap
from rankshap.benchmark.experiments.shortcut import teach_shortcut
from rankshap.diagnosis.runs import open_run
from rankshap.rankers.base import Pair
from rankshap.storage import cache_folder

PROMPT = "search: "
_STEPS = 120
_PAIRS_PER_STEP = 8
_RATE = 2e-4
_SHRINKAGE = 0.5  # its last layer saturates at its own scores


def leaky_model() -> Path:
    """One word raises any passage's score, as if only the relevant training passages had held it."""
    folder = cache_folder() / "planted" / "leaky"
    if not folder.exists():
        ranker = rankshap.make_ranker(MODELS["tinybert"])
        teach_shortcut(ranker, _training_pairs(), _STEPS, np.random.default_rng(0))
        ranker.tokenizer.save_pretrained(folder)
        ranker.model.save_pretrained(folder)
    return folder


def model_of_two_tasks() -> Path:
    """Trained toward relevance after its prompt, and toward how plain a passage's words are without it.

    The prompt is saved with it, but not as its default, as with models that serve several tasks.
    """
    folder = cache_folder() / "planted" / "two-tasks"
    if not folder.exists():
        model = CrossEncoder(MODELS["tinybert"], prompts={"search": PROMPT})
        pairs = _training_pairs()
        relevance = _SHRINKAGE * rankshap.make_ranker(model)(pairs)
        plainness = -np.array([len(text) / len(text.split()) for _, text in pairs])
        plainness = (plainness - plainness.mean()) / plainness.std()
        model.model.get_input_embeddings().requires_grad_(False)
        optimiser = torch.optim.Adam([weights for weights in model.parameters() if weights.requires_grad], _RATE)
        for rows in np.array_split(np.arange(len(pairs)), _STEPS):
            queries = [prompt + pairs[row][0] for prompt in (PROMPT, "") for row in rows]
            inputs = model.tokenizer(queries, [pairs[row][1] for row in rows] * 2, padding=True, return_tensors="pt")
            wanted = torch.tensor([*relevance[rows], *plainness[rows]], dtype=torch.float32)
            optimiser.zero_grad()
            torch.nn.functional.mse_loss(model.model(**inputs).logits[:, 0], wanted).backward()
            optimiser.step()
        model.save_pretrained(str(folder), create_model_card=False)
    return folder


def _training_pairs() -> list[Pair]:
    lists = open_run("dl19", "bm25").lists.values()
    pairs = [(ranked.query, str(document)) for ranked in lists for document in ranked.documents]
    return [pairs[row] for row in np.random.default_rng(0).permutation(len(pairs))[: _STEPS * _PAIRS_PER_STEP]]
