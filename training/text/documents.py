"""A vector for the document of each user, bundle and item, from Doc2Vec's DBOW."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from serving.arrays import Floats
from serving.text import Lexicon, words_of
from serving.vocabulary import Vocabulary
from storage.extras import needing_extra
from training.dataset import Matrix
from training.text.whitening import whitening

with needing_extra("text", "a text model"):
    import jieba
    from gensim.models.doc2vec import Doc2Vec, TaggedDocument

_MOST_WORDS = 200_000
_WORDS_LENT = 40  # by each product to its takers' documents; its title and tags come first
_WORDS_AT_ONCE = 10_000  # gensim ignores the rest of a longer document
_FREQUENT = 1e-3  # a word with more than this share of the corpus is thinned out

jieba.setLogLevel(logging.WARNING)
logging.getLogger("gensim").setLevel(logging.ERROR)


def embed(
    texts: list[str], taken: Matrix, *, dimension: int, epochs: int, seed: int
) -> tuple[Lexicon, Floats]:
    """The words, and the products' vectors. `taken` is users × products.

    A user's vector is the direction of the sum of their products'.
    """
    corpus = _Corpus([list(words_of(text, _segment)) for text in texts], taken)
    model = Doc2Vec(
        corpus,
        dm=0,
        vector_size=dimension,
        epochs=epochs,
        sample=_FREQUENT,
        min_count=1,
        max_final_vocab=_MOST_WORDS,
        seed=seed % 2**32,
        workers=1,  # more would make the result depend on timing
    )
    lexicon = _lexicon(model, texts)
    return lexicon, np.array([lexicon.embed(text) for text in texts])


def _segment(chinese: str) -> list[str]:
    # Without the HMM's guesses, a word is cut the same way wherever it stands.
    return list(jieba.cut(chinese, HMM=False))


@dataclass(frozen=True)
class _Corpus:
    """Each product's words, and for each user the words of what they took."""

    products: list[list[str]]
    taken: Matrix

    def __iter__(self) -> Iterator[Any]:
        for number, words in enumerate(self.products):
            yield TaggedDocument(words, [number])
        for user, rows in enumerate(np.split(self.taken.indices, self.taken.indptr[1:-1])):
            words = [word for row in rows.tolist() for word in self.products[row][:_WORDS_LENT]]
            for start in range(0, len(words), _WORDS_AT_ONCE):
                part = words[start : start + _WORDS_AT_ONCE]
                yield TaggedDocument(part, [len(self.products) + user])


def _lexicon(model: Any, texts: list[str]) -> Lexicon:
    """DBOW's inference, in closed form.

    One Newton step from zero puts a document at an affine map of the mean of its words' output
    vectors, each weighted by its chance of surviving the thinning. Whitening stands for that map.
    """
    words = Vocabulary(model.wv.index_to_key)
    weights = (model.wv.expandos["sample_int"] / 2**32).astype(np.float32)
    raw = Lexicon(words, model.syn1neg)
    found = [rows for text in texts if (rows := raw.rows_in(text))]
    means = np.array([np.average(raw.vectors[rows], 0, weights[rows]) for rows in found])
    centre, axes = whitening(means)
    return Lexicon(words, (raw.vectors - centre) @ axes * weights[:, None])
