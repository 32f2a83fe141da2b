"""DeepSHAP (Fernando, Singh and Anand 2019): DeepLIFT on a cross-encoder's embeddings, against a reference document.

The query stays as it is. A term's value is summed over its tokens, and the list's is the mean over documents.
"""

import warnings
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from rankshap.errors import Unsupported, require
from rankshap.explainers.problem import Attribution, Settings
from rankshap.explainers.traits import ExplainerTraits, states
from rankshap.features.analyzers import WORD
from rankshap.features.masking import ALWAYS
from rankshap.features.text import TextInstance
from rankshap.games.game import Game
from rankshap.registry import choose

Reference = Callable[[TextInstance, np.ndarray, Sequence[str], np.random.Generator], str]
_SAMPLES, _REFERENCE_WORDS = 5, 100


def _words(texts: Sequence[str]) -> list[list[str]]:
    return [WORD.findall(text.lower()) for text in texts]


def _lowest_idf(instance: TextInstance, scores: np.ndarray, collection: Sequence[str], rng: np.random.Generator) -> str:
    frequencies = Counter(word for text in _words(collection) for word in dict.fromkeys(text))
    return " ".join(rng.permutation([word for word, _ in frequencies.most_common(_REFERENCE_WORDS)]))


def _least_likely(
    instance: TextInstance, scores: np.ndarray, collection: Sequence[str], rng: np.random.Generator
) -> str:
    """The rarest words under a language model of the query's retrieved documents."""
    counts = Counter(word for text in _words(instance.texts) for word in text)
    return " ".join(sorted(rng.permutation(list(counts)), key=counts.__getitem__)[:_REFERENCE_WORDS])


def _bottom(instance: TextInstance, scores: np.ndarray, collection: Sequence[str], rng: np.random.Generator) -> str:
    return instance.texts[rng.choice(np.argsort(scores)[: max(1, len(scores) // 5)])]


REFERENCES: dict[str, Reference] = {
    "unknown": lambda instance, scores, collection, rng: "",
    "lowest-idf": _lowest_idf,
    "least-likely": _least_likely,
    "random-document": lambda instance, scores, collection, rng: collection[int(rng.integers(len(collection)))],
    "bottom-document": _bottom,
}


@states(ExplainerTraits(masks=False, needs_words=True, suits=lambda ranker: ranker.neural and ranker.pointwise))
def deepshap(game: Game, settings: Settings, reference: str = "unknown", collection: Sequence[str] = ()) -> Attribution:
    """`collection` is texts to take references from; by default, the documents explained."""
    captum, torch = require("captum.attr", "deepshap"), require("torch", "deepshap")
    from rankshap.rankers.neural.base import evaluating
    from rankshap.rankers.neural.cross_encoder import CrossEncoder

    instance, ranker = game.instance, game.ranker
    if not (isinstance(ranker, CrossEncoder) and isinstance(instance, TextInstance)) or hasattr(ranker.model, "score"):
        raise Unsupported("deepshap needs an encoder of the 'cross-encoder' or 'monobert' type")
    draw, rng = choose("DeepSHAP reference", reference, REFERENCES), np.random.default_rng(settings.seed)
    texts = [draw(instance, game.payoff.unmasked, collection or instance.texts, rng) for _ in range(_SAMPLES)]
    fillers = [
        ids or [ranker.tokenizer.unk_token_id] for ids in ranker.tokenizer(texts, add_special_tokens=False)["input_ids"]
    ]
    embed, by_document = ranker.model.get_input_embeddings(), np.zeros((instance.n_features, instance.n_documents))
    for document, pieces in enumerate(instance.pieces):
        encoding = ranker.tokenize([(instance.query, pieces.text)]).encodings[0]
        positions = [at for at, side in enumerate(encoding.sequence_ids) if side == 1]
        ids = np.tile(encoding.ids, (1 + _SAMPLES, 1))
        ids[1:, positions] = [np.resize(filler, len(positions)) for filler in fillers]
        with evaluating(ranker.model), warnings.catch_warnings(action="ignore"):
            vectors = embed(torch.tensor(ids, device=ranker.device)).detach()
            scorer = _embedding_scorer(torch, ranker, torch.tensor([encoding.type_ids], device=ranker.device))
            by_token = captum.DeepLiftShap(scorer).attribute(vectors[:1], vectors[1:]).sum(-1)[0].detach().cpu().numpy()
        slot_at = np.repeat(pieces.slots, [len(text) for text in pieces.texts])
        for at in positions:
            if (slot := slot_at[encoding.offsets[at][0]]) != ALWAYS:
                by_document[instance.terms_of(document)[slot], document] += by_token[at]
    return Attribution(by_document.mean(1), by_document=by_document)


def _embedding_scorer(torch: Any, ranker: Any, segments: Any) -> Any:
    class EmbeddingScorer(torch.nn.Module):
        def forward(self, vectors: Any) -> Any:
            takes_segments = "token_type_ids" in ranker.tokenizer.model_input_names
            extra = {"token_type_ids": segments.expand(len(vectors), -1)} if takes_segments else {}
            return ranker.relevance(self.model(inputs_embeds=vectors, **extra).logits)

    scorer = EmbeddingScorer()
    scorer.model = ranker.model
    return scorer
