"""`lstm_crf_rules`: entities from regular expressions and ready-made rules, matched on the text."""

import json
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from itertools import starmap
from pathlib import Path
from typing import Any, NamedTuple, cast

from spacy.attrs import ENT_IOB, IDX, LENGTH
from spacy.language import Language
from spacy.pipeline import Pipe
from spacy.tokens import Doc, Span

from ..annotation import BEGIN, INSIDE, OUTSIDE, UNKNOWN
from ..errors import InputError
from ..normalization import Normalized, fold
from .annotate import write_span_group
from .builtin_rules import BUILTINS, Offsets, default_regions, find_phones, may_match
from .factory import require_plugin
from .recognizer import LSTMCRFRecognizer
from .regex_limits import compile_within_limits, find_within_limits
from .span_recognizer import spans_key_of
from .splitting import split_tokens

FACTORY = "lstm_crf_rules"
_RULES_FILE = "rules.jsonl"
_CHARACTERS_PER_TIMEOUT = 100_000


@dataclass(frozen=True)
class Rule:
    """One way to find the entities of `label`. Raises `InputError` unless it can be used.

    regex: A pattern in the syntax of Python's `re`, with the additions of the `regex` package.
    builtin: In place of `regex`, one of "email", "url", "phone", "ip", "iban" and "card".
    regions: For "phone", the countries whose numbers need no country code, such as "GB". By
        default they follow from the pipeline's language.
    verbatim: Match `regex` only on the text as it is written, and not also on its folded form.
    """

    label: str
    regex: str | None = None
    builtin: str | None = None
    regions: tuple[str, ...] = ()
    verbatim: bool = False

    def __post_init__(self) -> None:
        object.__setattr__(self, "regions", tuple(self.regions))
        if not self.label or bool(self.regex) == bool(self.builtin):
            raise InputError("A rule needs a label, and either a regex or a builtin.")
        if self.regex:
            _ = self._pattern
        elif self.builtin not in BUILTINS:
            raise InputError(
                f"There is no builtin {self.builtin!r}. Give one of: {', '.join(BUILTINS)}."
            )
        for region in self.regions:
            from phonenumbers import SUPPORTED_REGIONS

            if self.builtin != "phone" or region not in SUPPORTED_REGIONS:
                raise InputError(
                    f"{region!r} is no region for the builtin phone. Give a country's two-letter "
                    "code, such as US or GB."
                )

    @cached_property
    def _pattern(self) -> Any:
        try:
            return compile_within_limits(cast(str, self.regex))
        except ValueError as error:
            raise InputError(f"The regex of {self.label} is not valid: {error}.") from None

    def find(
        self, text: str | Normalized, *, lang: str | None = None, timeout: float = 1.0
    ) -> list[Offsets]:
        """The (start, end) character offsets of this rule's matches in `text`. They may overlap.

        text: A text, or what `normalization.fold` has made of it.
        Raises `InputError` if a regex takes over `timeout` seconds for each 100,000 characters.
        """
        folded = fold(text) if isinstance(text, str) else text
        if self.builtin == "url" and "—" in folded.original:
            # An em dash ends a URL, but folding has made it a hyphen.
            folded = fold(folded.original.replace("—", " "))
        if self.builtin == "phone":
            found = find_phones(folded.text, self.regions or default_regions(lang))
        elif self.builtin:
            found = BUILTINS[self.builtin](folded.text)
        else:
            return self._find_regex(folded, timeout)
        return list(starmap(folded.original_span, found))

    def _find_regex(self, folded: Normalized, timeout: float) -> list[Offsets]:
        """The matches in the original text, whose characters a pattern may name, and the folded."""
        seconds = timeout * max(1, len(folded.original) / _CHARACTERS_PER_TIMEOUT)
        try:
            found = find_within_limits(self._pattern, folded.original, seconds)
            if folded.text != folded.original and not self.verbatim:
                more = find_within_limits(self._pattern, folded.text, seconds)
                found += starmap(folded.original_span, more)
        except TimeoutError:
            raise InputError(
                f"The regex of {self.label} was stopped after {seconds:.2g} s on one text, because "
                "it backtracks. Avoid nested repetition such as (a+)+, or make it possessive (a++)."
            ) from None
        return list(dict.fromkeys(found))


class Match(NamedTuple):
    """What a rule found, in character offsets."""

    start: int
    end: int
    label: str


def choose_matches(matches: list[Match], taken: Sequence[Offsets] = ()) -> list[Match]:
    """Those that overlap no other and nothing `taken`. The longest wins, and then the first."""
    ends = [match.end for match in matches] + [end for _, end in taken]
    is_taken = bytearray(max(ends, default=0))
    for start, end in taken:
        is_taken[start:end] = b"\1" * (end - start)
    chosen = []
    for match in sorted(matches, key=lambda match: match.start - match.end):
        if is_taken.find(1, match.start, match.end) < 0:
            is_taken[match.start : match.end] = b"\1" * (match.end - match.start)
            chosen.append(match)
    return sorted(chosen)


class RuleMatcher(Pipe):
    """Sets the rules' matches as entities, and splits tokens where a match starts or ends in one.

    A recogniser later in the pipeline keeps those entities, and tags the rest around them.

    spans_key: If given, the matches are added to this span group, and `doc.ents` is left alone.
    timeout: How many seconds a regex may take for each 100,000 characters of a text.
    """

    def __init__(
        self,
        lang: str | None,
        name: str = FACTORY,
        *,
        spans_key: str | None = None,
        timeout: float = 1.0,
        scorer: Callable | None = None,
    ) -> None:
        if not timeout > 0:
            raise InputError(f"The timeout of '{name}' must be a positive number, not {timeout}.")
        self.lang, self.name, self.scorer = lang, name, scorer
        self.spans_key, self.timeout = spans_key, timeout
        self.rules: list[Rule] = []

    @property
    def labels(self) -> tuple[str, ...]:
        return tuple(sorted({rule.label for rule in self.rules}))

    def initialize(
        self,
        get_examples: Any = None,
        *,
        nlp: Language | None = None,
        rules: Iterable[Mapping[str, Any]] | None = None,
    ) -> None:
        """Replace the rules with `rules`, if given. Each has the fields of a `Rule`."""
        if rules is not None:
            self.rules = [Rule(**fields) for fields in rules]

    def __call__(self, doc: Doc) -> Doc:
        """Annotate `doc`, and return it. Raises `InputError` if a regex runs out of time."""
        if not self.rules:
            warnings.warn(f"'{self.name}' has no rules. See `add_rules`.", stacklevel=2)
        matches = self.find(doc.text)
        if matches:
            tokens = doc.to_array([IDX, LENGTH, ENT_IOB]).tolist() if self.spans_key is None else []
            taken = [(at, at + length) for at, length, iob in tokens if iob in (BEGIN, INSIDE)]
            matches = choose_matches(matches, taken)
            doc = split_tokens(doc, (offset for match in matches for offset in match[:2]))
        spans = [cast(Span, doc.char_span(*match)) for match in matches]
        if self.spans_key is None:
            doc.set_ents(spans, default="unmodified")
            iob: Any = doc.to_array(ENT_IOB)
            iob[iob == UNKNOWN] = OUTSIDE
            doc.from_array([ENT_IOB], iob)
        else:
            _add_to_group(doc, self.spans_key, spans)
        return doc

    def find(self, text: str) -> list[Match]:
        """All the rules' matches in `text`, without whitespace at their edges. They may overlap."""
        folded, matches = fold(text), []
        rules = self.rules if may_match(folded.text) else [r for r in self.rules if r.regex]
        for rule in rules:
            for start, end in rule.find(folded, lang=self.lang, timeout=self.timeout):
                if trimmed := text[start:end].strip():
                    start = text.index(trimmed, start)
                    matches.append(Match(start, start + len(trimmed), rule.label))
        return matches

    def to_bytes(self, *, exclude: Sequence[str] = ()) -> bytes:
        """The rules, as one line of JSON each."""
        return "".join(json.dumps(asdict(rule)) + "\n" for rule in self.rules).encode()

    def from_bytes(self, bytes_data: bytes, *, exclude: Sequence[str] = ()) -> "RuleMatcher":
        """Load what `to_bytes` gave, and return the component."""
        try:
            saved = map(json.loads, filter(bytes.strip, bytes_data.splitlines()))
            # A regex that was saved without this field keeps the matches that it had.
            self.initialize(rules=({"verbatim": True} | fields for fields in saved))
        except (ValueError, TypeError) as error:
            raise InputError(f"The saved rules of '{self.name}' are damaged. {error}") from error
        return self

    def to_disk(self, path: str | Path, *, exclude: Sequence[str] = ()) -> None:
        """Save the rules in the folder `path`."""
        Path(path).mkdir(exist_ok=True)
        Path(path, _RULES_FILE).write_bytes(self.to_bytes())

    def from_disk(self, path: str | Path, *, exclude: Sequence[str] = ()) -> "RuleMatcher":
        """Load what `to_disk` wrote in `path`, and return the component."""
        return self.from_bytes(Path(path, _RULES_FILE).read_bytes())


def _add_to_group(doc: Doc, key: str, spans: list[Span]) -> None:
    """A span group has a score for every span, so there a match scores 1."""
    group: Any = doc.spans.get(key)
    earlier = (
        zip(group, group.attrs.get("scores", [1.0] * len(group)), strict=True) if group else ()
    )
    pairs = [*earlier, *((span, 1.0) for span in spans)]
    by_place = {(span.start, -span.end, span.label_): (span, score) for span, score in pairs}
    write_span_group(doc, key, [by_place[place] for place in sorted(by_place)])


@Language.factory(
    FACTORY,
    assigns=["doc.ents", "token.ent_iob", "token.ent_type"],
    retokenizes=True,
    default_config={
        "spans_key": None,
        "timeout": 1.0,
        "scorer": {"@scorers": "spacy.ner_scorer.v1"},
    },
)
def make_lstm_crf_rules(
    nlp: Language, name: str, spans_key: str | None, timeout: float, scorer: Callable | None
) -> RuleMatcher:
    """A component that has no rules yet. `add_rules` makes one and fills it."""
    require_plugin(nlp)
    return RuleMatcher(nlp.lang, name, spans_key=spans_key, timeout=timeout, scorer=scorer)


def add_rules(nlp: Language, rules: Sequence[Rule]) -> None:
    """Give `nlp` these rules, in the place of any that it has for the same labels.

    A new `lstm_crf_rules` goes first, so that the recogniser keeps its matches, and all components
    see the same tokens. If the only recogniser is `lstm_crf_spans`, it goes last and adds to that
    one's span group. With no `rules`, nothing changes.
    """
    if not rules:
        return
    matcher = next((pipe for _, pipe in nlp.pipeline if isinstance(pipe, RuleMatcher)), None)
    if matcher is None:
        is_flat = any(isinstance(pipe, LSTMCRFRecognizer) for _, pipe in nlp.pipeline)
        if not is_flat and (spans_key := spans_key_of(nlp)):
            added = nlp.add_pipe(FACTORY, config={"spans_key": spans_key, "scorer": None})
        else:
            added = nlp.add_pipe(FACTORY, first=True)
        matcher = cast(RuleMatcher, added)
    labels = {rule.label for rule in rules}
    matcher.rules = [*(rule for rule in matcher.rules if rule.label not in labels), *rules]
