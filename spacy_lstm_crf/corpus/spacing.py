"""Where the spaces go in a text made from tokens."""

import re
from itertools import pairwise

_CLITICS = ("'s", "'re", "'ve", "'ll", "'d", "'m", "n't")
_NONE_BEFORE = {*",.:;?!)%", *_CLITICS, *(clitic.replace("'", "’") for clitic in _CLITICS)}
_NONE_AFTER = {"(", "$"}
_KANA_OR_HAN = re.compile("[\u3040-\u30ff\u3400-\u9fff]")


def is_unspaced_script(words: list[str]) -> bool:
    """Whether most words are Japanese or Chinese."""
    return 2 * sum(bool(_KANA_OR_HAN.search(word)) for word in words) > len(words)


def spaces_between(words: list[str], is_spaced: bool) -> list[bool]:
    """Whether a space would follow each word in ordinary writing."""
    return [is_spaced and _has_space(*pair) for pair in pairwise(words)] + [False]


def _has_space(word: str, following: str) -> bool:
    if word.isspace() or following.isspace():  # as spaCy's tokenizer has them
        return not word.isspace() and following.startswith(" ")
    return word not in _NONE_AFTER and following.lower() not in _NONE_BEFORE


def spaces_in_text(words: list[str], text: str) -> list[bool]:
    """Whether a space follows each word but the last. Empty if the words do not spell `text`."""
    spaces = []
    position = 0
    for word in words:
        if not text.startswith(word, position):
            return []
        position = end = position + len(word)
        while position < len(text) and text[position].isspace():
            position += 1
        spaces.append(position > end)
    return spaces[:-1] if position == len(text) else []
