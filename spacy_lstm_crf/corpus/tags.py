"""Tag schemes: which one a file uses, and the entities that its tags spell."""

import re
from collections import Counter, defaultdict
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
# The prefixes that one entity's tags may have in each scheme.
_SCHEMES = {"iob2": "BI*", "bioes": "S|BI*E", "biluo": "U|BI*L", "bmes": "S|BM*E", "io": "I+"}
_ALLOWED = _SCHEMES | {"iob1": "[BI]I*", "bare": "I+"}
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
        cause = "the labels are integers. Name them from 0 up, as in --labels O,B-PER,I-PER."
        raise reading.error(line, cause)
    if not 0 <= number < len(labels):
        cause = f"--labels names 0 to {len(labels) - 1}, but here is {number}. Name them all."
        raise reading.error(line, cause)
    return labels[number]


def entities_in(tags: Iterable[str]) -> list[LabelledRange]:
    """Those that tags such as `B-PER` spell. Anything else is outside."""
    return list(_runs([split_tag(clean_label(tag)) or Tag("O") for tag in tags]))


def read_tags(sentences: list[Sentence], reading: Reading) -> None:
    """Set each sentence's `spans`, as conlleval would. A token of unknown tag has no label."""
    meanings, scheme = _meanings(sentences, reading)
    by_prefixes = defaultdict(list)
    for sentence in sentences:
        tags = [meanings[tag] for tag in sentence.tags]
        sentence.spans = list(_runs(tags))
        for start, end, _ in sentence.spans:
            by_prefixes["".join(tag.prefix for tag in tags[start:end])].append(
                (sentence, start, end)
            )
        for i in (i for i, tag in enumerate(tags) if tag.prefix == "?"):
            sentence.spans.append(LabelledRange(i, i + 1, ""))
            if not sentence.tags[i]:
                cause = f"{quote(sentence.words[i])} has no tag"
                reading.report(sentence.lines[i], "missing tag", cause, "it trains as unknown")
    scheme = scheme or _find_scheme({prefixes: len(own) for prefixes, own in by_prefixes.items()})
    reading.guesses.append("bare labels" if scheme == "bare" else f"{scheme.upper()} tags")
    for prefixes in (each for each in by_prefixes if not re.fullmatch(_ALLOWED[scheme], each)):
        for sentence, start, end in by_prefixes[prefixes]:
            cause = f"{quote(' '.join(sentence.tags[start:end]))} is not {scheme.upper()}"
            action = f"kept {quote(' '.join(sentence.words[start:end]))} as one entity"
            reading.report(sentence.lines[start], "irregular tags", cause, action)


def _find_scheme(counts: dict[str, int]) -> str:
    """The scheme that most entities fit, given how many have each sequence of prefixes."""

    def count_fitting(name: str) -> int:
        return sum(n for prefixes, n in counts.items() if re.fullmatch(_SCHEMES[name], prefixes))

    name = max(_SCHEMES, key=count_fitting)
    return "iob1" if name == "io" and any("B" in prefixes for prefixes in counts) else name


def _meanings(sentences: list[Sentence], reading: Reading) -> tuple[dict[str, Tag], str | None]:
    """What each tag of the file means, and the scheme if it is chosen or the labels are bare."""
    options = reading.options
    lines: dict[str, int] = {}
    for sentence in sentences:
        for tag, line in zip(sentence.tags, sentence.lines, strict=True):
            lines.setdefault(tag, line)
    names = {tag: "O" if clean_label(tag) == options.outside else clean_label(tag) for tag in lines}
    is_numbered = all(is_integer(tag) for tag in lines if tag not in BLANK)
    if options.labels or (is_numbered and options.scheme != "bare"):
        for tag in filter(is_integer, lines):  # -100 is Hugging Face's mark for a token to skip.
            name = "-" if tag == "-100" else name_integer(int(tag), lines[tag], reading)
            names[tag] = "O" if name == options.outside else clean_label(name)
    labelled = {name for name in names.values() if name not in OUTSIDE + BLANK}
    scheme = options.scheme or ("bare" if _are_bare(labelled) else None)
    if scheme == "bare" and labelled == set(names.values()) and not options.trust:
        counts = Counter(tag for sentence in sentences for tag in sentence.tags)
        if counts.total() >= _MIN_TOKENS:
            raise reading.error(
                None,
                f"no tag is O. If {quote(counts.most_common(1)[0][0])} or another tag means no "
                "entity, name it with --outside. If these are parts of speech, pass --tag-column. "
                "If the file is right as it is, pass --trust.",
            )
    has_outside = any(name in OUTSIDE for name in names.values())
    meanings = {}
    for tag, name in names.items():
        if name in labelled:
            meanings[tag] = _entity_tag(name, scheme, lines[tag], reading)
        else:
            meanings[tag] = Tag("?" if name == "-" or (name in BLANK and has_outside) else "O")
    return meanings, scheme


def _entity_tag(name: str, scheme: str | None, line: int, reading: Reading) -> Tag:
    tag = split_tag(name)
    if tag and _SEVERAL.search(name):
        cause = f"the cell {quote(name)} holds several tags."
        raise reading.error(line, f"{cause} Put those of nested entities in further columns.")
    if scheme == "bare":
        return Tag("I", name)
    if tag is None:
        raise reading.error(
            line,
            f"{quote(name)} is not a tag like O or B-PER. Mend it, or pass --tag-column, "
            "or --outside if it means O, or --scheme bare if labels have no prefix.",
        )
    return Tag("I", tag.label) if scheme == "io" else tag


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
