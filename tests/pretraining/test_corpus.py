from collections import Counter
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from filingloop.jobs.pretraining import corpus, windows
from filingloop.models.pretraining.objectives import Window

LONG = (
    "The mill buys its timber from growers in the northern counties under contracts that run for several years and that"
    " either side may end on notice, so a poor harvest or a dispute could leave it short of logs during the"
)


def test_sentences_are_cleaned_and_what_is_dropped_is_counted():
    first = [
        "<p class='x'>Sales rose to $12 million &amp; costs fell.</p> Yes.",
        "2024 | 1,204.5 | 998.1 | (12)",
        "２０２５年，ＡＢＣ公司的营业收入持续增长。",
        f"{LONG} winter.",
    ]
    second = [f"{LONG} winter.", f"{LONG} spring.", "Sales rose to $14 million & costs fell.", "If a < b, b > a holds."]
    counts = Counter()
    assert list(corpus.cleaned([first, second], counts)) == [
        ["Sales rose to $12 million & costs fell.", "2025年，ABC公司的营业收入持续增长。", f"{LONG} winter."],
        ["If a < b, b > a holds."],
    ]
    assert counts == {corpus.KEPT: 4, corpus.SHORT: 1, corpus.NUMBERS: 1, corpus.SAME: 1, corpus.NEAR: 2}


def test_sentences_that_only_share_their_words_are_kept():
    random, counts = Random(0), Counter()
    texts = ([" ".join(random.sample(LONG.split(), 20))] for _ in range(3000))
    assert sum(map(len, corpus.cleaned(texts, counts))) == counts[corpus.KEPT] == 3000


@settings(max_examples=40)
@given(st.lists(st.text(max_size=60), max_size=5))
def test_a_second_copy_adds_nothing(paragraphs):
    assert list(corpus.cleaned([paragraphs] * 2, Counter())) == list(corpus.cleaned([paragraphs], Counter()))


@given(st.lists(st.integers(4, 70), max_size=20))
def test_windows_keep_every_sentence_whole_and_in_order(lengths):
    sentences = [f"Sentence {number}." for number in range(len(lengths))]
    found = list(windows.packed(sentences, lengths, 64))
    assert [window.text[each.start : each.end] for window in found for each in window.sentences] == sentences
    assert all(window.length <= 64 or len(window.sentences) == 1 for window in found)


def test_a_sample_is_even_and_stays_within_its_tokens():
    sample = windows.Sample(10_000, seed=0)
    sample.offer(Window(str(number), 10, ()) for number in range(20_000))
    numbers = [int(each.text) for each in sample.drawn()]
    assert (len(numbers), sum(numbers) / 1000) == (1000, pytest.approx(10_000, rel=0.05))
