"""Words at positions. Distances are in points for PDF, and in characters for fixed-width text."""

from dataclasses import dataclass, field

from filingloop.documents.dates import is_year
from filingloop.documents.numbers import is_figure
from filingloop.documents.tables.lines import CLOSERS, OPENERS
from filingloop.documents.text import join_wrapped


@dataclass(slots=True)
class Phrase:
    """Text between two edges: one word, or several that stand close."""

    text: str
    left: float
    right: float

    @property
    def middle(self) -> float:
        return (self.left + self.right) / 2

    @property
    def is_figure(self) -> bool:
        return is_figure(self.text) and not is_year(self.text)

    def overlap(self, other: Phrase | Rule) -> float:
        return min(self.right, other.right) - max(self.left, other.left)


@dataclass(slots=True)
class Rule:
    """A horizontal line."""

    left: float
    right: float
    y: float


@dataclass(slots=True)
class TextLine:
    words: list[Phrase]
    y: float  # of its middle, growing down the page
    size: float  # its height; a space is about a quarter of it in print, and a half in fixed-width text
    bold: bool = False
    gap: float = 0  # words further apart than this are separate phrases
    phrases: list[Phrase] = field(init=False)

    def __post_init__(self) -> None:
        runs = [[self.words[0]]]
        for word in self.words[1:]:
            if word.left - runs[-1][-1].right > self.gap:
                runs.append([])
            runs[-1].append(word)
        self.phrases = _attach_signs([phrase for run in runs for phrase in self._phrases(run)])

    @property
    def left(self) -> float:
        return self.words[0].left

    @property
    def right(self) -> float:
        return self.words[-1].right

    @property
    def text(self) -> str:
        return " ".join(phrase.text for phrase in self.phrases)

    def _phrases(self, run: list[Phrase]) -> list[Phrase]:
        """Close columns leave no more than a space between figures, so a run of nothing else is taken apart."""
        if len(run) > 1 and all(word.text in OPENERS or word.text in CLOSERS or is_figure(word.text) for word in run):
            return run
        return [Phrase(" ".join(word.text for word in run), run[0].left, run[-1].right)]


def _attach_signs(phrases: list[Phrase]) -> list[Phrase]:
    joined = phrases[:1]
    for phrase in phrases[1:]:
        last = joined[-1]
        opens = last.text in OPENERS and is_figure(last.text + phrase.text)
        if opens or (phrase.text in CLOSERS and last.text[-1] in "0123456789)—–-"):
            joined[-1] = Phrase(last.text + phrase.text, last.left, phrase.right)
        else:
            joined.append(phrase)
    return joined


def nearest(columns: list[Phrase], phrase: Phrase) -> int:
    return max(range(len(columns)), key=lambda index: columns[index].overlap(phrase))


def join_lines(lines: list[TextLine]) -> str:
    return join_wrapped(line.text for line in lines)
