from itertools import accumulate, pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from filingloop.documents.sentences import split_sentences
from filingloop.documents.windows import cut_windows
from filingloop.schemas.document import Range


@pytest.mark.parametrize(
    "sentences",
    [
        ["Lantern Works, Inc. runs plant No. 2 for the U.S. Government.", "It cost $1.5 million."],
        ["1. The tenant pays monthly.", "2. The landlord keeps the roof sound."],
        ["a. pay the rent", "b. heat the rooms", "c. mend the gate"],
        ["Item 1A. Risk Factors"],
        ["We shipped approx. 300 lamps."],
        ["公司实现收入1.5亿元。", "利润有所增长！"],
    ],
)
def test_sentences(sentences):
    text = ("" if sentences[0][0] > "~" else " ").join(sentences)
    assert [text[each.start : each.end] for each in split_sentences(text)] == sentences


@given(st.text(st.sampled_from('Ab1. ?\n\r\t。中😀"()•\xa0é'), max_size=80))
def test_sentences_hold_all_the_text_in_order(text):
    sentences = split_sentences(text)
    pieces = [text[each.start : each.end] for each in sentences]
    assert all(piece and piece == piece.strip() for piece in pieces)
    assert all(one.end <= other.start for one, other in pairwise(sentences))
    assert "".join("".join(pieces).split()) == "".join(text.split())


@given(st.lists(st.integers(1, 40), max_size=30), st.integers(1, 50), st.integers(0, 30))
def test_every_token_lies_in_a_window_and_only_long_sentences_are_cut(lengths, size, overlap):
    bounds = [0, *accumulate(lengths)]
    sentences = [Range(start, end) for start, end in pairwise(bounds)]
    windows = cut_windows(range(1, bounds[-1] + 1), sentences, size, overlap)
    assert {token for window in windows for token in window} == set(range(bounds[-1]))
    assert all(0 < len(window) <= size for window in windows)
    assert all(one.start < other.start and one.stop < other.stop for one, other in pairwise(windows))
    for sentence in sentences:
        if sentence.end - sentence.start <= size:
            assert not any(sentence.start < edge < sentence.end for each in windows for edge in (each.start, each.stop))


def test_windows_overlap_by_whole_sentences():
    sentences = [Range(start, start + 10) for start in range(0, 70, 10)]
    assert cut_windows(range(1, 71), sentences, 40, 15) == [range(40), range(30, 70)]
