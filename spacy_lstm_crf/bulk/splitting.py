"""The rules of a spaCy `Tokenizer`, applied to plain strings.

A chunk is a run of whitespace or of other characters. spaCy tokenizes each chunk by its prefix,
suffix and infix patterns, and then makes one more pass over the whole text to find special cases
that those patterns have split. This module does both as `tokenizer.pyx` does, but makes no
lexemes, which take spaCy longer than the patterns do. The tests compare the two.
"""

import re
from collections.abc import Callable
from itertools import chain, pairwise
from typing import Any

from spacy.attrs import ORTH, intify_attrs
from spacy.tokenizer import Tokenizer

from ..corpus.regex_analysis import needed_symbols, skip_words
from ..corpus.tokenizer import UntidyTextTokenizer

_PATTERNS = "token_match", "prefix_search", "suffix_search", "url_match", "infix_finditer"
_CHUNK = re.compile(r"(\S+) ?|(\s+)")

# These are tuples because Python's garbage collector stops tracking those, unlike lists.
Tokens = tuple[str, ...]


def has_plain_rules(tokenizer: object) -> bool:
    """Whether this is spaCy's rule-based tokenizer, with regular expressions for its rules."""
    if type(tokenizer) not in (Tokenizer, UntidyTextTokenizer):
        return False
    return all(
        isinstance(getattr(method, "__self__", None), re.Pattern)
        and name.endswith(method.__name__)  # as `search` is for `suffix_search`
        for name in _PATTERNS
        if (method := getattr(tokenizer, name))
    )


def _where_needed(search: Any) -> Callable[[str], Any]:
    """The method `search` of a pattern, or None, as a function that skips hopeless strings."""
    if search is None:
        return lambda text: ()
    symbols, pattern = needed_symbols(search), search.__self__
    if symbols is None:
        return search
    faster = getattr(re.compile(skip_words(pattern.pattern), pattern.flags), search.__name__)
    return lambda text: () if text.isascii() and symbols.isdisjoint(text) else faster(text)


class ChunkSplitter:
    """Splits chunks into tokens as `tokenizer` does, for which `has_plain_rules` must hold."""

    def __init__(self, tokenizer: Any) -> None:
        methods = [getattr(tokenizer, name) for name in _PATTERNS]
        searches = map(_where_needed, methods)
        self._token, self._prefix, self._suffix, self._url, self._infixes = searches
        self._letters_stay_whole = None not in map(needed_symbols, filter(None, methods))
        self._read_special_cases(tokenizer)

    def _read_special_cases(self, tokenizer: Any) -> None:
        # The second pass looks for the runs of tokens that the patterns alone make of each
        # special case. So none may be known yet while those runs are worked out.
        self._special_cases: dict[str, Tokens] = {}
        self._runs_by_first_token: dict[str, list[Tokens]] = {}
        runs = []
        for text in tokenizer.rules:
            if not tokenizer.faster_heuristics or " " in text or self._has_affix(text):
                chunks = (word or space for word, space in _CHUNK.findall(text))
                run = tuple(chain.from_iterable(map(self.split, chunks)))
                self._runs_by_first_token.setdefault(run[0], []).append(run)
                runs.append(run)
        self._special_cases = {
            text: tuple(intify_attrs(token)[ORTH] for token in tokens)
            for text, tokens in tokenizer.rules.items()
        }
        self.longest_run = max(map(len, runs), default=1)
        changed = [run for run in runs if self._is_changed(run)]
        self._changed_tokens = {run[0] for run in changed if len(run) == 1}
        self._changed_first_pairs = {(run[0], run[1]) for run in changed if len(run) > 1}
        spanning = [text for text in tokenizer.rules if re.search(r"\s\S|\S\s", text)]
        self._spanning_case = re.compile("|".join(map(re.escape, spanning))) if spanning else None

    def _has_affix(self, text: str) -> bool:
        affixes = self._prefix(text), self._suffix(text)
        return any(match and match[0] for match in affixes) or any(self._infixes(text))

    def split(self, chunk: str) -> Tokens:
        """The tokens of `chunk` before the second pass."""
        special_cases = self._special_cases
        prefixes: Tokens = ()
        suffixes: Tokens = ()
        while chunk and chunk not in special_cases:
            is_word = chunk.isalpha() and self._letters_stay_whole and chunk.isascii()
            if is_word or self._token(chunk):
                return prefixes + (chunk,) + suffixes
            n_prefix = n_suffix = 0
            if match := self._prefix(chunk):
                n_prefix = len(match[0])
            if (rest := chunk[n_prefix:]) not in special_cases and (match := self._suffix(rest)):
                n_suffix = len(match[0])
            if not n_prefix and not n_suffix:
                return prefixes + self._split_infixes(chunk) + suffixes
            if n_suffix:
                chunk, suffixes = chunk[:-n_suffix], (chunk[-n_suffix:],) + suffixes
            if n_prefix and chunk not in special_cases:
                chunk, prefixes = chunk[n_prefix:], prefixes + (chunk[:n_prefix],)
        return prefixes + special_cases.get(chunk, ()) + suffixes

    def _split_infixes(self, stem: str) -> Tokens:
        infixes = list(self._infixes(stem))
        if not infixes or self._url(stem):
            return (stem,)
        tokens: list[str] = []
        start = 0
        for match in infixes:
            if match.start():  # spaCy ignores an infix at the very start.
                tokens += stem[start : match.start()], match[0]
                start = match.end()
        return tuple(filter(None, (*tokens, stem[start:])))

    def _find_runs(self, tokens: Tokens) -> list[tuple[int, int]]:
        return [
            (start, start + len(run))
            for start, token in enumerate(tokens)
            for run in self._runs_by_first_token.get(token, ())
            if tokens[start : start + len(run)] == run
        ]

    def needs_second_pass(self, tokens: Tokens) -> bool:
        """Whether the second pass could change these tokens of one chunk."""
        return not (
            self._changed_tokens.isdisjoint(tokens)
            and (len(tokens) == 1 or self._changed_first_pairs.isdisjoint(pairwise(tokens)))
        ) and any(self._is_changed(tokens[start:end]) for start, end in self._find_runs(tokens))

    def _is_changed(self, run: Tokens) -> bool:
        return self._special_cases.get("".join(run), run) != run

    def second_pass(self, left: Tokens, own: Tokens, right: Tokens) -> Tokens:
        """The final form of one chunk's tokens, given up to `longest_run` tokens on each side.

        The neighbours matter because a run is left alone if a longer or an earlier one overlaps
        its first or last token, even one that reaches across a space.
        """
        tokens = left + own + right
        runs = sorted(self._find_runs(tokens), key=lambda run: (run[0] - run[1], run[0]))
        final: list[Tokens] = [(token,) for token in tokens]
        covered: set[int] = set()
        for start, end in runs:
            is_inside = len(left) <= start and end <= len(left) + len(own)
            special_case = self._special_cases.get("".join(tokens[start:end]))
            if is_inside and special_case and covered.isdisjoint((start, end - 1)):
                final[start:end] = [special_case] + [()] * (end - start - 1)
            covered.update(range(start, end))
        return tuple(chain.from_iterable(final[len(left) : len(left) + len(own)]))

    def has_spanning_case(self, text: str) -> bool:
        """Whether `text` has a special case of several chunks, such as Spanish "EE. UU."."""
        return bool(self._spanning_case and self._spanning_case.search(text))
