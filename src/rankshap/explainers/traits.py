"""What an explainer states about itself."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

from rankshap.rankers.base import Traits

Function = TypeVar("Function", bound=Callable[..., object])


@dataclass(frozen=True)
class ExplainerTraits:
    """What an explainer states about itself, with `states`. The defaults suit a plug-in, of which nothing is known.

    Attributes:
        masks: whether it has the ranker score masked lists.
        gradients: whether it runs the ranker's model itself. Each pass counts as a call.
        estimates: whether it uses the estimator of the settings.
        design: the estimator whose sample of coalitions it always uses, if any.
        control: whether it stands in tables only to show what a metric gives away.
        needs_words: whether it refuses signals, fields and feature vectors.
        suits: whether it can explain a ranker with these traits.
    """

    masks: bool = True
    gradients: bool = False
    estimates: bool = False
    design: str | None = None
    control: bool = False
    needs_words: bool = False
    suits: Callable[[Traits], bool] = lambda ranker: True


def states(traits: object) -> Callable[[Function], Function]:
    """A decorator that attaches traits to an explainer or a metric.

    Args:
        traits: an `ExplainerTraits`, or a `MetricTraits`.

    Example:
        ```python
        @states(ExplainerTraits(masks=False))
        def lengths(game, settings):
            return [len(term) for term in game.instance.terms]
        ```
    """

    def attach(function: Function) -> Function:
        function.traits = traits  # type: ignore[attr-defined]
        return function

    return attach


def traits_of(explainer: Callable[..., object]) -> ExplainerTraits:
    return getattr(explainer, "traits", ExplainerTraits())
