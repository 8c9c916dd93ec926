"""A vector for the document of each user, bundle and item, from Doc2Vec's DBOW."""

import logging
import math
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
_SMALL_CORPUS, _MOST_REPEATS = 50_000, 10  # with fewer words, an epoch reads them several times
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
    size = sum(len(document.words) for document in corpus)
    distinct = len(set().union(*corpus.products))
    model = Doc2Vec(
        corpus,
        dm=0,
        vector_size=dimension,
        epochs=epochs * min(math.ceil(_SMALL_CORPUS / size), _MOST_REPEATS),
        sample=max(_FREQUENT, 1 / (distinct + 1)),  # among few words, all are that frequent
        min_count=1,
        max_final_vocab=_MOST_WORDS,
        seed=seed % 2**32,
        workers=1,  # more would make the result depend on timing
    )
    lexicon = _lexicon(model)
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


def _lexicon(model: Any) -> Lexicon:
    """DBOW's inference, in closed form.

    One Newton step from zero puts a document at a linear map of the sum of its words' centred
    output vectors, each weighted by its chance of surviving the thinning. That map is the inverse
    of their covariance; half of it, which whitens, leaves no direction to outweigh the others.
    """
    chances = (model.wv.expandos["sample_int"] / 2**32).astype(np.float32)
    centre, axes = whitening(model.syn1neg, model.wv.expandos["count"] * chances)
    vectors = (model.syn1neg - centre) @ axes * chances[:, None]
    return Lexicon(Vocabulary(model.wv.index_to_key), vectors)
