"""Answers a page's questions by calling the library. Each answer sends its parts as they are ready."""

from collections.abc import Mapping
from dataclasses import replace

from rankshap.api import estimates, why_above
from rankshap.edits.swapping import LEVERS, how_to_swap
from rankshap.errors import InputError
from rankshap.evaluation.judged import Metric
from rankshap.explain_options import ExplainOptions, text_signals
from rankshap.features.analyzers import make_analyzer
from rankshap.features.documents import Document
from rankshap.games.build import Rules
from rankshap.progress import watching
from rankshap.rankers.base import Ranker, cut_documents
from rankshap.rankers.stacks.stack import Stack
from rankshap.registry import unknown
from rankshap.results.comparisons import ranks
from rankshap.results.result import Result
from rankshap.views.payload import Payload, pair_payload, query_payload, unexplained, view_payload
from rankshap.web.cache import LruCache
from rankshap.web.catalogue import Catalogue
from rankshap.web.changes import editable_fields, swap_payload
from rankshap.web.jobs import Job
from rankshap.web.lists import Lists
from rankshap.web.questions import PairQuestion, Question
from rankshap.web.shown_list import ShownList
from rankshap.web.spending import Spending

_VIEWS_KEPT = 64


class Workbench:
    """One ranker, and the lists that it may be asked about.

    Args:
        size: how many of a list's best documents are shown and explained.
        options: further arguments of `explain`. `by` and `signal` only say which view a page opens on.
        against_judgments: whether explanations take a query's judgments as the relevance, where it has some.
        most_requests: the cap on the requests to all the ranker's endpoints. A paid ranker needs one.
    """

    def __init__(
        self,
        ranker: Ranker,
        catalogue: Catalogue,
        size: int,
        options: ExplainOptions,
        metric: Metric,
        against_judgments: bool = False,
        most_requests: int | None = None,
    ) -> None:
        self.ranker = ranker
        self.catalogue = catalogue
        self.size = size
        self.metric = metric
        self.spending = Spending(ranker, most_requests) if ranker.traits.paid else None
        self._options = options
        self._against_judgments = against_judgments
        self._opens_on = _opening_view(ranker, options.get("by"), options["signal"])
        self._rules = Rules(make_analyzer(options["analyzer"]), options["mask_query"])
        self._lists = Lists(ranker, catalogue, size, self._rules, metric)
        self._views: LruCache[Payload] = LruCache(_VIEWS_KEPT)

    def rank(self, question: Question, job: Job) -> None:
        """The real order, with the explanations of it that are finished already."""

        def send_preview(preview: ShownList) -> None:
            figures = {self.metric.name: "…"} if preview.judged else {}
            job.send({"payload": self._payload(preview, figures), "isPartial": True})

        with job.urgently():
            listed = self._lists.shown_list(question, send_preview)
            offered = _offered(self.ranker, listed.shown)
            finished = (self._views.get(question.key(listed.deep, view)) for view in offered)
            part = {
                "payload": self._payload(listed, listed.figures()),
                "finished": list(filter(None, finished)),
                "opensOn": self._opens_on if self._opens_on in offered else "words",
                "query": listed.texts.query,
                "fields": [[str(each.id), list(editable_fields(each).items())] for each in listed.shown],
                "others": listed.others(),
                "costs": self.spending and self.spending.costs(listed, offered, self._options),
            }
            job.send(part)

    def explain(self, question: Question, job: Job) -> None:
        """Ever sharper estimates of one view."""
        with job.urgently():
            listed = self._lists.shown_list(question)
        key = question.key(listed.deep, question.view)
        if view := self._views.get(key):
            job.send({"view": view})
            return
        query, documents = listed.texts
        options = self._options_for(question, listed)
        steps = estimates(
            query,
            documents,
            self._lists.ranker_for(question),
            scores=list(listed.order.scores.values()),
            relevance=self._relevance(listed),
            progress=job.report,
            cancel=job,
            **options,
        )
        for estimate in steps:
            view = _view_of(estimate, listed.notes)
            job.send({"view": view})
        if view:
            self._views.put(key, view)

    def compare(self, question: PairQuestion, job: Job) -> None:
        """Why one document is above another, where the list's explanation does not say."""
        with job.urgently():
            listed = self._lists.shown_list(question)
        query, documents = listed.texts
        options = self._options_for(question, listed)
        ranker = self._lists.ranker_for(question)
        relevance = self._relevance(listed)
        table = why_above(
            query, documents, ranker, question.first, question.second, relevance=relevance, cancel=job, **options
        )
        job.send({"pair": pair_payload(question.first, question.second, table)})

    def swap(self, question: PairQuestion, job: Job) -> None:
        """For each lever in turn, the smallest edits found that lift `second` above `first`."""
        with job.urgently():
            texts = self._lists.shown_list(question).texts
            ranked = self._lists.own_copy(question)
            ranked.ensure_scored()  # not in the search, which may be paused while it holds the lock of `scores`
        for lever in LEVERS:
            with watching(None, job):
                swaps = how_to_swap(ranked, question.first, question.second, lever)
            job.send({"lever": lever, "swaps": [swap_payload(swap, texts) for swap in swaps]})

    def _payload(self, listed: ShownList, figures: Mapping[str, str]) -> Payload:
        """Finding out where an endpoint cuts a text takes requests, so that waits for the explanation."""
        query, candidates = listed.texts
        shown = listed.shown
        analyzer = self._options["analyzer"]
        read_query, read = (query, shown) if self.spending else cut_documents(self.ranker, query, shown)
        unread = {str(whole.id): whole[len(start) :] for start, whole in zip(read, shown) if len(start) < len(whole)}
        result = unexplained(
            read_query,
            {str(document.id): document for document in read},
            listed.order.scores,
            ranks=listed.order.ranks,
            analyzer=self._rules.analyzer,
            provenance={"candidates": len(candidates), "ranker": self.ranker.describe(), "analyzer": analyzer},
        )
        return query_payload(
            [replace(result, notes=listed.notes, cut_documents=[*unread])],
            grades=listed.judged.grades if listed.judged else None,
            figures=figures,
            costly=listed.costly,
            offered=_offered(self.ranker, shown),
            ranks_before=listed.before.ranks if listed.before else None,
            unread=unread,
        )

    def _options_for(self, question: Question, listed: ShownList) -> ExplainOptions:
        offered = _offered(self.ranker, listed.shown)
        if question.view not in offered:
            raise unknown("view", question.view, offered)
        by, _, signal = question.view.partition(":")
        return {**self._options, "by": by, "signal": signal or None, "size": self.size, "include": listed.deep}

    def _relevance(self, listed: ShownList) -> dict[str, float] | None:
        if not (self._against_judgments and listed.judged):
            return None
        return {doc_id: listed.judged.grades.get(doc_id, 0) for doc_id in listed.order.scores}


def _offered(ranker: Ranker, documents: list[Document]) -> list[str]:
    """From the coarsest view to the finest."""
    views = ["words"] if all(document.is_plain for document in documents) else ["fields", "words"]
    if not isinstance(ranker, Stack):
        return views
    return ["signals", *views, *(f"words:{name}" for name in text_signals(ranker))]


def _opening_view(ranker: Ranker, by: str | None, signal: str | None) -> str:
    names = list(ranker.parts) if isinstance(ranker, Stack) else []
    if not names and (signal is not None or by == "signals"):
        raise InputError(f"only a stack has signals, and '{ranker.name}' is none")
    if signal is not None and signal not in names:
        raise unknown("signal", signal, names)
    if signal:
        return f"words:{signal}"
    return by or ("signals" if names else "words")


def _view_of(estimate: Result, further_notes: list[str]) -> Payload:
    """Ties share a rank here too, as in the list that the page showed first."""
    notes = [*estimate.notes, *further_notes]
    result = replace(estimate, ranks=estimate.ranks or ranks(estimate.scores).to_dict(), notes=notes)
    return view_payload(result)
