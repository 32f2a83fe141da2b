"""An endpoint bound to one instance."""

import numpy as np

from rankshap.errors import RankerError
from rankshap.features.instance import Instance, count_of_masked_pairs
from rankshap.rankers.agreement import differ
from rankshap.rankers.lists import ListScorer
from rankshap.rankers.pairs import CachingScorer
from rankshap.rankers.probing import Unprobed
from rankshap.rankers.scorers import Scorer


class PairsInRequests(CachingScorer):
    _knows_every_pair = False

    def score_walks(self, instance: Instance, orders: np.ndarray) -> np.ndarray:
        """Where walks would meet every masked pair sooner or later, asking for all at once fills the requests."""
        if not self._knows_every_pair and count_of_masked_pairs(instance.sizes) <= self._pairs_left(instance):
            self._knows_every_pair = True
            counts = 2**instance.sizes
            numbers = np.concatenate([np.arange(count) for count in counts])
            masks = (numbers[:, None] >> np.arange(instance.width)) & 1 == 1
            self.score(np.repeat(np.arange(instance.n_documents), counts), masks)
        return super().score_walks(instance, orders)

    def _pairs_left(self, instance: Instance) -> int:
        """The empty and the unmasked pairs are scored already."""
        return 0 if self._most_calls is None else self._most_calls - self._calls + 2 * instance.n_documents


class ListsInRequests(ListScorer):
    def probed(self, instance: Instance) -> Scorer:
        """An answer names each document's index, so no probe has to rule out sorted scores."""
        return self


class UnprobedService(Unprobed):
    probes_mask_the_query = False  # each other query would be a request of its own

    def as_pairs(self) -> CachingScorer:
        return PairsInRequests(self.ranker, self.query, self.documents.pieces)

    def as_lists(self, instance: Instance) -> Scorer:
        """Only a service that is merely noisy may have its lists split over requests."""
        length = max(len(self.ranker.surroundings), instance.n_documents)
        batch_size = self.ranker.pairs_per_request or length
        unmasked = self.score_unmasked(instance)
        if length > batch_size and not differ(self.score_unmasked_again(instance), unmasked, unmasked):
            raise RankerError(
                f"the endpoint {self.ranker.name} scores a document in the light of the others in its request, and "
                f"{length} documents are over its batch_size of {batch_size}. Set pointwise=false to send each "
                "list whole, or pointwise=true if the differences are only rounding"
            )
        return self
