"""The LLM teacher against a mock server. test_llm_real_server.py has a real one."""

import json
import os
import signal
import threading
import traceback
from pathlib import Path

import pytest
import spacy
from spacy.tokens import Doc

from spacy_lstm_crf.errors import InputError
from spacy_lstm_crf.progress import Console
from spacy_lstm_crf.teaching.llm import client
from spacy_lstm_crf.teaching.llm.prompt import Prompt
from spacy_lstm_crf.teaching.llm.teacher import LLMTeacher
from spacy_lstm_crf.teaching.protocol import LabelGuide, ScoredSpan, TeacherContext
from spacy_lstm_crf.teaching.pseudo_labels import pseudo_label

from .llm_server import HANG_UP, Response, completion, error, llm_server

pytest.importorskip("openai")
LABELS = {"DRUG": LabelGuide("A medicine.", ("Lipitor",)), "PER": LabelGuide()}
TEXTS = [f"Ann took aspirin on day {number}." for number in range(40)]
MENTIONS = [("Ann", "PER"), ("aspirin", "DRUG")]
SPANS = [ScoredSpan(0, 3, "PER"), ScoredSpan(9, 16, "DRUG")]
GOOD = '{"entities": [{"text": "Ann", "label": "PER"}]}'
KEY = "sk-made-up-for-this-test"


@pytest.fixture(autouse=True)
def clean_environment(monkeypatch):
    for name in [name for name in os.environ if name.startswith("OPENAI_")]:
        monkeypatch.delenv(name)


def teacher_at(url, model="mock", **settings):
    settings = {"labels": LABELS, "console": Console(), **settings}
    return LLMTeacher(model, TeacherContext("en", Path("unused"), llm_url=url, **settings))


def until_error(url, kind=InputError, texts=TEXTS):
    """The answers that were yielded before the error, and the error."""
    answers = {}
    with pytest.raises(kind) as caught:
        for index, answer in teacher_at(url).annotate_as_completed(texts):
            answers[index] = answer
    return answers, caught.value


def gold_doc(name, tags=("B-PER", "O", "B-DRUG")):
    words = [name, "took", "Advil", "twice", "a", "day", "last", "week"]
    return Doc(spacy.blank("en").vocab, words, ents=[*tags, *"OOOOO"])


def test_each_text_is_asked_once_and_its_strings_become_offsets(capsys):
    with llm_server(lambda text: MENTIONS) as server:
        teacher = teacher_at(server.url)
        assert teacher.max_texts == 300 and teacher.labels == {"DRUG", "PER"}
        assert list(teacher.annotate([" ", *TEXTS])) == [[]] + [SPANS] * 40
    assert sorted(server.texts) == sorted(TEXTS)
    body = server.requests[0].body
    assert '- DRUG: A medicine. Examples: "Lipitor".' in body["messages"][0]["content"]
    assert body["model"] == "mock" and body["response_format"]["type"] == "json_schema"
    lines = capsys.readouterr().out.splitlines()
    size = sum(len(turn["content"]) for r in server.requests for turn in r.body["messages"])
    assert f"40 texts to mock at {server.url}: about {round(size // 4, -2):,} tokens" in lines[0]
    assert lines.count("    Ann (PER), aspirin (DRUG)") == 5


@pytest.mark.parametrize(
    ("mentions", "tags", "said"),
    [
        ([("Ann Lee", "PERSON"), ("aspirin", "DRUG")], "??OBO", "with the label 'PERSON': 1"),
        ([("Anne Lee", "PER"), ("aspirin", "DRUG")], "???B?", "not found in the text: 1"),
        ([("Ann Lee", "PER"), ("Lee took", "DRUG")], "?BIOO", "labelled 1 of 1"),
        ([("Ann Lee", "PER"), ("Ann", "PER")], "BIOOO", "labelled 1 of 1"),
    ],
)
def test_a_mention_that_cannot_be_used_is_masked_and_never_outside(mentions, tags, said, capsys):
    doc = spacy.blank("en")("Ann Lee took aspirin.")
    with llm_server(lambda text: mentions) as server:
        (answer,) = teacher_at(server.url).annotate([doc.text])
    assert "".join(token.ent_iob_ or "?" for token in pseudo_label(doc, answer)) == tags
    assert said in capsys.readouterr().out


def test_calls_run_concurrently_after_the_first():
    barrier = threading.Barrier(8, timeout=10)

    def answer(text):
        if text != TEXTS[0]:
            barrier.wait()
        return MENTIONS

    with llm_server(answer) as server:
        assert list(teacher_at(server.url).annotate(TEXTS[:9])) == [SPANS] * 9


@pytest.mark.parametrize(
    "reply",
    [
        GOOD,
        f"```json\n{GOOD}\n```",
        f"Here they are [as JSON]: {GOOD} I hope that this helps.",
        f'<think>Perhaps ```{{"entities": []}}```? No.</think>\n{GOOD}',
        f"The template opened this reasoning {{ itself.</think>```\n{GOOD}```",
        '[{"entity": "Ann", "type": "per"}]',
        '{"PER": ["Ann"], "DRUG": []}',
        '{"entities": {"PER": ["Ann"]}}',
        f'[THINK]The form is {{"entities": [...]}}. One name.[/THINK]{GOOD}',
        f'<reasoning>{{"PER": ["Bob"]}}? No.</reasoning>{GOOD}',
        f'<|channel|>analysis<|message|>Try {{"PER": ["Bob"]}}<|channel|>final<|message|>{GOOD}',
        'Here is what I found [1]: [{"text": "Ann", "label": "PER"}]',
        f'{GOOD}\nEach item is {{text, label}}, and none would be {{"entities": []}}.',
    ],
)
def test_json_is_found_however_the_model_wraps_it(reply):
    assert Prompt(LABELS).read(reply) == [("Ann", "PER")]


def test_mentions_may_stand_one_on_a_line_and_hold_a_line_break():
    reply = '{"text": "Ann\nLee", "label": "PER"}\n{"text": "Advil", "label": "DRUG"}'
    assert Prompt(LABELS).read(reply) == [("Ann\nLee", "PER"), ("Advil", "DRUG")]


@pytest.mark.parametrize(
    "reply",
    [
        "[]",
        "```json\n[]\n```",
        'None: {"entities": []}',
        f'[THINK]{GOOD}[/THINK]{{"entities": []}}',
    ],
)
def test_a_reply_may_say_that_there_are_no_entities(reply):
    assert Prompt(LABELS).read(reply) == []


@pytest.mark.parametrize(
    "reply",
    [
        *("", "{}", "null", "I cannot help with that. []", '{"error": "no"}', GOOD[:-2]),
        '{"DRUG": [], "PER": ["An',
        '{"entities": ["Ann"]}',
        '{"entities": [{"text": "Ann", "label": null}]}',
        '<think>Perhaps {"entities": []}',
        '[{"text": "Ann "Al" Lee", "label": "PER"},\n{"text": "Bo", "label": "PER"}\n]',
        pytest.param("[" * 100_000, id="deep"),
    ],
)
def test_a_malformed_reply_is_never_read_as_having_no_entities(reply):
    assert Prompt(LABELS).read(reply) is None


def test_a_bad_reply_is_kept_and_a_failure_is_left_for_the_next_run(capsys):
    bad_replies = {
        1: completion(GOOD, "length"),
        2: completion(None, refusal="No."),
        3: completion(GOOD, "content_filter"),
        4: "Sure!",
    }
    failures = {
        0: error(403, "Your input was flagged."),
        10: error(400, "Please try again."),
        11: completion(GOOD, "error"),
        12: Response(200, {"error": {"code": 502, "message": "The provider is down."}}),
        13: completion(""),
        20: error(500),
        21: error(400, "The request exceeds the available context size."),
        22: Response(200, b"{"),
        39: error(403),
    }
    faults = {TEXTS[index]: fault for index, fault in (bad_replies | failures).items()}
    with llm_server(lambda text: faults.get(text, MENTIONS)) as server:
        answers = dict(teacher_at(server.url).annotate_as_completed(TEXTS))
    expected = {index: None if index in bad_replies else SPANS for index in range(40)}
    assert answers == {index: expected[index] for index in range(40) if index not in failures}
    assert all("response_format" in request.body for request in server.requests)
    shown = capsys.readouterr().out
    assert "labelled 27 of 40" in shown and "malformed: 4" in shown and "asks for again" in shown


def test_rejected_texts_do_not_stop_a_run_even_if_no_others_are_left():
    with llm_server(lambda text: error(400) if text in TEXTS else []) as server:
        assert not dict(teacher_at(server.url).annotate_as_completed(TEXTS[:7]))


@pytest.mark.parametrize(
    "message",
    [
        "This model's maximum context length is 4400 tokens. However, you requested 9000 tokens.",
        "'max_tokens' or 'max_completion_tokens' is too large: 4500.",
    ],
)
@pytest.mark.parametrize("step", [1, -1])
def test_a_text_is_not_lost_to_our_limit_on_the_reply(message, step):
    def screen(request):
        return error(400, message) if request.body.get("max_tokens", 0) > 4200 else None

    texts = [TEXTS[0], TEXTS[1] + " So it goes." * 20][::step]
    with llm_server(lambda text: MENTIONS, screen=screen) as server:
        assert list(teacher_at(server.url).annotate(texts)) == [SPANS] * 2
    assert all("response_format" in request.body for request in server.requests)


@pytest.mark.parametrize("filler", [" So it goes on and on.", "それから東京に行った。"])
def test_a_reply_to_a_prompt_that_the_server_cut_is_not_used(filler, capsys):
    def screen(request):
        """Count as Ollama does, which keeps half of its context of a prompt that does not fit."""
        n_tokens = sum(len(turn["content"].encode()) for turn in request.body["messages"]) // 4
        response = completion(GOOD)
        response.body["usage"] = {"prompt_tokens": n_tokens if n_tokens <= 512 else 258}
        return response

    texts = [f"Ann {filler * n}" for n in (1, 100, 30)]
    with llm_server(lambda text: [], screen=screen) as server:
        assert sorted(dict(teacher_at(server.url).annotate_as_completed(texts))) == [0, 2]
    assert "larger context" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("option", "response"),
    [
        ("response_format", error(400, "Bad request.")),
        ("response_format", error(422, "Unexpected fields: response_format")),
        ("temperature", error(400, "'temperature' does not support 0 with this model.")),
        ("max_tokens", error(400, "Unsupported parameter: 'max_tokens'.")),
        ("system", error(400, "System role not supported")),
    ],
)
def test_an_option_that_the_server_lacks_is_dropped_once(option, response):
    def options(request):
        return {*request.body, request.body["messages"][0]["role"]}

    def screen(request):
        return response if option in options(request) else None

    with llm_server(lambda text: MENTIONS, screen=screen) as server:
        assert list(teacher_at(server.url).annotate(TEXTS)) == [SPANS] * 40
    assert len(server.requests) <= 43
    assert options(server.requests[0]) - options(server.requests[-1]) == {option}


def test_a_rate_limit_that_outlasts_the_retries_is_waited_out(monkeypatch):
    monkeypatch.setattr(client, "_FIRST_PAUSE", 0.001)
    limits = [error(429)] * 14

    def answer(text):
        return limits.pop() if limits and text == TEXTS[1] else MENTIONS

    with llm_server(answer) as server:
        assert list(teacher_at(server.url).annotate(TEXTS[:1] + TEXTS)) == [SPANS] * 41
    assert not limits


def test_after_a_rate_limit_calls_go_one_at_a_time(monkeypatch):
    monkeypatch.setattr(client, "_FIRST_PAUSE", 0.001)
    limits = [error(429)] * 5
    with llm_server(lambda text: limits.pop() if limits else MENTIONS) as server:
        assert list(teacher_at(server.url).annotate(TEXTS)) == [SPANS] * 40
    assert server.texts[5:] == TEXTS


@pytest.mark.parametrize(
    ("response", "cause", "n_texts"),
    [
        (error(401, f"Wrong key: {KEY[:12]}***"), "HTTP 401. Check", 1),
        (error(403, f"{KEY} may not."), "HTTP 403 ([key] may not.) for every text", 2),
        (error(403, f"Key {KEY[:12]}... or ***{KEY[-4:]}"), "(Key [key] or [key])", 2),
        (error(404, "No such model."), "No such model", 1),
        (error(400, "No such model."), "(No such model.) for every text", 2),
        (Response(429, [{"error": {"message": "No quota today."}}]), "429 (No quota today.)", 1),
        (Response(200, b"<html>"), "not a chat completion", 2),
        (HANG_UP, "gave no answer", 2),
    ],
)
def test_a_fault_of_the_server_stops_at_once(response, cause, n_texts, monkeypatch, capsys):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setattr(client, "_FIRST_RETRIES", 0)
    monkeypatch.setattr(client, "_MOST_SECONDS_WITHOUT_REPLY", 0)
    with llm_server(lambda text: response) as server:
        answers, raised = until_error(server.url)
    assert answers == {} and cause in str(raised) and len(set(server.texts)) == n_texts
    assert KEY[:12] not in "".join([*traceback.format_exception(raised), *capsys.readouterr()])


@pytest.mark.parametrize("fault", [HANG_UP, error(400, "Out of credit."), error(401), error(503)])
def test_a_server_that_fails_midway_loses_no_answer_and_condemns_no_text(fault, monkeypatch):
    monkeypatch.setattr(client, "_LATER_RETRIES", 0)
    served, lock = [], threading.Lock()

    def answer(text):
        with lock:
            if len(served) == 10:
                return fault
            served.append(TEXTS.index(text))
            return MENTIONS

    with llm_server(answer) as server:
        answers, _ = until_error(server.url, texts=TEXTS * 5)
    assert sorted(index % 40 for index in answers) == sorted(served)
    assert all(answer == SPANS for answer in answers.values()) and len(server.requests) < 80


@pytest.mark.skipif(not hasattr(signal, "pthread_kill"), reason="needs POSIX signals")
def test_ctrl_c_keeps_the_calls_in_flight_and_starts_no_others(monkeypatch):
    def interrupt():
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

    barrier, is_waiting = threading.Barrier(8, interrupt, timeout=10), threading.Event()
    monkeypatch.setattr(Console, "say", lambda _, line: "Waiting" in line and is_waiting.set())

    def answer(text):
        if text != TEXTS[0]:
            barrier.wait()
            is_waiting.wait(10)
        return error(429) if text == TEXTS[8] else MENTIONS

    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with llm_server(answer) as server:
            answers, _ = until_error(server.url, KeyboardInterrupt)
    finally:
        signal.signal(signal.SIGINT, handler)
    assert answers == dict.fromkeys(range(8), SPANS) and len(server.requests) == 9


def test_a_model_that_never_answers_usefully_does_not_use_up_the_budget():
    with llm_server(lambda text: completion("<think>Let me see", "length")) as server:
        answers, raised = until_error(server.url)
    assert "truncated" in str(raised) and len(answers) == len(server.requests) < 20


def test_there_is_no_default_host(monkeypatch):
    with pytest.raises(InputError, match="--llm-url"):
        teacher_at(None)
    with llm_server(lambda text: MENTIONS) as named, llm_server(lambda text: []) as other:
        monkeypatch.setenv("OPENAI_BASE_URL", other.url)
        assert list(teacher_at(None).annotate(TEXTS[:1])) == [[]]
        assert list(teacher_at(f"{named.url}/chat/completions").annotate(TEXTS[:1])) == [SPANS]


@pytest.mark.parametrize(
    "url",
    ["localhost:80", "ftp://localhost", "http://localhost:secret", "http://[secret", "http://"]
    + ["http://me:secret@localhost/v1", "http://localhost/v1?key=secret"],
)
def test_a_bad_url_is_refused_and_not_repeated(url):
    with pytest.raises(InputError, match="--llm-url") as caught:
        teacher_at(url)
    assert "secret" not in str(caught.value)


@pytest.mark.parametrize("key", [None, f"{KEY}\n"])
def test_the_server_gets_the_key_and_no_other_credential(key, monkeypatch):
    for name in ("ADMIN_KEY", "ORG_ID", "PROJECT_ID", "WEBHOOK_SECRET"):
        monkeypatch.setenv(f"OPENAI_{name}", "secret")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "Authorization: secret\nX-Gateway: secret")
    if key:
        monkeypatch.setenv("OPENAI_API_KEY", key)
    with llm_server(lambda text: MENTIONS) as server:
        assert list(teacher_at(server.url).annotate(TEXTS[:1])) == [SPANS]
    headers = server.requests[0].headers
    assert headers.get("authorization") == (key and f"Bearer {KEY}")
    assert "secret" not in json.dumps(headers)


def test_neither_a_redirect_nor_a_proxy_gets_the_text(monkeypatch):
    with llm_server(lambda text: []) as other:
        for name in ("http_proxy", "all_proxy"):
            monkeypatch.setenv(name, other.url.removesuffix("/v1"))
        monkeypatch.setenv("no_proxy", "")
        redirect = Response(307, headers={"location": f"{other.url}/chat/completions"})
        with llm_server(lambda text: redirect) as server:
            _, raised = until_error(server.url)
    assert "gave a redirect" in str(raised)
    assert len(server.requests) == 1 and not other.requests


def test_the_key_follows_the_server_the_model_and_the_descriptions_only(monkeypatch):
    with llm_server(lambda text: []) as first, llm_server(lambda text: []) as second:
        key = teacher_at(first.url).key
        monkeypatch.setenv("OPENAI_API_KEY", KEY)
        reordered = dict(reversed(LABELS.items()))
        assert teacher_at(f"{first.url}/", labels=reordered, gold=[gold_doc("Bo")]).key == key
        assert teacher_at(second.url).key != key
        assert teacher_at(first.url, "other").key != key
        assert teacher_at(first.url, labels=LABELS | {"PER": LabelGuide("A person.")}).key != key
    assert not first.requests and not second.requests


def test_gold_examples_are_stable_and_never_give_away_their_own_answer():
    gold = [gold_doc("Al", ("B-PER", "O", "")), *map(gold_doc, ["Bo", "Cy", "Di", "Ed"])]
    prompt = Prompt(LABELS, gold)
    assert [mentions[0][0] for mentions in prompt.examples.values()] == ["Bo", "Cy", "Di"]
    assert Prompt(LABELS, [*gold, gold_doc("Flo")]).messages("x") == prompt.messages("x")
    assert prompt.read(prompt.messages("x")[2]["content"]) == [("Bo", "PER"), ("Advil", "DRUG")]
    assert json.dumps(prompt.messages(gold[1].text)).count("Bo") == 1
