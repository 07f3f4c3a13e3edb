from itertools import chain, pairwise

from hypothesis import given
from hypothesis import strategies as st

from ragmeter.batching import batched_by


@given(st.lists(st.integers(0, 15)))
def test_batches_keep_every_item_in_order_and_are_as_full_as_the_limit_allows(weights):
    batches = list(batched_by(weights, int, limit=10))
    assert list(chain(*batches)) == weights
    assert all(sum(batch) <= 10 or len(batch) == 1 for batch in batches)
    assert all(sum(batch) + following[0] > 10 for batch, following in pairwise(batches))
