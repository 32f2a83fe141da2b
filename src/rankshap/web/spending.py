"""What a server may spend on a paid ranker."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

from rankshap.errors import InputError
from rankshap.explainers import find_method
from rankshap.explainers.requests import Uncountable, most_requests
from rankshap.explainers.traits import traits_of
from rankshap.features.analyzers import Analyzer
from rankshap.rankers.base import Ranker
from rankshap.rankers.endpoint import cap_requests
from rankshap.rankers.endpoint.ranker import endpoints_of
from rankshap.rankers.stacks.stack import Stack
from rankshap.web.shown_list import ShownList


class Spending:
    """One cap for all tabs and all the ranker's endpoints, for as long as the server runs."""

    def __init__(self, ranker: Ranker, most: int | None) -> None:
        if most is None:
            raise InputError(f"'{ranker.name}' may be paid for: say with --max-requests how many it may get in all")
        cap_requests(ranker, most)
        self.most = most
        self._ranker = ranker

    @property
    def used(self) -> int:
        return sum(service.sent for service in {endpoint.service for endpoint in endpoints_of(self._ranker)})

    def costs(
        self, listed: ShownList, views: Sequence[str], how: Mapping[str, Any], analyzer: Analyzer
    ) -> dict[str, str]:
        """By view, the requests that its explanation takes at most. Those that cannot be counted are left out."""
        count = partial(
            most_requests,
            budget=how["budget"],
            explainer=traits_of(find_method(how["method"])),
            estimator=how["estimator"],
            size=len(listed.shown),
            tolerance=how["tolerance"],
            analyzer=analyzer,
        )
        costs = {}
        for view in views:
            by, _, signal = view.partition(":")
            ranker = self._ranker.signal(signal) if signal and isinstance(self._ranker, Stack) else self._ranker
            with suppress(Uncountable):
                costs[view] = str(count(ranker, listed.texts.query, listed.texts.documents, by=by))
        return costs
