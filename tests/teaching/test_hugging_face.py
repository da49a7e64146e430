"""With a model of random weights that is made here. tests/workflows has a real one."""

import json
import shutil

import numpy
import pytest
import spacy
import torch
from spacy.tokens import Doc
from thinc.api import PyTorchWrapper

from spacy_lstm_crf.errors import InputError
from spacy_lstm_crf.files import digest
from spacy_lstm_crf.teaching.huggingface import fine_tuning, layers
from spacy_lstm_crf.teaching.huggingface.fine_tuning import (
    UNKNOWN_TAG,
    FineTuning,
    TaggedText,
    batch_gradient,
    fine_tune,
)
from spacy_lstm_crf.teaching.huggingface.tagger import PASSAGE_SUBWORDS, PretrainedTagger
from spacy_lstm_crf.teaching.huggingface.teacher import build_teacher, speed_up
from spacy_lstm_crf.teaching.protocol import Learner, TeacherContext

transformers = pytest.importorskip("transformers")
TAGS = ["O", "B-X", "I-X"]
SIZES = {"hidden_size": 16, "intermediate_size": 32, "num_hidden_layers": 2}


@pytest.fixture(scope="module")
def tagger_folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bert")
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *"abc[]", "##a", "##b", "##c", "東"]
    vocab = {piece: index for index, piece in enumerate(pieces)}
    transformers.BertTokenizer(vocab=vocab).save_pretrained(folder)
    config = transformers.BertConfig(
        vocab_size=len(pieces), num_attention_heads=2, id2label=dict(enumerate(TAGS)), **SIZES
    )
    torch.manual_seed(0)
    transformers.BertForTokenClassification(config).save_pretrained(folder)
    return folder


@pytest.mark.parametrize(
    ("kind", "tolerance"), [("int16", 0.002), ("bfloat16", 0.03), ("int8", 0.3)]
)
def test_a_frozen_layer_matches_its_reference(kind, tolerance, monkeypatch):
    monkeypatch.setattr(layers, "HAS_BFLOAT16", kind == "bfloat16")
    torch.manual_seed(0)
    linear, rows = torch.nn.Linear(24, 40), torch.randn(2, 9, 24, requires_grad=True)
    frozen = layers.FrozenLinear(linear, rank=3, int8=kind == "int8")
    frozen.up.data.normal_()
    plain = rows @ (linear.weight + frozen.up @ frozen.down).T + linear.bias
    weights, upstream = [rows, frozen.up, frozen.down], torch.randn_like(plain)
    fast = frozen(rows)
    results = [(out, *torch.autograd.grad(out, weights, upstream)) for out in (fast, plain)]
    for ours, theirs in zip(*results, strict=True):
        assert torch.allclose(ours, theirs, atol=tolerance)


def test_every_word_gets_one_row_whatever_the_tokenizer_makes_of_it(tagger_folder):
    tagger = PretrainedTagger(str(tagger_folder))
    words = ["abc", "\u200b", "[SEP]", "東京", "a" * 5000, "😀"] * 60
    passages = list(tagger.passages(words, numpy.arange(0, len(words), 6)))
    assert all(len(passage.subwords) <= PASSAGE_SUBWORDS + 2 for passage in passages)
    assert all(passage.start % 6 == 0 for passage in passages)
    assert all(tagger.tokenizer.sep_token_id not in passage.subwords[:-1] for passage in passages)
    together = numpy.concatenate(tagger.predict(passages, threads=2))
    assert together.shape == (len(words), 3)
    alone = numpy.concatenate([tagger.predict([passage])[0] for passage in passages])
    assert together == pytest.approx(alone, abs=1e-3)


def test_interrupted_tuning_ends_where_unbroken_tuning_does(tagger_folder, tmp_path, monkeypatch):
    monkeypatch.setattr(fine_tuning, "_SECONDS_BETWEEN_CHECKPOINTS", -1)
    text = TaggedText(["a", "b", "c"] * 100, numpy.arange(0, 300, 3), numpy.array([0, 1, 2] * 100))
    recipe = FineTuning(epochs=3, rate=0.02, head_rate=0.05)

    def tune(name, stop=None):
        tagger = PretrainedTagger(str(tagger_folder), tags=TAGS)
        steps = []
        for done, _ in fine_tune(tagger, [text], tmp_path / name, recipe=recipe):
            steps.append(done)
            if done == stop:
                break
        return steps, tagger.predict(list(tagger.passages(text.words, text.breaks)))[0]

    steps, whole = tune("whole")
    tune("broken", stop=4)
    rest, resumed = tune("broken")
    assert rest == steps[4:] and resumed == pytest.approx(whole)
    assert whole.argmax(axis=1)[:6].tolist() == [0, 1, 2, 0, 1, 2]


@pytest.mark.parametrize(("bfloat16", "tolerance"), [(False, 1e-4), (True, 0.05)])
def test_a_batch_as_on_a_gpu_gives_the_gradient_of_its_members(tagger_folder, bfloat16, tolerance):
    torch.manual_seed(0)
    tagger = PretrainedTagger(str(tagger_folder), tags=TAGS)
    layers.freeze(tagger.model.base_model, rank=2)
    for layer in tagger.model.modules():
        if isinstance(layer, layers.FrozenLinear):
            layer.is_packed = False
            layer.up.data.normal_(std=0.1)
    weights = [weight for weight in tagger.model.parameters() if weight.requires_grad]
    batch = [
        (next(tagger.passages(words.split(), numpy.array([0]))), numpy.array(tags))
        for words, tags in [("a", [1]), ("abc b c cab", [0, 1, 2, UNKNOWN_TAG]), ("b c", [1, 0])]
    ]

    def gradient(batch, **options):
        return torch.cat([g.flatten() for g in batch_gradient(tagger, weights, batch, **options)])

    expected = sum(gradient([member]) for member in batch)
    assert (gradient(batch, bfloat16=bfloat16) - expected).norm() < tolerance * expected.norm()


def test_a_tagger_is_saved_as_a_pipeline(tagger_folder, tmp_path):
    teacher = build_teacher(str(tagger_folder), TeacherContext("en", tmp_path / "teacher"))
    assert not isinstance(teacher, Learner) and teacher.labels == {"X"}
    assert not (tmp_path / "teacher").exists()
    texts = ["", " \n", "a b  c\nabc " * 200]
    answers = list(teacher.annotate(texts))
    assert answers[:2] == [[], []]
    entities = [span for span in answers[2] if not span.is_candidate]
    candidates = [span for span in answers[2] if span.is_candidate]
    assert entities and all(0 < span.prob <= 1 for span in entities)
    assert candidates and all(0.05 <= span.prob <= 1 for span in candidates)
    assert len({span[:3] for span in answers[2]}) == len(answers[2])
    doc = spacy.load(tmp_path / "teacher")(texts[2])
    assert [(e.start_char, e.end_char, e.label_) for e in doc.ents] == [s[:3] for s in entities]
    assert not any(ent[0].is_space or ent[-1].is_space for ent in doc.ents)


@pytest.mark.parametrize("penalty, names", [(0.0, ["a", "b"]), (3.0, ["a b"])])
def test_the_adjacency_penalty_joins_the_parts_of_a_name(tagger_folder, penalty, names):
    nlp = spacy.blank("en")
    teacher = nlp.add_pipe("lstm_crf_teacher", config={"adjacency_penalty": penalty})
    teacher.tagger = PretrainedTagger(str(tagger_folder))
    probs = numpy.array([[0.01, 0.98, 0.01], [0.01, 0.79, 0.2], [0.98, 0.01, 0.01]])
    teacher.tagger.predict = lambda passages, threads: [probs]
    assert [ent.text for ent in nlp("a b c").ents] == names


def test_only_a_large_encoder_gets_a_higher_rate():
    assert FineTuning.for_width(768) == FineTuning()
    assert FineTuning.for_width(1024) == FineTuning(rate=0.0012)


def test_the_settings_keep_their_spelling_in_saved_teachers_keys():
    assert ascii(FineTuning()) == (
        "Recipe(epochs=10.0, rate=0.0006, head_rate=0.002, rank=16, "
        "fixed_share=0.16666666666666666, masked_share=0.1, warmup_share=0.1)"
    )


def test_an_encoder_is_fine_tuned_once(tagger_folder, tmp_path):
    encoder = tmp_path / "encoder"
    transformers.BertModel.from_pretrained(tagger_folder).save_pretrained(encoder)
    transformers.AutoTokenizer.from_pretrained(tagger_folder).save_pretrained(encoder)
    doc = Doc(spacy.blank("en").vocab, ["a", "b", "c"] * 5, ents=["O", "B-Y", "I-Y"] * 5)
    learner = build_teacher(str(encoder), TeacherContext("en", tmp_path / "teacher"))
    assert isinstance(learner, Learner)
    teacher = learner.fit([doc])
    answers = list(teacher.annotate([doc.text]))
    assert teacher.labels == {"Y"} and answers[0]
    assert spacy.load(tmp_path / "teacher").get_pipe("lstm_crf_teacher").adjacency_penalty > 0
    saved_at = (tmp_path / "teacher" / "meta.json").stat().st_mtime_ns
    again = learner.fit([doc])
    assert (tmp_path / "teacher" / "meta.json").stat().st_mtime_ns == saved_at
    assert again.key == teacher.key and list(again.annotate([doc.text])) == answers


def test_pickled_weights_and_a_models_own_code_are_refused(tagger_folder, tmp_path):
    tagger = PretrainedTagger(str(tagger_folder))
    tagger.save(tmp_path)
    (tmp_path / "model.safetensors").unlink()
    torch.save(tagger.model.state_dict(), tmp_path / "pytorch_model.bin")
    with pytest.raises(InputError, match="safetensors"):
        PretrainedTagger(str(tmp_path))
    (tmp_path / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    (tmp_path / "config.json").write_text(
        '{"model_type": "x", "auto_map": {"AutoConfig": "own.C"}}'
    )
    with pytest.raises(InputError, match="without code of its own"):
        build_teacher(str(tmp_path), TeacherContext("en", tmp_path / "teacher"))
    assert not (tmp_path / "ran").exists()


@pytest.fixture
def copy(tagger_folder, tmp_path):
    return shutil.copytree(tagger_folder, tmp_path / "copy")


def answers_of(folder, text="a b c abc " * 20, **settings):
    context = TeacherContext("en", folder.with_name("teacher"), **settings)
    return list(build_teacher(str(folder), context).annotate([text]))


def rename_tags(folder, tags):
    config = json.loads((folder / "config.json").read_text())
    (folder / "config.json").write_text(json.dumps(config | {"id2label": dict(enumerate(tags))}))


def test_other_spellings_of_the_tags_give_the_same_entities(copy):
    expected = answers_of(copy)
    rename_tags(copy, ["0", "X-B", "X-I"])
    assert answers_of(copy) == expected and expected[0]
    for tags in "012", "PQR":
        rename_tags(copy, tags)
        with pytest.raises(InputError, match="Name them in `id2label`"):
            answers_of(copy)


def test_a_teacher_that_a_release_saved_is_reused_in_16_bits(copy, monkeypatch):
    nlp = spacy.blank("en", meta={"name": "teacher", "teacher_key": digest(copy, "en")})
    nlp.add_pipe("lstm_crf_teacher").tagger = PretrainedTagger(str(copy))
    nlp.to_disk(folder := copy.with_name("teacher"))
    config = (folder / "config.cfg").read_text()
    assert "int8 = false\n" in config
    (folder / "config.cfg").write_text(config.replace("int8 = false\n", ""))
    monkeypatch.setattr(layers, "GroupedAffine", None)
    before = digest(folder)
    assert answers_of(copy)[0] and digest(folder) == before


def test_a_folder_with_no_tokenizer_is_refused(copy):
    for path in copy.iterdir():
        if path.name not in ("config.json", "model.safetensors"):
            path.unlink()
    with pytest.raises(InputError, match="no tokenizer files"):
        answers_of(copy)


@pytest.mark.parametrize(("old", "tags"), [("classifier.", None), ("bert.encoder.", TAGS)])
def test_weights_under_another_name_are_refused(copy, old, tags):
    from safetensors.torch import load_file, save_file

    weights = load_file(path := copy / "model.safetensors")
    save_file({key.replace(old, "own."): value.clone() for key, value in weights.items()}, path)
    with pytest.raises(InputError, match=f"lacks the weight '{old}"):
        PretrainedTagger(str(copy), tags=tags)


def test_a_sentencepiece_tokenizer_is_enough(tmp_path):
    sentencepiece = pytest.importorskip("sentencepiece")
    folder = tmp_path / "deberta"
    config = transformers.DebertaV2Config(
        vocab_size=32, num_attention_heads=2, id2label=dict(enumerate(TAGS)), **SIZES
    )
    torch.manual_seed(0)
    transformers.DebertaV2ForTokenClassification(config).save_pretrained(folder)
    with (folder / "spm.model").open("wb") as file:
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter(["a b c abc cab"] * 9),
            model_writer=file,
            vocab_size=20,
            hard_vocab_limit=False,
            control_symbols=["[PAD]", "[CLS]", "[SEP]"],
            unk_piece="[UNK]",
            minloglevel=2,
        )
    assert answers_of(folder)[0]
    tagger = PretrainedTagger(str(tmp_path / "teacher" / "lstm_crf_teacher"))
    (passage,) = tagger.passages(["abc", "b"], numpy.array([0]))
    assert tagger.tokenizer.decode(passage.subwords[1:-1]).strip() == "abc b"


@pytest.mark.parametrize("n_positions", [130, 12])
def test_passages_fit_the_models_positions(copy, n_positions):
    config = transformers.RobertaConfig(
        vocab_size=20, num_attention_heads=2, max_position_embeddings=n_positions, **SIZES
    )
    transformers.RobertaModel(config).save_pretrained(copy)
    tagger = PretrainedTagger(str(copy), tags=TAGS)
    passages = list(tagger.passages(["a"] * 300 + ["b" * 50], numpy.array([0])))
    assert max(len(passage.subwords) for passage in passages) == n_positions - 2
    assert len(numpy.concatenate(tagger.predict(passages))) == 301


def test_fine_tuning_keeps_modernberts_pretrained_head(copy, tmp_path):
    ids = {f"{name}_token_id": 0 for name in ("pad", "bos", "eos", "cls", "sep")}
    config = transformers.ModernBertConfig(vocab_size=20, num_attention_heads=2, **ids, **SIZES)
    pretrained = transformers.ModernBertForMaskedLM(config)
    pretrained.save_pretrained(copy)
    tagger = PretrainedTagger(str(copy), tags=TAGS)
    text = TaggedText(["a", "b", "c"], numpy.array([0]), numpy.array([0, 1, 2]))
    next(fine_tune(tagger, [text], tmp_path / "checkpoint", recipe=FineTuning(head_rate=0)))
    for name, weight in pretrained.head.state_dict().items():
        assert torch.equal(tagger.model.head.state_dict()[name], weight)


def test_the_teacher_goes_to_the_gpu_that_the_user_chose(copy, monkeypatch):
    def move(model, device):
        if device.type == "cuda":
            raise SystemExit(str(device))
        return model

    monkeypatch.setattr(transformers.BertForTokenClassification, "to", move)
    with pytest.raises(SystemExit, match="cuda:1"):
        answers_of(copy, gpu_id=1)


def test_speed_up_changes_only_a_pipelines_transformer(tagger_folder):
    encoder = transformers.BertModel.from_pretrained(tagger_folder)
    other = torch.nn.Sequential(torch.nn.Linear(2, 2))
    nlp = spacy.blank("en")
    nlp.add_pipe("sentencizer")
    nlp.add_pipe("tok2vec").model = PyTorchWrapper(encoder)
    nlp.add_pipe("tagger").model = PyTorchWrapper(other)
    ids = torch.tensor([[2, 5, 6, 7, 3]])
    before = encoder(ids).last_hidden_state
    speed_up(nlp, threads=1)
    assert isinstance(encoder.pooler.dense, layers.FrozenLinear)
    assert type(other[0]) is torch.nn.Linear
    assert torch.allclose(encoder(ids).last_hidden_state, before, atol=0.01)
