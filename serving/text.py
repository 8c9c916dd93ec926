"""From a product's text to its document vector. Training and serving share this code."""

import html
import re
import unicodedata
import zlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from serving.arrays import Floats, unit
from serving.vocabulary import Vocabulary

_HAN = "\u3400-\u4dbf\u4e00-\u9fff\U00020000-\U0003134f"
_RUNS = re.compile(f"([{_HAN}]+)|([^\\W_{_HAN}]+)")
_MARKUP = re.compile(r"</?[a-zA-Z][^<>]*>")
_LONGEST_CHINESE_WORD = 8


def words_of(text: str, segment: Callable[[str], Iterable[str]]) -> Iterator[str]:
    """Chinese has no spaces, so `segment` cuts each run of its characters into words."""
    plain = unicodedata.normalize("NFKC", html.unescape(_MARKUP.sub(" ", text))).casefold()
    for chinese, word in _RUNS.findall(plain):
        yield from segment(chinese) if chinese else (word,)


def fingerprint(text: str) -> int:
    return zlib.crc32(text.encode())


@dataclass(frozen=True)
class Lexicon:
    """The words that training met. A document's vector lies along the sum of its words'."""

    words: Vocabulary
    vectors: Floats

    def embed(self, text: str) -> Floats:
        """Of length 1, or zero if no word is known."""
        return unit(self.vectors[self.rows_in(text)].sum(axis=0))

    def rows_in(self, text: str) -> list[int]:
        return self.words.known_rows(words_of(text, self._longest_matches))

    def _longest_matches(self, run: str) -> Iterator[str]:
        """Only known words count, so they are all the dictionary that segmenting needs."""
        start = 0
        while start < len(run):
            pieces = (run[start : start + size] for size in range(_LONGEST_CHINESE_WORD, 1, -1))
            word = next((piece for piece in pieces if piece in self.words.rows), run[start])
            yield word
            start += len(word)
