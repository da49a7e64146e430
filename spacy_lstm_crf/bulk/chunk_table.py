"""Tokenizing batches of texts to arrays, with no `Doc`s and no lexemes.

Each distinct whitespace-separated chunk is split once. After that, its tokens are found by its
hash, so no Python code runs for it.
"""

import secrets
from collections.abc import Callable, Sequence
from itertools import chain, pairwise
from typing import Any, NamedTuple

import numpy
from numpy import ndarray
from spacy.attrs import ENT_IOB, IDX, IS_SPACE, LENGTH, ORTH, SENT_START
from spacy.strings import get_string_id

from ..annotation import BEGIN
from ..kernels.unique import add_keys, empty_slots, find_keys
from ..kernels.whitespace import find_chunks
from ..pipeline.rules import Match
from .splitting import ChunkSplitter, Tokens

# The table starts afresh once it has this many tokens or characters, which take under 100 MB.
MAX_TOKENS = 250_000
MAX_CHARS = 4_000_000

# Where each attribute is in a token's row.
_COLUMNS = {ORTH: 0, LENGTH: 1, IS_SPACE: 2, IDX: 3, SENT_START: 4, ENT_IOB: 5}
# A chunk's row has its hash, the row of its first token, how many tokens it has, and whether those
# may change with the chunks around it.
_HASH, _FIRST, _SIZE, _NEEDS_CONTEXT = range(4)


class WordStore(NamedTuple):
    """The two parts of a `Vocab` that our models read."""

    strings: dict[int, str]
    vectors: Any


class TokenSpan(NamedTuple):
    """An entity of a `TokenArray`, with the attributes of a `Span` that our `predict` reads."""

    start: int
    end: int
    label_: str


class TokenArray:
    """The tokens of one text. It has the few methods of `Doc` that our `predict` calls."""

    __slots__ = "_rows", "ents", "vocab"

    def __init__(self, vocab: WordStore, rows: ndarray, ents: list[TokenSpan]) -> None:
        self.vocab, self._rows, self.ents = vocab, rows, ents

    def __len__(self) -> int:
        return len(self._rows)

    def to_array(self, attrs: list[int]) -> ndarray:
        """(tokens, attributes), as `Doc.to_array` gives."""
        return self._rows.take([_COLUMNS[attr] for attr in attrs], axis=1)


class ChunkTable:
    """Gives the tokens that `tokenizer` gives, in bounded memory. It is for one thread at a time.

    `has_plain_rules(tokenizer)` must hold, and later changes to its rules are not noticed.
    """

    def __init__(self, tokenizer: Any) -> None:
        self._tokenizer = tokenizer
        self.splitter = ChunkSplitter(tokenizer)
        # With a secret seed, no text can be written to collide with another's chunks.
        self._seed = secrets.randbits(63)
        self._empty()

    def _empty(self) -> None:
        self._vocab = WordStore({}, self._tokenizer.vocab.vectors)
        self._slots = empty_slots(0)
        self._n_chunks = self._n_tokens = self._n_chars = 0
        self._chunks = numpy.zeros((0, 4), "int64")
        # A token's IDX is its offset in its chunk.
        self._tokens = numpy.zeros((0, len(_COLUMNS)), "int64")

    def tokenize(self, texts: list[str], matches: Sequence[list[Match]] = ()) -> list[TokenArray]:
        """The tokens of each text. For none of them may `splitter.has_spanning_case` hold.

        matches: For each text, what is to be its entities, as `lstm_crf_rules` would set them.
        """
        if self._n_tokens > MAX_TOKENS or self._n_chars > MAX_CHARS:
            self._empty()
        joined = "".join(texts)
        text_starts = numpy.array([0, *map(len, texts)], "int64").cumsum()
        starts, ends, hashes = find_chunks(joined, text_starts, self._seed)
        text_chunks = starts.searchsorted(text_starts)

        def split(places: ndarray) -> list[Tokens]:
            pairs = zip(starts[places].tolist(), ends[places].tolist(), strict=True)
            return [self.splitter.split(joined[start:end]) for start, end in pairs]

        chunks = self._look_up(hashes, split)
        self._apply_second_pass(chunks, text_chunks)
        sizes = chunks[:, _SIZE]
        bounds = numpy.append(0, sizes.cumsum())
        rows = numpy.arange(bounds[-1]) + (chunks[:, _FIRST] - bounds[:-1]).repeat(sizes)
        tokens = self._tokens.take(rows, axis=0)
        offsets = _COLUMNS[IDX]
        tokens[:, offsets] += starts.repeat(sizes)
        ents: list[list[TokenSpan]] = [[] for _ in texts]
        if any(matches):
            owners = [index for index, own in enumerate(matches) for _ in own]
            flat = list(chain.from_iterable(matches))
            edges = numpy.array([match[:2] for match in flat]) + text_starts[owners, None]
            tokens = self._split_tokens(tokens, numpy.unique(edges), joined)
            spans = tokens[:, offsets].searchsorted(edges)
            tokens[spans[:, 0], _COLUMNS[ENT_IOB]] = BEGIN
            spans -= tokens[:, offsets].searchsorted(text_starts[owners, None])
            for owner, span, match in zip(owners, spans.tolist(), flat, strict=True):
                ents[owner].append(TokenSpan(span[0], span[1], match.label))
        bounds = tokens[:, offsets].searchsorted(text_starts)
        tokens[:, offsets] -= text_starts[:-1].repeat(bounds[1:] - bounds[:-1])
        tokens = tokens.view("uint64")
        return [
            TokenArray(self._vocab, tokens[start:end], own)
            for (start, end), own in zip(pairwise(bounds.tolist()), ents, strict=True)
        ]

    def _split_tokens(self, tokens: ndarray, edges: ndarray, text: str) -> ndarray:
        """The tokens of `text`, with a boundary at each of these sorted character offsets."""
        starts = tokens[:, _COLUMNS[IDX]]
        ends = starts + tokens[:, _COLUMNS[LENGTH]]
        owners = starts.searchsorted(edges, side="right") - 1
        is_inner = (starts[owners] < edges) & (edges < ends[owners])
        owners, edges = owners[is_inner], edges[is_inner]
        if not len(edges):
            return tokens
        starts, ends = numpy.insert(starts, owners + 1, edges), numpy.insert(ends, owners, edges)
        tokens = numpy.insert(tokens, owners, 0, axis=0)
        parts = numpy.union1d(ends.searchsorted(edges), starts.searchsorted(edges))
        pairs = zip(starts[parts].tolist(), ends[parts].tolist(), strict=True)
        tokens[parts] = self._describe([text[start:end] for start, end in pairs])
        tokens[:, _COLUMNS[IDX]] = starts
        return tokens

    def _apply_second_pass(self, chunks: ndarray, text_bounds: ndarray) -> None:
        """Replace each chunk that depends on its neighbours by an entry for its final tokens."""
        places, reach = chunks[:, _NEEDS_CONTEXT].nonzero()[0], self.splitter.longest_run
        final = []
        for place, text in zip(places, text_bounds.searchsorted(places, side="right"), strict=True):
            before = chunks[max(place - reach, text_bounds[text - 1]) : place]
            after = chunks[place + 1 : min(place + 1 + reach, text_bounds[text])]
            parts = map(self._words_of, (before, chunks[place : place + 1], after))
            final.append(self.splitter.second_pass(*parts))
        if final:
            keys = numpy.array(list(map(hash, final)), "int64")
            chunks[places] = self._look_up(keys, lambda new: [final[place] for place in new])

    def _words_of(self, chunks: ndarray) -> Tokens:
        orths = self._tokens[:, _COLUMNS[ORTH]].view("uint64")
        return tuple(
            self._vocab.strings[orth]
            for first, size in chunks[:, [_FIRST, _SIZE]].tolist()
            for orth in orths[first : first + size].tolist()
        )

    def _look_up(self, hashes: ndarray, split: Callable[[ndarray], list[Tokens]]) -> ndarray:
        """The rows of `_chunks` for `hashes`. `split` gives the tokens of those at some places."""
        n_known = self._n_chunks
        numbers, new_hashes = find_keys(self._slots, hashes, n_known)
        if len(new_hashes):
            unknown = (numbers >= n_known).nonzero()[0]
            places = numpy.empty_like(new_hashes)
            places[numbers[unknown] - n_known] = unknown
            self._add(new_hashes, split(places))
        return self._chunks.take(numbers, axis=0)

    def _describe(self, words: list[str]) -> ndarray:
        """A token's row for each word, without its offset."""
        orths = list(map(get_string_id, words))
        self._vocab.strings.update(zip(orths, words, strict=True))
        tokens = numpy.zeros((len(words), len(_COLUMNS)), "int64")
        tokens[:, _COLUMNS[ORTH]] = numpy.fromiter(orths, "uint64").view("int64")
        tokens[:, _COLUMNS[LENGTH]] = numpy.fromiter(map(len, words), "int64")
        tokens[:, _COLUMNS[IS_SPACE]] = numpy.fromiter(map(str.isspace, words), bool)
        self._n_chars += int(tokens[:, _COLUMNS[LENGTH]].sum())
        return tokens

    def _add(self, hashes: ndarray, chunks: list[Tokens]) -> None:
        tokens = self._describe(list(chain.from_iterable(chunks)))
        sizes = numpy.fromiter(map(len, chunks), "int64")
        firsts = sizes.cumsum() - sizes
        lengths = tokens[:, _COLUMNS[LENGTH]]
        offsets = lengths.cumsum() - lengths
        tokens[:, _COLUMNS[IDX]] = offsets - offsets[firsts].repeat(sizes)
        needs_context = numpy.fromiter(map(self.splitter.needs_second_pass, chunks), bool)
        entries = numpy.column_stack([hashes, firsts + self._n_tokens, sizes, needs_context])

        self._tokens = _write_rows(self._tokens, self._n_tokens, tokens)
        self._chunks = _write_rows(self._chunks, self._n_chunks, entries)
        n_known, n_chunks = self._n_chunks, self._n_chunks + len(entries)
        slots = self._slots
        if 2 * n_chunks > len(slots):
            slots = empty_slots(n_chunks)
            add_keys(slots, self._chunks[:n_known, _HASH].copy(), 0)
        # In this order, an interruption leaves no hash with rows that are not its own.
        self._n_tokens += len(tokens)
        self._n_chunks, self._slots = n_chunks, slots
        add_keys(slots, hashes, n_known)


def _write_rows(table: ndarray, start: int, rows: ndarray) -> ndarray:
    """Write `rows` from `start` on, and return `table`, or a larger copy if it had no room."""
    end = start + len(rows)
    if end > len(table):
        table, old = numpy.empty((2 * end, table.shape[1]), table.dtype), table
        table[:start] = old[:start]
    table[start:end] = rows
    return table
