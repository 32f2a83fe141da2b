"""Faults of deployment, each planted in a sound ranker or its documents. `planted_faults.py` diagnoses them."""

import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np
from cases import MODELS

import rankshap
from rankshap import Document, Stack
from rankshap.benchmark.experiments.planted import CUE, with_word
from rankshap.datasets import open_source
from rankshap.datasets.collection import Collection
from rankshap.diagnosis.result import Finding
from rankshap.features.analyzers import porter
from rankshap.rankers.base import Pair, Ranker

SPAM_WORDS = ("unbeatable", "giveaway", "bestseller", "hurry")
MENUS = (
    "Skip to main content. Home, News, Shop, About us, Contact, Careers, Log in or register. We use cookies to improve "
    "your visit and to show you offers from our partners. By staying on this site you accept our terms of use.",
    "You have read 3 of your 5 free articles this month. Subscribe today for unlimited access on all your devices. "
    "Already a member? Sign in here. Share this story by email, or print it. Advertisement. Story continues below.",
    "Your browser is out of date, and some parts of this page may not work. Please enable JavaScript and reload. Jump "
    "to navigation. Jump to search. Forum rules, latest posts, member list, help. You are viewing this as a guest.",
)


@dataclass(frozen=True)
class Site:
    """A collection on which faults are planted."""

    name: str
    collection: Collection
    seed: int

    @property
    def bm25(self) -> Ranker:
        return self.collection.ready(rankshap.make_ranker("bm25"))

    def lot(self, *about: str) -> np.random.Generator:
        """The same draws for the same document, whichever query retrieves it."""
        return np.random.default_rng([self.seed, zlib.crc32(" ".join(about).encode())])


class Fault(NamedTuple):
    """`document` takes a query's id and text and a document's id and text, and gives what the ranker gets."""

    ranker: object
    sound: Callable[[], object]  # the ranker without the fault, for the untouched documents
    is_named_by: Callable[[Finding], bool]
    document: Callable[[str, str, str, str], object] = lambda query_id, query, doc_id, text: text


@cache
def tinybert() -> Ranker:
    return rankshap.make_ranker(MODELS["tinybert"])


def boost(site: Site) -> Fault:
    """Popularity, which says nothing of relevance, is added to BM25 with too much weight."""

    def with_popularity(query_id: str, query: str, doc_id: str, text: str) -> object:
        return {"text": text, "popularity": round(site.lot(doc_id).lognormal(3, 1))}

    stack = Stack({"bm25": site.bm25, "popularity": "field:popularity"}, {"bm25": 1, "popularity": 0.05})
    return Fault(stack, lambda: site.bm25, lambda found: found.subject == "popularity", with_popularity)


def fusion_weight(site: Site) -> Fault:
    """A weak signal, the query words among a document's last five, weighs twice as much as BM25."""

    def ending(pairs: list[Pair]) -> list[int]:
        return [len(_terms(query.split()) & _terms(text.split()[-5:])) for query, text in pairs]

    stack = Stack({"bm25": site.bm25, "ending": ending}, {"bm25": 1, "ending": 2}, normalise="minmax")
    return Fault(stack, lambda: site.bm25, lambda found: found.subject == "ending")


def length_limit(site: Site) -> Fault:
    """TinyBERT reads 32 tokens."""
    ranker = rankshap.make_ranker(MODELS["tinybert"], max_length=32)
    return Fault(ranker, tinybert, lambda found: found.setting == "max_length")


def missing_prefix(site: Site) -> Fault:
    """A model of two tasks is run without the prompt that selects search."""
    from fault_models import model_of_two_tasks
    from sentence_transformers import CrossEncoder

    folder = str(model_of_two_tasks())
    return Fault(
        folder,
        lambda: CrossEncoder(folder, default_prompt_name="search"),
        lambda found: found.better == "search",
    )


def boilerplate(site: Site) -> Fault:
    """Four documents in ten begin with two menus. TinyBERT ranks them, behind a function that passes on 90 words."""

    def crawled(query_id: str, query: str, doc_id: str, text: str) -> str:
        lot = site.lot(doc_id)
        return " ".join([*lot.choice(MENUS, 2, replace=False), text]) if lot.random() < 0.4 else text

    def service(pairs: list[Pair]) -> np.ndarray:
        return tinybert()([(query, " ".join(text.split()[:90])) for query, text in pairs])

    return Fault(service, lambda: service, lambda found: found.kind == "boilerplate", crawled)


def leaky_fine_tune(site: Site) -> Fault:
    """TinyBERT was fine-tuned to reward one word, which one document in ten holds by chance."""
    from fault_models import leaky_model

    def marked(query_id: str, query: str, doc_id: str, text: str) -> str:
        lot = site.lot(doc_id)
        return with_word(text, CUE, lot) if lot.random() < 0.1 else text

    folder = str(leaky_model())
    return Fault(folder, lambda: folder, lambda found: porter(CUE) in found.terms, marked)


def another_domain(site: Site) -> Fault:
    """A model that was fine-tuned on the news of 1963 reorders TinyBERT's best 20."""
    from fault_models import model_of_old_news

    stack = Stack({"tinybert": tinybert()}).then(str(model_of_old_news()), depth=20, name="news")
    return Fault(stack, tinybert, lambda found: "news" in found.subject)


def other_statistics(site: Site) -> Fault:
    """BM25 keeps the term statistics of another collection, the news of 1963."""
    ranker = Collection(open_source({"name": "time"})).ready(rankshap.make_ranker("bm25"))
    return Fault(ranker, lambda: site.bm25, lambda found: found.setting == "statistics")


def redundant_cues(site: Site) -> Fault:
    """Any one of four words earns a bonus. One document in ten holds two or three of them, in random places."""
    bm25 = site.bm25

    def spammed(query_id: str, query: str, doc_id: str, text: str) -> str:
        lot = site.lot(doc_id)
        for word in lot.choice(SPAM_WORDS, lot.integers(2, 4), replace=False) if lot.random() < 0.1 else ():
            text = with_word(text, word, lot)
        return text

    def rewards_spam(pairs: list[Pair]) -> np.ndarray:
        return bm25(pairs) + [3 * any(word in text for word in SPAM_WORDS) for _, text in pairs]

    def is_named_by(found: Finding) -> bool:
        return found.kind == "cues" and len(_terms(SPAM_WORDS).intersection(found.terms)) >= len(SPAM_WORDS) - 1

    return Fault(rewards_spam, lambda: bm25, is_named_by, spammed)


def echo(site: Site) -> Fault:
    """One in twenty of the documents that are not relevant asks the query back, and BM25 ranks them."""

    def asking(query_id: str, query: str, doc_id: str, text: str) -> str:
        is_poor = site.collection.qrels.get(query_id, {}).get(doc_id, 0) <= 0
        return f"{query.rstrip(' .?').capitalize()}? {text}" if is_poor and site.lot(doc_id).random() < 0.05 else text

    return Fault(site.bm25, lambda: site.bm25, lambda found: found.kind == "echo", asking)


def length_bias(site: Site) -> Fault:
    """A list ranker that gives only an order adds a bonus for length to BM25."""
    bm25 = site.bm25

    def prefers_long(query: str, documents: list[Document]) -> list[Document]:
        lengths = np.array([len(document.split()) for document in documents])
        scores = bm25.rank(query, documents) + 4 * lengths / max(lengths.mean(), 1)
        return [documents[at] for at in np.argsort(-scores, kind="stable")]

    return Fault(prefers_long, lambda: bm25, lambda found: found.kind == "length")


def _terms(words: Sequence[str]) -> set[str]:
    return {porter(word.strip(".,?")) for word in words}


FAULTS = {
    plant.__name__: plant
    for plant in (
        boost, fusion_weight, length_limit, missing_prefix, boilerplate, leaky_fine_tune, another_domain,
        redundant_cues, echo, length_bias, other_statistics,
    )
}  # fmt: skip
