"""Choosing a draft's hidden split at random."""

import random
from collections import defaultdict

from django.db import transaction

from benchmarks.models import Version
from benchmarks.services import drafts
from benchmarks.signals import checking_draft
from editrank.errors import RefusalError


@transaction.atomic
def hide_share(draft: Version, percent: int) -> int:
    """Hide this share of the draft's cases, evenly over the categories, and return how many that are.

    It replaces any earlier choice. A case's translations go with it, since they would give its score away.
    """
    ids_by_case: dict[tuple[int, str], list[int]] = defaultdict(list)
    for pk, category_id, key in draft.cases.values_list("pk", "category", "key"):
        ids_by_case[category_id, key].append(pk)

    count = round(len(ids_by_case) * percent / 100)
    if percent and not 0 < count < len(ids_by_case):
        raise RefusalError(f"{percent}% of {len(ids_by_case)} cases would leave one of the two splits empty.")

    # Even steps through a list that is shuffled inside each category give every category its share.
    shuffled = random.sample(list(ids_by_case), len(ids_by_case))
    shuffled.sort(key=lambda case: case[0])
    chosen = [shuffled[(2 * step + 1) * len(shuffled) // (2 * count)] for step in range(count)]

    drafts.set_hidden(draft, {pk for case in chosen for pk in ids_by_case[case]})
    checking_draft.send(Version, draft=draft)
    return count
