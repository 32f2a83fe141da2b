"""What a server may spend on a paid ranker."""

from collections.abc import Sequence
from contextlib import suppress

from rankshap.errors import InputError
from rankshap.explain_options import ExplainOptions, requests_for
from rankshap.explainers.requests import Uncountable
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

    def costs(self, listed: ShownList, views: Sequence[str], options: ExplainOptions) -> dict[str, str]:
        """By view, the requests that its explanation takes at most. Those that cannot be counted are left out."""
        query, documents = listed.texts
        costs = {}
        for view in views:
            by, _, signal = view.partition(":")
            ranker = self._ranker.signal(signal) if signal and isinstance(self._ranker, Stack) else self._ranker
            with suppress(Uncountable):
                costs[view] = str(requests_for(ranker, query, documents, len(listed.shown), {**options, "by": by}))
        return costs
