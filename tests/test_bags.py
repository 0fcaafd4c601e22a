import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from tagmill.algorithms.bags import Bags

lists = st.lists(st.lists(st.integers(0, 5), max_size=6), max_size=8)


def as_lists(bags):
    return bags.to_arrow().to_pylist()


@given(lists)
def test_keep_filters_within_each_bag(posts):
    bags = Bags.from_lists(posts)
    assert as_lists(bags.keep(bags.ids % 2 == 0)) == [[i for i in post if i % 2 == 0] for post in posts]


@given(lists, st.lists(st.lists(st.integers(0, 9), max_size=3), min_size=6, max_size=6))
def test_translate_gives_the_sorted_union(posts, dictionary):
    expected = [sorted({word for i in post for word in dictionary[i]}) for post in posts]
    assert as_lists(Bags.from_lists(posts).translate(Bags.from_lists(dictionary))) == expected


@given(st.lists(st.lists(st.integers(0, 200), max_size=150), max_size=3))
def test_a_translated_bag_of_any_length_holds_just_its_ids(posts):
    bags = Bags.from_lists(posts).translate(Bags.from_lists([[i] for i in range(201)]))
    assert as_lists(bags) == [sorted(set(post)) for post in posts]
    rows, ids = np.divmod(np.arange(201 * len(posts)), 201)
    assert bags.holds(rows, ids).tolist() == [i in posts[row] for row, i in zip(rows, ids, strict=True)]


def test_restrict_renumbers_by_place():
    assert as_lists(Bags.from_lists([[7, 2, 4], [], [4]]).restrict(np.array([4, 7]))) == [[1, 0], [], [0]]
