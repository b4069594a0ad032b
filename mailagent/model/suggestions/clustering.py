"""Give machine-written mail its kind. One organization's messages are clustered by wording, and vote together."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import batched

import numpy as np
lazy from scipy.cluster.hierarchy import fcluster, linkage
lazy from scipy.sparse import csr_array

from mailagent.domain.suggestions import MailKind
from mailagent.model.suggestions.authorship import group_profiles
from mailagent.model.suggestions.kinds import CAMPAIGN_KINDS, SCHEMA_TYPE_SCORE, SCORED_KINDS
from mailagent.model.suggestions.profile import Profile, mask_numbers

_MAX_TEMPLATE_COUNT = 500
"""Clustering is quadratic, so an organization's templates are clustered in batches of this size."""
_SAMPLES_PER_TEMPLATE = 5
_MAX_COSINE_DISTANCE = 0.6
_STREAM_WEIGHT = 0.5
_MIN_MAJORITY_SHARE = 0.6


def assign_kinds(profiles: Sequence[Profile]) -> dict[int, MailKind]:
    """Return the kind of each of `profiles`, by row id.

    A message's scores are added to the means of its cluster and of its stream, which is its list or its sender's mail
    with or without bulk headers.
    """
    scores = {profile.row_id: np.array(profile.kind_scores) for profile in profiles}
    for values in scores.values():
        # Notifications is the kind for lack of evidence, so such a message is left to the votes.
        if SCORED_KINDS[values.argmax()] is MailKind.NOTIFICATIONS:
            values[:] = 0

    def add_votes(group: Sequence[Profile], weight: float) -> None:
        votes = weight * np.minimum([profile.kind_scores for profile in group], SCHEMA_TYPE_SCORE / 2).mean(axis=0)
        for profile in group:
            scores[profile.row_id] += votes

    for mail in group_profiles(profiles, lambda profile: (profile.address.organization, profile.is_bulk)).values():
        for cluster in cluster_by_wording(mail):
            add_votes(cluster, 1)
    kinds: dict[int, MailKind] = {}
    streams = group_profiles(profiles, lambda profile: (profile.list_key or profile.address.key, profile.is_bulk))
    for stream in streams.values():
        add_votes(stream, _STREAM_WEIGHT)
        kinds |= {profile.row_id: SCORED_KINDS[scores[profile.row_id].argmax()] for profile in stream}
        kinds |= _unify_stream(stream, kinds)
    return kinds


def cluster_by_wording(profiles: Sequence[Profile]) -> Iterator[Sequence[Profile]]:
    """Yield `profiles` in clusters. Messages with one sender and one subject template are never separated."""
    templates = group_profiles(profiles, lambda profile: (profile.address.key, profile.subject_template))
    for batch in batched((templates[key] for key in sorted(templates)), _MAX_TEMPLATE_COUNT, strict=False):
        if len(batch) == 1:
            yield batch[0]
            continue
        labels = fcluster(linkage(_compute_distances(batch), "average"), _MAX_COSINE_DISTANCE, "distance")
        for label in np.unique(labels):
            yield [profile for index in np.flatnonzero(labels == label) for profile in batch[index]]


def _compute_distances(templates: Sequence[Sequence[Profile]]) -> np.typing.NDArray[np.float64]:
    """Return the cosine distances between the TF-IDF vectors of `templates`, as a condensed distance matrix."""
    vocabulary: dict[bytes, int] = {}
    rows = [{vocabulary.setdefault(word, len(vocabulary)) for word in _list_features(item)} for item in templates]
    columns = np.array([column for row in rows for column in row])
    # This inverse document frequency is near 0 for the footer that all of the organization's mail has.
    idf = np.log((len(rows) + 1) / np.bincount(columns))
    vectors = csr_array((idf[columns], columns, np.cumsum([0, *map(len, rows)])))
    products = (vectors @ vectors.T).toarray()
    norms = np.sqrt(products.diagonal())
    similarities = (products / np.outer(norms, norms))[np.triu_indices(len(rows), 1)]
    return np.asarray(np.maximum(1 - similarities, 0))


def _list_features(template: Sequence[Profile]) -> list[bytes]:
    return [
        b"from:" + template[0].address.key.encode(errors="replace"),
        *(b"subject:" + word for word in template[0].subject_template.split()),
        *(word for profile in template[:_SAMPLES_PER_TEMPLATE] for word in mask_numbers(profile.body_words).split()),
    ]


def _unify_stream(stream: Sequence[Profile], kinds: Mapping[int, MailKind]) -> dict[int, MailKind]:
    """Return the corrections to `kinds` that keep a stream together. A declared schema.org type is never overruled."""
    members = [profile for profile in stream if max(profile.kind_scores) < SCHEMA_TYPE_SCORE]
    if not members:
        return {}
    if stream[0].list_key:
        return _assign_best_kind(members, members, kinds)
    corrections: dict[int, MailKind] = {}
    # The miscellaneous mail of a bank is Finance too.
    ((main_kind, count),) = Counter(kinds[profile.row_id] for profile in stream).most_common(1)
    if count >= _MIN_MAJORITY_SHARE * len(stream):
        corrections = {item.row_id: main_kind for item in members if kinds[item.row_id] is MailKind.NOTIFICATIONS}
    # A publication's topics vary. A shop may send its receipts with the same headers as its promotions.
    if campaigns := [profile for profile in members if kinds[profile.row_id] in CAMPAIGN_KINDS]:
        is_publication = len(campaigns) >= _MIN_MAJORITY_SHARE * len(members)
        weak_members = [profile for profile in members if is_publication and not _is_transactional(profile)]
        corrections |= _assign_best_kind([*campaigns, *weak_members], campaigns, kinds)
    return corrections


def _assign_best_kind(
    members: Sequence[Profile], voters: Sequence[Profile], kinds: Mapping[int, MailKind]
) -> dict[int, MailKind]:
    """Return, for all `members`, that kind of the `voters` for which they have the highest total score."""
    totals = np.sum([profile.kind_scores for profile in voters], axis=0)
    kind = max(sorted({kinds[profile.row_id] for profile in voters}), key=lambda kind: totals[SCORED_KINDS.index(kind)])
    return dict.fromkeys((profile.row_id for profile in members), kind)


def _is_transactional(profile: Profile) -> bool:
    """Return whether the evidence in `profile` itself clearly outweighs that for a campaign."""
    campaign_score = max(profile.kind_scores[SCORED_KINDS.index(kind)] for kind in CAMPAIGN_KINDS)
    return max(profile.kind_scores) >= campaign_score + 1
