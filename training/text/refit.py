"""The last check of a text model, once it has been fitted again on all events."""

from collections.abc import Sequence

from serving.ranker import Ranker
from training import evaluation, gate
from training.dataset import Case

_SHARE_KEPT = 0.8  # two sound fits differ by chance, and having seen the answers is no help


def is_broken(refitted: Ranker, candidate: Ranker, cases: Sequence[Case]) -> bool:
    """A text model learns that what is in a user's document is not what they take next.

    The held-out bundles now are in it, so both models are asked as if the users were newcomers.
    """
    newcomers = [case._replace(user="") for case in cases]
    after, before = (evaluation.score(ranker, newcomers).ndcg() for ranker in (refitted, candidate))
    return gate.is_worse(after, _SHARE_KEPT * before)
