"""Samples, folds and held-out parts."""

from collections import Counter

from probing.corpus.sentences import Sentence
from probing.corpus.splits import deal, hold_out, sample

SENTENCES = tuple(Sentence((f"w{at}",), line=at) for at in range(100))


def lines(sentences):
    return [sentence.line for sentence in sentences]


def test_the_draw_never_changes_since_stored_runs_depend_on_it():
    assert lines(sample(SENTENCES, 4)) == [1, 4, 50, 70]
    assert deal(SENTENCES)[:8] == [2, 3, 4, 2, 0, 1, 2, 2]


def test_a_sample_keeps_file_order_and_lies_within_every_larger_one():
    small, large = lines(sample(SENTENCES, 10)), lines(sample(SENTENCES, 50))
    assert (len(small), len(large), large) == (10, 50, sorted(large))
    assert set(small) < set(large)
    assert sample(SENTENCES, 101) == sample(SENTENCES, None) == SENTENCES


def test_the_order_of_a_file_does_not_matter():
    assert sample(SENTENCES[::-1], 10) == sample(SENTENCES, 10)[::-1]
    assert deal(SENTENCES[::-1]) == deal(SENTENCES)[::-1]


def test_copies_are_sampled_one_by_one():
    assert 20 < sample(SENTENCES + SENTENCES[:1] * 100, 100).count(SENTENCES[0]) < 80


def test_folds_are_even_and_keep_copies_together():
    assert Counter(deal(SENTENCES)) == dict.fromkeys(range(5), 20)
    assert deal(SENTENCES * 2) == deal(SENTENCES) * 2


def test_a_tenth_is_held_out_and_shares_no_sentence_with_the_rest():
    train, dev = hold_out(SENTENCES * 2)
    assert (len(train), len(dev)) == (180, 20)
    assert not set(train) & set(dev)
