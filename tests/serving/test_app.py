import asyncio
import json
import threading

import pytest

pytest.importorskip("fastapi")

from fastapi import FastAPI
from fastapi.middleware.trustedhost import TrustedHostMiddleware
from fastapi.testclient import TestClient

from spacy_lstm_crf.bulk import BatchTagger
from spacy_lstm_crf.serving import batching
from spacy_lstm_crf.serving.app import create_app
from spacy_lstm_crf.serving.schema import TagResponse

from .. import toy


@pytest.fixture(scope="module")
def tagger(model):
    return BatchTagger(model)


@pytest.fixture(scope="module")
def client(tagger):
    with TestClient(create_app(tagger, max_body_bytes=10_000)) as client:
        yield client


@pytest.mark.parametrize(
    "options",
    [{}, {"min_prob": 1}, {"min_prob": {"PERSON": 1}}, {"redact": "pseudonym", "recall_bias": 2}],
)
def test_results_are_the_taggers_rows_and_a_bad_text_fails_alone(client, tagger, options):
    texts = [*toy.TEXTS, None, "", "half \ud800", {"a": 1}, "😀 We met Ivo in Lisbon today."]
    answer = client.post("/tag", content=json.dumps({"texts": texts, **options})).json()
    assert answer == {"results": tagger(texts, **options)}
    assert [i for i, row in enumerate(answer["results"]) if "error" in row] == [3, 5, 6]
    assert TagResponse(**answer).model_dump(exclude_unset=True) == answer
    assert client.post("/tag", json={"texts": []}).json() == {"results": []}


@pytest.mark.parametrize(
    "body, status, cause",
    [
        (b'{"texts": ["Okafor"', 400, "not JSON"),
        (b'{"texts": ["Okafor \xff"]}', 400, "UTF-8"),
        (b"[" * 9000, 400, "nested"),
        (b'["Okafor"]', 422, "the body: Input should be"),
        (b'{"texts": "Okafor"}', 422, "texts: Input should be a valid list"),
        (b'{"text": "Okafor"}', 422, "texts: Field required"),
        (b'{"texts": ["Okafor"], "redacted": "mask"}', 422, "redacted"),
        (b'{"texts": ["Okafor"], "redact": true}', 422, "redact"),
        (b'{"texts": ["Okafor"], "min_prob": NaN}', 422, "from 0 to 1"),
        (b'{"texts": ["Okafor"], "min_prob": {"PER": 0.5}}', 422, "GEO-POL, PERSON"),
        (b'{"texts": ["Okafor"], "min_prob": "\\ud800=0.5"}', 422, "not one of the labels"),
        (b'{"texts": ["Okafor"], "\\ud800": 1}', 422, "Input should be a valid string"),
        (b'{"texts": ["' + b"Okafor " * 2000 + b'"]}', 413, "10,000 bytes"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_refusal_names_the_cause_and_quotes_no_text(client, body, status, cause):
    response = client.post("/tag", content=body)
    assert response.status_code == status
    assert cause in response.json()["detail"] and "Okafor" not in response.text


@pytest.mark.parametrize("headers, n_read", [([], 3), ([(b"content-length", b"2501")], 0)])
def test_an_endless_body_is_refused_once_past_the_limit(tagger, headers, n_read):
    received, sent = [], []

    async def receive():
        received.append({"type": "http.request", "body": b" " * 1000, "more_body": True})
        return received[-1]

    async def send(message):
        sent.append(message)

    scope = {"type": "http", "method": "POST", "path": "/tag", "query_string": b""}
    asyncio.run(
        create_app(tagger, max_body_bytes=2500)(scope | {"headers": headers}, receive, send)
    )
    assert (sent[0]["status"], len(received)) == (413, n_read)


def test_too_many_texts_are_refused(tagger):
    response = TestClient(create_app(tagger)).post("/tag", json={"texts": [""] * 10_001})
    assert response.status_code == 413 and "10,000 texts" in response.text


def test_a_token_guards_every_route_that_tags(tagger):
    client = TestClient(create_app(tagger, token="sésame"))

    def status(path="/tag", **options):
        return client.post(path, json={"texts": []}, **options).status_code

    assert status(headers={"Authorization": "Bearer sésame".encode()}) == 200
    assert status(auth=("anyone", "sésame")) == client.get("/health").status_code == 200
    assert status() == status("/predict") == status("/setup") == status(auth=("sésame", "")) == 401
    for wrong in ("Bearer s", "Bearer", "Basic a", ""):
        assert status(headers={"Authorization": wrong}) == 401


def test_the_schema_describes_both_bodies(client):
    schema = client.get("/openapi.json").json()
    request = schema["paths"]["/tag"]["post"]["requestBody"]["content"]["application/json"][
        "schema"
    ]
    assert request["properties"]["texts"]["items"] == {"type": "string"}
    assert {"min_prob", "redact"} < set(request["properties"]) and "$defs" not in request
    assert "prob" in schema["components"]["schemas"]["TagEntity"]["properties"]


def test_a_failing_pipeline_gives_500_and_its_message_is_not_logged(witness, caplog):
    with TestClient(create_app(BatchTagger(witness))) as client:
        response = client.post("/tag", json={"texts": ["DISK Ada"]})
        assert response.status_code == 500 and "OSError" in caplog.text
        assert "space" not in caplog.text + response.text
        assert client.post("/tag", json={"texts": ["Ada"]}).json()["results"][0]["ents"]


class HeldTagger:
    """Records its batches, and finishes none until it is released."""

    meta = {"lang": "en", "name": "held", "version": "1"}
    settings = None

    def __init__(self):
        self.batches, self.released = [], threading.Event()

    def __call__(self, texts, **options):
        if texts:
            self.batches.append(texts)
            assert self.released.wait(30)
        return [{"text": text, **options} for text in texts]


def test_waiting_requests_share_a_batch_if_they_share_options(monkeypatch):
    monkeypatch.setattr(batching, "BATCH_CHARS", 1000)
    tagger, long = HeldTagger(), ["x" * 1000, "y" * 1000]
    requests = [(long, {}), (["a"], {}), (["b"], {"redact": "mask"}), (["c", "d"], {})]

    async def run():
        batcher = batching.Batcher(tagger, max_queue=4)
        tasks = [asyncio.create_task(batcher.tag(texts, **options)) for texts, options in requests]
        await asyncio.sleep(0)
        with pytest.raises(asyncio.QueueFull):
            await batcher.tag(["e"])
        tagger.released.set()
        return await asyncio.gather(*tasks), await batcher.tag(["f"])

    answers, later = asyncio.run(run())
    assert tagger.batches == [long[:1], ["a", "c", "d"], ["b"], long[1:], ["f"]]
    assert answers == [tagger(texts, **options) for texts, options in requests]
    assert later == [{"text": "f"}]


def test_a_full_queue_gets_503_while_health_still_answers():
    tagger = HeldTagger()
    tagger.labels = []
    tagger.released.set()
    with TestClient(create_app(tagger, max_queue=1)) as client:
        assert len(tagger.batches) == 1  # It was warmed up before it could be asked.
        tagger.released.clear()
        first = threading.Thread(
            target=client.post, args=["/tag"], kwargs={"json": {"texts": ["a"]}}
        )
        first.start()
        while len(tagger.batches) < 2 and first.is_alive():
            first.join(0.01)
        refused, health = client.post("/tag", json={"texts": ["b"]}), client.get("/health")
        tagger.released.set()
        first.join()
    assert (refused.status_code, refused.headers["retry-after"], health.status_code) == (
        503,
        "1",
        200,
    )


CONFIG = """
<View>
  <Labels name="topics" toName="body"><Label value="Weather"/></Labels>
  <View><Labels name="ner" toName="body">
    <Label value="Name" predicted_values="PER, person"/><Label value="Date"/>
  </Labels></View>
  <Text name="body" value="$post.body"/>
</View>"""


def test_label_studio_gets_predictions_in_its_projects_names(client):
    version = client.post("/setup", json={"project": "1.2", "schema": CONFIG}).json()[
        "model_version"
    ]
    tasks = [{"id": 1, "data": {"post": {"body": toy.TEXTS[1]}}}, {"id": 2, "data": {}}]
    found, failed = client.post("/predict", json={"tasks": tasks, "label_config": CONFIG}).json()[
        "results"
    ]
    [region] = found["result"]
    assert region["value"] == {"start": 7, "end": 10, "text": "Ivo", "labels": ["Name"]}
    assert (region["from_name"], region["to_name"], region["type"]) == ("ner", "body", "labels")
    assert found["score"] == region["score"] > 0.5
    assert found["model_version"] == version
    assert failed == []  # Label Studio stores nothing for a task whose list is empty.
    assert client.post("/webhook", json={"action": "ANNOTATION_CREATED"}).status_code == 200


def label_studio_predicts(client, texts):
    """Ask as Label Studio does: all at once, and one by one if that gives a single result."""
    tasks = [{"id": 1, "data": {"post": {"body": text}}} for text in texts]
    response = client.post("/predict", json={"tasks": tasks, "label_config": CONFIG})
    results = response.raise_for_status().json()["results"]
    if len(texts) > len(results) == 1:
        return [label_studio_predicts(client, [text])[0] for text in texts]
    return results


def test_label_studio_may_send_more_tasks_than_a_request_has_texts(tagger):
    results = label_studio_predicts(TestClient(create_app(tagger)), [""] * 10_001)
    assert [each["result"] for each in results] == [[]] * 10_001


def test_label_studio_gets_its_predictions_even_past_the_limit_on_a_body(client, caplog):
    texts = [toy.TEXTS[1] + " " * n_spaces for n_spaces in (60_000, 60_000, 110_000)]
    *found, too_long = label_studio_predicts(client, texts)
    assert [each["result"][0]["value"]["text"] for each in found] == ["Ivo", "Ivo"]
    assert too_long == [] and "over 100,000 bytes" in caplog.text


def test_the_model_version_changes_with_the_settings(model):
    def version(**options):
        client = TestClient(create_app(BatchTagger(model, **options)))
        return client.get("/health").json()["model_version"]

    assert version() == version() != version(min_prob=0.5) != version(min_prob="PERSON=0.5")


def test_the_app_can_be_mounted_and_guarded_by_middleware(tagger):
    inner, outer = create_app(tagger), FastAPI()
    inner.add_middleware(TrustedHostMiddleware, allowed_hosts=["testserver"])
    outer.mount("/ner", inner)
    body = {"texts": toy.TEXTS}
    assert TestClient(outer).post("/ner/tag", json=body).json()["results"] == tagger(toy.TEXTS)
    assert TestClient(inner).post("/tag", json=body, headers={"Host": "other"}).status_code == 400


@pytest.mark.parametrize(
    "config, cause",
    [
        ("<View>", "not valid XML"),
        ('<!DOCTYPE a [<!ENTITY b "c">]><View/>', "XML entities"),
        (CONFIG.replace("<Text ", '<Text valueType="url" '), "needs a <Labels> tag"),
        (CONFIG.replace("person", ""), "none of the pipeline's labels: GEO-POL, PERSON"),
    ],
    ids=lambda value: value[:8],
)
def test_label_studio_cannot_connect_a_project_that_would_get_nothing(
    client, config, cause, caplog
):
    response = client.post("/setup", json={"schema": config})
    assert response.status_code == 422 and cause in response.text and cause in caplog.text
