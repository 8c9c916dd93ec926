import numpy as np
import pytest

from serving.catalogue import Bundle, Catalogue
from serving.text import Lexicon
from serving.vocabulary import Vocabulary

WORDS = ["tea", "café", "4k", "咖啡", "咖啡豆", "豆", "手冲"]
LEXICON = Lexicon(Vocabulary(WORDS), np.eye(len(WORDS), dtype=np.float32))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("TEA-time, ＴＥＡ", ["tea", "tea"]),
        ('<p class="tea">Caf&eacute;</p> cafe\u0301', ["café", "café"]),
        ("新鲜咖啡豆4K手冲咖啡和豆", ["咖啡豆", "4k", "手冲", "咖啡", "豆"]),
        ("teapot 🙂", []),
    ],
)
def test_the_known_words_of_a_text(text, words):
    assert [WORDS[row] for row in LEXICON.rows_in(text)] == words


def test_a_document_is_the_direction_of_its_words():
    assert LEXICON.embed("tea tea 4k")[:3] == pytest.approx(np.array([2, 0, 1]) / 5**0.5)
    assert not LEXICON.embed("").any()


def test_a_bundles_text_follows_its_items_titles():
    catalogue = Catalogue()
    kit = Bundle(0, "kit", items=["a", "b"], tags=["gift"], title="Kit", description="For tea")
    catalogue.update(1, [kit, Bundle(1, "other", items=["c"])], {}, {"a": "Pot", "c": "Cup"})
    assert catalogue.text_of(0).split("\n") == ["Kit", "gift", "For tea", "Pot"]
    catalogue.update(2, [], {}, {"a": None, "b": "Tray", "c": "Cup"})
    assert catalogue.text_of(0).endswith("For tea\nTray")
    assert catalogue.changed_since(1).tolist() == [0]
