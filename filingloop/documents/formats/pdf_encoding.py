"""Finds the glyphs of a PDF page whose characters are unknown, because their font has no valid Unicode map."""

import re

import numpy as np

from filingloop.documents.formats.pdf_calls import Mask
from filingloop.documents.formats.pdf_glyphs import Glyphs, find_run_starts

_VOWELS = np.isin(np.arange(128), list(b"aeiouyAEIOUY"))
_LETTERS = np.array([chr(code).isalpha() for code in range(128)])
_MIN_VOWEL_FRACTION = 0.25  # European languages have about 0.4, and glyph indices taken for letters about 0.2
_MIN_LETTER_COUNT = 80
_MIN_WORD_LETTERS = 6  # shorter words may be tickers and abbreviations
_MIN_GARBLED_GLYPHS = 3  # in one word; bullets, check boxes and ligatures are fewer
_FIGURES = re.compile(r"[-\d.,$%()]+")


def find_garbled(glyphs: Glyphs) -> Mask:
    """The glyphs in words that cannot be decoded."""
    codes = glyphs.codes
    is_unknown = (codes < 32) | ((codes >= 0xE000) & (codes <= 0xF8FF)) | (codes == 0xFFFD)
    ascii_codes = np.where(codes < 128, codes, 0)
    is_letter, is_vowel = _LETTERS[ascii_codes], _VOWELS[ascii_codes]
    in_long_word = is_letter & (np.bincount(glyphs.word_ids, is_letter)[glyphs.word_ids] >= _MIN_WORD_LETTERS)
    in_long_word &= np.bincount(glyphs.word_ids, codes >= 128)[glyphs.word_ids] == 0
    for font in set(glyphs.fonts[find_run_starts(glyphs.fonts)].tolist()):
        in_font = glyphs.fonts == font
        sample = is_vowel[in_font & in_long_word]
        if len(sample) >= _MIN_LETTER_COUNT and sample.mean() < _MIN_VOWEL_FRACTION:
            is_unknown |= in_font
        elif 2 * np.count_nonzero(glyphs.is_unmapped & in_font) > np.count_nonzero(in_font):
            # The codes of many fonts without a map are ASCII, which is then right.
            vowels = is_vowel[in_font & is_letter]
            is_text = len(vowels) > 0 and vowels.mean() >= _MIN_VOWEL_FRACTION
            is_plausible = is_text or _FIGURES.fullmatch(glyphs.select(in_font).text)
            if not is_plausible or (is_unknown | (codes >= 128))[in_font].mean() > 0.05:
                is_unknown |= in_font
    if not is_unknown.any():
        return is_unknown
    word_ids = glyphs.word_ids[is_unknown]
    changes = find_run_starts(codes[is_unknown]) | find_run_starts(word_ids)  # a leader repeats one glyph
    lengths = np.bincount(glyphs.word_ids)
    is_garbled = np.bincount(word_ids, changes, len(lengths)) >= _MIN_GARBLED_GLYPHS
    is_garbled &= 2 * np.bincount(word_ids, minlength=len(lengths)) >= lengths
    # In a font that garbles several words, words of one glyph are garbled too.
    fonts = glyphs.fonts[is_unknown & is_garbled[glyphs.word_ids]]
    return is_garbled[glyphs.word_ids] | (is_unknown & np.isin(glyphs.fonts, fonts))
