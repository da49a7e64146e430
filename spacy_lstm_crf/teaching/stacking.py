"""Combining sources by stacking: a linear CRF over their answers, fitted on the gold data.

It learns how far to trust each source for each label, and corrects their systematic errors. It
needs no map between label sets, so a source that says GPE can teach LOC.
"""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy
from numpy import ndarray
from spacy.tokens import Doc
from spacy.vocab import Vocab
from thinc.api import Adam

from ..crf.loss import crf_loss
from ..crf.tags import tag_set
from ..models import TagScores
from ..models.vectors import centred_vectors, fit_vectors
from ..pipeline.constraints import Constraints
from ..pipeline.decoding import Decoder
from ..pipeline.gold import make_targets
from ..training.reader import gold_example
from .protocol import UNKNOWN_LABEL, ScoredSpan

Spans = Sequence[ScoredSpan]

_SHAPES: Any = ["IS_TITLE", "IS_UPPER", "IS_LOWER", "IS_ALPHA", "IS_PUNCT", "LIKE_NUM"]
# After its labels, a source has columns for a span's first token, its last one, and "no opinion".
_N_OTHER_COLUMNS = 3
_LEAST_CANDIDATE_PROB = 0.05
# Every weight has the same L2 penalty, so scaling an input down holds its weights back more.
_NEIGHBOUR_SCALE, _VECTOR_SCALE, _SINGLE_TAG_SCALE, _TRUST_SCALE, _BIAS_SCALE = 0.5, 0.1, 0.3, 3, 3
_PRIOR_TRUST = 2.0
_STEPS, _LEARN_RATE = 150, 0.1


class SourceFeatures:
    """Turns one source's answers into features for each token.

    labels: The source's own labels.
    corpus: Docs with the source's answers. They show how it labels each word across the raw text,
        which evens out its random errors.
    """

    def __init__(self, labels: Iterable[str], corpus: Iterable[tuple[Doc, Spans]]) -> None:
        self.labels = sorted(labels)
        self._columns = {label: column for column, label in enumerate(self.labels)}
        words, rows = [numpy.zeros(1, "uint64")], [numpy.zeros((1, len(self.labels)), "float32")]
        for doc, spans in corpus:
            words.append(doc.to_array("LOWER"))
            rows.append(self._by_token(doc, spans)[:, : len(self.labels)])
        self._words, self._totals, _ = _totals(numpy.concatenate(words), numpy.concatenate(rows))

    def _by_token(self, doc: Doc, spans: Spans) -> ndarray:
        starts, lengths = doc.to_array(["IDX", "LENGTH"]).astype("int64").T
        ends = starts + lengths
        values = numpy.zeros((len(doc), len(self.labels) + _N_OTHER_COLUMNS), "float32")
        for span in spans:
            first, end = ends.searchsorted(span.start, side="right"), starts.searchsorted(span.end)
            if span.label == UNKNOWN_LABEL:
                values[first:end, -1] = 1
            elif first < end and span.label in self._columns:
                values[first:end, self._columns[span.label]] += span.prob
                values[first, -3] += span.prob
                values[end - 1, -2] += span.prob
        return values.clip(max=1)

    def blocks(self, doc: Doc, spans: Spans) -> list[ndarray]:
        """Five arrays with a row for each token, whose first columns are the source's labels.

        They are the answer for the token, its mean over the word's mentions in the doc and in the
        corpus, and the answers for the tokens before and after.
        """
        own = self._by_token(doc, spans)
        words, totals, word_of = _totals(doc.to_array("LOWER"), own[:, : len(self.labels)])
        in_doc = totals[:, :-1] / totals[:, -1:]
        rows = self._words.searchsorted(words).clip(max=len(self._words) - 1)
        totals += (self._words[rows] == words)[:, None] * self._totals[rows]
        in_corpus = totals[:, :-1] / (totals[:, -1:] + 1)
        neighbours = [_NEIGHBOUR_SCALE * _shifted(own, step) for step in (1, -1)]
        return [own, in_doc[word_of], in_corpus[word_of], *neighbours]


def _totals(words: ndarray, rows: ndarray) -> tuple[ndarray, ndarray, ndarray]:
    """The distinct words, each one's sum of rows followed by its count, and each token's word."""
    distinct, word_of = numpy.unique(words, return_inverse=True)
    totals = numpy.zeros((len(distinct), rows.shape[1] + 1), "float32")
    numpy.add.at(totals, word_of, numpy.pad(rows, [(0, 0), (0, 1)], constant_values=1))
    return distinct, totals, word_of


def _shifted(rows: ndarray, step: int) -> ndarray:
    """Row i of the result is row `i - step`, or zeros past either end."""
    return numpy.pad(rows, [(1, 1), (0, 0)])[1 - step : 1 - step + len(rows)]


class StackedCRF:
    """A linear CRF whose inputs are the sources' answers, word shapes and word vectors.

    sources: The features of each source. Answers are passed in this order.
    labels: The gold data's labels, which it predicts.
    vocab: Has the word vectors, if there are any.
    """

    def __init__(self, sources: Sequence[SourceFeatures], labels: Sequence[str], vocab: Vocab):
        self._sources, self._labels, self._vocab = sources, labels, vocab
        self._tags = tag_set(len(labels))
        self._vector_mean = fit_vectors(vocab, power=0.0)[0]

    def _inputs(self, doc: Doc, answers: Sequence[Spans]) -> ndarray:
        """The features (tokens, features): each source's blocks, and then those of the words."""
        pairs = zip(self._sources, answers, strict=True)
        blocks = [block for source, spans in pairs for block in source.blocks(doc, spans)]
        shapes = doc.to_array(_SHAPES).astype("float32")
        blocks += [shapes, _shifted(shapes, 1), _shifted(shapes, -1)]
        words = [token.text for token in doc]
        vectors = _VECTOR_SCALE * centred_vectors(self._vocab, words, words, self._vector_mean)
        return numpy.hstack([*blocks, vectors, numpy.full((len(doc), 1), _BIAS_SCALE, "float32")])

    def fit(self, docs: Sequence[Doc], answers: Sequence[Sequence[Spans]]) -> "StackedCRF":
        """Fit the weights to gold `docs`, given each source's answer for each doc. Returns self.

        With few labelled words, separate weights for every tag would overfit. So

            weights = free @ sharing + sum(trust[k] * agreement[k])

        `sharing` lets the four tags of a label, and each position across labels, share a weight.
        `agreement[k]` connects the columns of one block of features to the tags of the same label,
        so that one number says how far to trust it. An L2 penalty draws `free` to zero, and `trust`
        to a plain vote.
        """
        inputs = numpy.vstack(list(map(self._inputs, docs, answers)))
        targets = make_targets([gold_example(doc, None) for doc in docs], self._labels, None)
        sharing = self._sharing()
        agreement, prior = self._agreement(inputs.shape[1])
        n_states = self._tags.n_tags + 1
        shapes = (inputs.shape[1], len(sharing)), (len(prior),), (n_states, n_states)
        parameters: list[Any] = [numpy.zeros(shape, "float32") for shape in shapes]
        optimizer = Adam(_LEARN_RATE, L2=0.0, grad_clip=0.0, use_averages=False)
        for step in range(_STEPS):
            free, trust, self._transitions = parameters
            trust = prior + _TRUST_SCALE * trust
            self._weights = free @ sharing + numpy.tensordot(trust, agreement, 1)
            loss = crf_loss(inputs @ self._weights, self._transitions, targets)
            d_weights = inputs.T @ loss.d_emissions.astype("float32")
            d_trust = _TRUST_SCALE * numpy.tensordot(agreement, d_weights, 2)
            gradients = d_weights @ sharing.T, d_trust, loss.d_transitions
            optimizer.learn_rate = _LEARN_RATE * (1 - step / _STEPS)
            for key, (values, gradient) in enumerate(zip(parameters, gradients, strict=True)):
                gradient = (gradient + values).astype("float32")
                parameters[key] = optimizer((0, str(key)), values, gradient)[0]
        return self

    def _sharing(self) -> ndarray:
        """(outputs, tags): a row for each label, each of B, I, L and U, and each single tag."""
        tags = self._tags
        kinds = tags.begin, tags.inner, tags.last, tags.unit
        by_position = [numpy.isin(numpy.arange(tags.n_tags), kind) for kind in kinds]
        single = _SINGLE_TAG_SCALE * numpy.eye(tags.n_tags)
        rows = [tags.by_label, *by_position, tags.label_of >= 0, single]
        return numpy.vstack(rows).astype("float32")

    def _agreement(self, n_features: int) -> tuple[ndarray, ndarray]:
        """The matrices (features, tags) that `trust` scales, and the trust to start from."""
        shape = len(self._sources), 3, n_features, self._tags.n_tags
        matrices, offset = numpy.zeros(shape, "float32"), 0
        for own, source in zip(matrices, self._sources, strict=True):
            # A source's first three blocks are about the token itself. The next two are as wide
            # as the first.
            width = len(source.labels) + _N_OTHER_COLUMNS
            starts = offset + numpy.array([0, width, width + len(source.labels)])
            for column, label in enumerate(source.labels):
                if label in self._labels:
                    own[range(3), starts + column] = self._tags.by_label[self._labels.index(label)]
            offset += 3 * width + 2 * len(source.labels)
        prior = numpy.array([_PRIOR_TRUST, 0, 0] * len(self._sources), "float32")
        return matrices.reshape(len(prior), n_features, -1), prior

    def predict(self, doc: Doc, answers: Sequence[Spans]) -> list[ScoredSpan]:
        """The entities and candidates of `doc`, given each source's answer for it."""
        scores = TagScores(self._inputs(doc, answers) @ self._weights, self._transitions)
        decoder = Decoder(scores, Constraints([doc], self._tags), self._labels, 1.0)
        found = decoder.entities(probs=True)
        chosen = {
            (doc[start].idx, doc[start:end].end_char, self._labels[label]): prob
            for start, end, label, prob in zip(*(column.tolist() for column in found), strict=True)
        }
        candidates = {
            (span.start_char, span.end_char, span.label_): prob
            for span, prob in decoder.candidates(_LEAST_CANDIDATE_PROB)[0]
        }
        return [
            ScoredSpan(start, end, label, prob, is_candidate=(start, end, label) not in chosen)
            for (start, end, label), prob in (candidates | chosen).items()
        ]
