"""What training makes of partial, misaligned and negative annotation."""

import pytest
import spacy
from spacy.tokens import Doc, Span
from spacy.training import Example
from thinc.api import Adam

from spacy_lstm_crf.crf.tags import ANY, NOT_AN_EDGE
from spacy_lstm_crf.pipeline.gold import make_targets

from .. import toy

NAMES = {0: "B", 1: "O", 2: "U", 3: "L", 4: "I", ANY: "?", NOT_AN_EDGE: "_"}
VOCAB = spacy.blank("en").vocab


def targets(predicted, reference, tags, **options):
    example = Example(
        Doc(VOCAB, predicted.split("|"), **options), Doc(VOCAB, reference.split("|"), ents=tags)
    )
    return make_targets([example], ["X"], None)


@pytest.mark.parametrize(
    "predicted, reference, tags, expected",
    [
        ("a|b|c|d", "a|b|c|d", ["B-X", "I-X", "O", "B-X"], "BLOU"),
        ("a|b|c", "a|b|c", [None, "B-X", "O"], "?UO"),
        ("a|b|c", "a|b|c", None, "???"),
        ("New|York|-|based|x", "New|York-based|x", ["B-X", "I-X", "O"], "BIILO"),
        ("New|York-based|x", "New|York|-|based|x", ["B-X", "I-X", "O", "O", "O"], "??O"),
        ("ab|c", "a|b|c", ["O", None, "O"], "?O"),
        ("a|\n|b|\n|c", "a|b|c", ["B-X", "I-X", "O"], "BIL_O"),
        ("\n|a|\n|b", "\n|a|\n|b", ["B-X", "I-X", "I-X", "O"], "_U_O"),
        ("a|\n|b", "a|\n|b", ["O", "B-X", "O"], "O_O"),
        ("A|B|c", "a b|c", ["B-X", "O"], "BLO"),
    ],
)
def test_gold_rules(predicted, reference, tags, expected):
    assert "".join(NAMES[rule] for rule in targets(predicted, reference, tags).gold) == expected


def test_gold_overrides_a_sentence_start_inside_an_entity():
    found = targets("a|b|c", "a|b|c", ["B-X", "I-X", "O"], sent_starts=[True] * 3)
    assert found.bounds.tolist() == [0, 2, 3]


def test_unknown_tokens_are_not_trained_as_outside(trained):
    def loss(tag):
        tags = [tag, tag, "O", "O", tag, tag, tag, "O"]
        example = Example.from_dict(trained.make_doc(toy.TEXTS[0]), {"entities": tags})
        return trained.update([example], sgd=False)["lstm_crf_ner"]

    assert loss("-") < 0.5 and loss("O") > 10


@pytest.mark.parametrize("key, is_kept", [("wrong", False), (None, True)])
def test_a_rejected_span_is_trained_against(trained, key, is_kept):
    trained.get_pipe("lstm_crf_ner").incorrect_spans_key = key
    example = Example(trained.make_doc(toy.TEXTS[1]), trained.make_doc(toy.TEXTS[1]))
    example.y.spans["wrong"] = [Span(example.y, 2, 3, "PERSON"), Span(example.y, 0, 1, "NEW")]
    optimizer = Adam(0.01)
    for _ in range(30):
        trained.update([example], sgd=optimizer)
    assert ((7, 10, "PERSON") in toy.ents(trained(toy.TEXTS[1]))) == is_kept


def test_a_batch_with_no_annotation_changes_nothing(trained):
    optimizer = Adam(0.01)
    trained.update(toy.examples(trained), sgd=optimizer)
    before = toy.weights(trained)
    batch = [Example.from_dict(trained.make_doc("Some new words"), {})]
    assert trained.update(batch, sgd=optimizer) == {"lstm_crf_ner": 0.0}
    assert toy.weights(trained) == before
