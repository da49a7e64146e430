"""Tag schemes: which one a file uses, and the entities that its tags spell."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple
from unicodedata import normalize

from ..sources.messages import quote
from .records import LabelledRange, Reading, Sentence

OUTSIDE = ("O", "o", "0")
BLANK = ("", "_", "-")
DEFAULT_LABEL = "ENTITY"  # for files tagged with only B, I and O

_PREFIXED = re.compile(r"([BIESLUM])[-_](\S.*)|([BIESLUM])", re.IGNORECASE)
_SUFFIXED = re.compile(r"(\w.*)[-_]([BIESLUM])")
_SEVERAL = re.compile(r"[,;|+#\s][BIESLU][-_]\w")
_PREFIXES = {"iob1": "BI", "iob2": "BI", "bioes": "BIES", "biluo": "BILU", "bmes": "BMES"}
_OPENERS, _CLOSERS = "BSU", "ELSU"
_MIN_TOKENS = 8  # Fewer may well all be in entities.


class Tag(NamedTuple):
    prefix: str  # "O" is outside, and "?" unknown
    label: str = ""


def clean_label(label: str) -> str:
    """An accent may be written in its letter or after it, and the label is the same."""
    return normalize("NFC", label.strip())


@lru_cache(maxsize=4096)
def split_tag(tag: str) -> Tag | None:
    """The parts of `B-PER`, `B_PER`, `PER-B` or `B`; `None` for anything else."""
    if match := _PREFIXED.fullmatch(tag):
        if match[1]:
            return Tag(match[1].upper(), match[2])
        return Tag(tag, DEFAULT_LABEL) if tag.isupper() else None
    match = _SUFFIXED.fullmatch(tag)
    return Tag(match[2], match[1]) if match else None


def is_tag(cell: str) -> bool:
    """Whether a string is a tag by its look alone."""
    return cell in ("O", "o") or split_tag(cell) is not None


def is_labelled_tag(cell: str) -> bool:
    """Whether it is a tag like `B-PER`, which no word is likely to be."""
    return cell[:2] in ("B-", "I-", "S-", "L-") and is_tag(cell)


def is_integer(tag: str) -> bool:
    return re.fullmatch(r"-?[0-9]{1,15}", tag) is not None


def name_integer(number: int, line: int, reading: Reading) -> str:
    """The name that `--labels` gives to an integer tag or label."""
    labels = reading.options.labels
    if labels is None:
        raise reading.error(
            line, "the labels are integers. Name them from 0 up, as in --labels O,B-PER,I-PER."
        )
    if not 0 <= number < len(labels):
        raise reading.error(
            line, f"--labels names 0 to {len(labels) - 1}, but here is {number}. Name them all."
        )
    return labels[number]


class Scheme:
    """The meaning of each tag in a file, decided over the whole of it."""

    def __init__(self, sentences: list[Sentence], reading: Reading):
        self._reading = reading
        first_lines: dict[str, int] = {}
        for sentence in sentences:
            for tag, line in zip(sentence.tags, sentence.lines, strict=True):
                first_lines.setdefault(tag, line)
        names = {tag: clean_label(name) for tag, name in self._name_integers(first_lines).items()}
        if outside := reading.options.outside:
            names = {tag: "O" if name == outside else name for tag, name in names.items()}
        labelled = {name for name in names.values() if name not in OUTSIDE + BLANK}
        chosen = reading.options.scheme
        self._bare = chosen == "bare" or (not chosen and _are_bare(labelled))
        self._has_outside = any(name in OUTSIDE for name in names.values())
        self.tags = {tag: self._parse(name, first_lines[tag]) for tag, name in names.items()}
        self.name = chosen or ("bare" if self._bare else self._detect(sentences))
        if set(names.values()) == labelled:
            self._check_for_outside(sentences)
        shown = "bare labels" if self._bare else f"{self.name.upper()} tags"
        reading.guesses.append(shown if labelled else "no entity tags")

    def entities(self, sentence: Sentence) -> list[LabelledRange]:
        """Read tags as conlleval does, and report those that the scheme does not allow."""
        tags = [self.tags[tag] for tag in sentence.tags]
        entities = list(_runs(tags))
        for start, end, label in entities:
            if not self._allows("".join(tag.prefix for tag in tags[start:end])):
                self._reading.report(
                    sentence.lines[start],
                    "irregular tags",
                    f"{quote(' '.join(sentence.tags[start:end]))} is not {self.name.upper()}",
                    f"kept {quote(' '.join(sentence.words[start:end]))} as one {label}",
                )
        return entities

    def _check_for_outside(self, sentences: list[Sentence]) -> None:
        """With no `O`, the file has another name for it, or these are not entity tags."""
        counts = Counter(tag for sentence in sentences for tag in sentence.tags)
        if counts.total() < _MIN_TOKENS:
            return
        cause = "no tag is O, so every token is in an entity"
        if self._bare and not self._reading.options.trust:
            raise self._reading.error(
                None,
                f"{cause}. If {quote(counts.most_common(1)[0][0])} or another tag means none, name "
                "it with --outside. If these are parts of speech, pass --tag-column. If the file "
                "is right as it is, pass --trust.",
            )
        self._reading.report(None, "unlikely data", cause, "read it as it is written")

    def _name_integers(self, first_lines: dict[str, int]) -> dict[str, str]:
        written = set(first_lines) - set(BLANK)
        numbered = all(map(is_integer, written)) and self._reading.options.scheme != "bare"
        if not (numbered or self._reading.options.labels):
            return {tag: tag for tag in first_lines}
        names = {"-100": "-"}  # Hugging Face's mark for a token to skip
        return {
            tag: names.get(tag) or name_integer(int(tag), line, self._reading)
            if is_integer(tag)
            else tag
            for tag, line in first_lines.items()
        }

    def _parse(self, name: str, line: int) -> Tag:
        if name in OUTSIDE:
            return Tag("O")
        if name in BLANK:
            return Tag("?" if self._has_outside or name == "-" else "O")
        if _SEVERAL.search(name) and split_tag(name):
            cause = f"the cell {quote(name)} holds several tags. Keep one, and put those of nested "
            raise self._reading.error(line, f"{cause}entities in further columns.")
        if self._bare:
            return Tag("I", name)
        tag = split_tag(name)
        if tag is None:
            raise self._reading.error(
                line,
                f"{quote(name)} is not a tag like O or B-PER. Mend it, or pass --tag-column, "
                "or --outside if it means O, or --scheme bare if labels have no prefix.",
            )
        return Tag("I", tag.label) if self._reading.options.scheme == "io" else tag

    def _detect(self, sentences: list[Sentence]) -> str:
        """The scheme's name, by the prefixes with which most entities begin and end."""
        first: Counter[str] = Counter()
        last: Counter[str] = Counter()
        for sentence in sentences:
            tags = [self.tags[tag] for tag in sentence.tags]
            for start, end, _ in _runs(tags):
                first[tags[start].prefix] += 1
                last[tags[end - 1].prefix] += 1
        if 2 * (last["L"] + last["U"]) > last.total():
            return "biluo"
        if 2 * (last["E"] + last["S"]) > last.total():
            return "bmes" if any(tag.prefix == "M" for tag in self.tags.values()) else "bioes"
        if not first["B"]:
            return "io"
        return "iob2" if first["B"] >= first["I"] else "iob1"

    def _allows(self, prefixes: str) -> bool:
        if self.name in ("io", "bare"):
            return not prefixes.strip("I")
        begin, inside, *ends = list(_PREFIXES[self.name])
        if ends:
            return prefixes in (ends[1], begin + inside * max(0, len(prefixes) - 2) + ends[0])
        openers = begin + inside if self.name == "iob1" else begin
        return prefixes[0] in openers and not prefixes[1:].strip(inside)


def entities_in(tags: Iterable[str]) -> list[LabelledRange]:
    """Those that tags such as `B-PER` spell. Anything else is outside."""
    return list(_runs([split_tag(clean_label(tag)) or Tag("O") for tag in tags]))


def _are_bare(names: set[str]) -> bool:
    """A label such as E-MAIL or PLAN_B looks prefixed, so one like it settles nothing."""
    if any(name[:2] in ("B-", "I-") for name in names):
        return False
    prefixes = [tag.prefix for tag in map(split_tag, names) if tag]
    return bool(names) and (2 * len(prefixes) <= len(names) or not set(prefixes) & set("BISU"))


def _runs(tags: list[Tag]) -> Iterator[LabelledRange]:
    start, label = 0, ""
    for i, tag in enumerate(tags):
        if label and (tag.label != label or tag.prefix in _OPENERS):
            yield LabelledRange(start, i, label)
            label = ""
        if tag.label and not label:
            start, label = i, tag.label
        if label and tag.prefix in _CLOSERS:
            yield LabelledRange(start, i + 1, label)
            label = ""
    if label:
        yield LabelledRange(start, len(tags), label)
