"""With a tiny model that the gliner package builds and trains here. No published one is run."""

import json
import random
import shutil

import pytest
import torch

from spacy_lstm_crf.errors import InputError
from spacy_lstm_crf.teaching.gliner import GLiNERTeacher, names_for
from spacy_lstm_crf.teaching.protocol import LabelGuide, TeacherContext

LABELS = {"DRUG": LabelGuide("A medicine, by any of its names."), "CITY": LabelGuide()}
ENTITIES = {"aspirin": "medicine", "new york": "city"}
FILLERS = ["we", "saw", "it", "there"]
LONG_WORD = "we" * 8


def test_a_label_is_asked_for_by_a_short_name():
    labels = LABELS | {
        "ORDER_ID": LabelGuide("The number that our shop gives to each order"),
        "BUYER": LabelGuide("A company, if it buys."),
        "SELLER": LabelGuide("A company, if it sells."),
    }
    assert list(names_for(labels)) == ["buyer", "city", "medicine", "order id", "seller"]
    with pytest.raises(InputError, match="both CITY and TOWN"):
        names_for(LABELS | {"TOWN": LabelGuide("A city.")})


def example(generator):
    words, spans = [], []
    for phrase in generator.choices(
        [*ENTITIES, *FILLERS, LONG_WORD, "東"], k=generator.randint(1, 12)
    ):
        if phrase in ENTITIES:
            spans.append([len(words), len(words) + phrase.count(" "), ENTITIES[phrase]])
        words += phrase.split()
    return {"tokenized_text": words, "ner": spans, "ner_labels": ["city", "medicine"]}


@pytest.fixture(scope="module")
def model_folder(tmp_path_factory):
    gliner = pytest.importorskip("gliner")
    import transformers

    encoder, folder = tmp_path_factory.mktemp("encoder"), tmp_path_factory.mktemp("gliner")
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "city", "medicine", *FILLERS]
    words += [*" ".join(ENTITIES).split(), "##we", "東"]
    vocab = {word: index for index, word in enumerate(words)}
    transformers.BertTokenizer(vocab=vocab, model_max_length=64).save_pretrained(encoder)
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1}
    bert = transformers.BertConfig(vocab_size=len(words), num_attention_heads=2, **sizes)
    bert.save_pretrained(encoder)
    torch.manual_seed(0)
    config = {"model_name": str(encoder), "hidden_size": 16, "max_len": 32, "max_width": 3}
    model = gliner.GLiNER.from_config(config | {"dropout": 0}, backbone_from_pretrained=False)
    collate = model._create_data_collator()
    optimizer, generator = torch.optim.Adam(model.parameters(), 0.005), random.Random(0)
    for _ in range(300):
        model(**collate([example(generator) for _ in range(8)])).loss.backward()
        optimizer.step()
        optimizer.zero_grad()
    model.save_pretrained(folder, safe_serialization=True)
    return folder


def teacher_of(folder, labels=LABELS):
    return GLiNERTeacher(str(folder), TeacherContext("en", folder / "unused", labels))


@pytest.mark.slow
@pytest.mark.conflicting_extra
def test_entities_are_found_throughout_a_text_longer_than_the_model_reads(model_folder):
    texts = ["", "we saw  aspirin there\nnew york it " * 25, " ", "aspirin"]
    teacher = teacher_of(model_folder)
    found = [
        [(text[span.start : span.end], span.label) for span in answer if not span.is_candidate]
        for text, answer in zip(texts, teacher.annotate(texts), strict=True)
    ]
    both = [("aspirin", "DRUG"), ("new york", "CITY")]
    assert found == [[], both * 25, [], both[:1]]
    assert list(teacher.annotate([""])) == [[]]
    assert teacher.key == teacher_of(model_folder).key
    assert teacher.key != teacher_of(model_folder, {"DRUG": LabelGuide()}).key


@pytest.mark.slow
@pytest.mark.conflicting_extra
@pytest.mark.parametrize("filler", [f" {LONG_WORD} it saw ", f" {'we' * 49} ", "東東東東"])
def test_text_with_many_subwords_or_no_spaces_is_read_to_its_end(model_folder, filler):
    text = f"{filler}aspirin" * 25
    (answer,) = teacher_of(model_folder).annotate([text])
    ends = {span.end for span in answer if span.label == "DRUG"}
    assert ends >= {(len(filler) + len("aspirin")) * number for number in range(1, 26)}


@pytest.mark.slow
@pytest.mark.conflicting_extra
def test_a_model_that_cannot_be_used_is_refused(model_folder, tmp_path):
    with pytest.raises(InputError, match="gliner_config.json"):
        teacher_of(tmp_path)
    with pytest.raises(InputError, match="--labels"):
        teacher_of(model_folder, {})
    path = shutil.copytree(model_folder, tmp_path / "copy") / "gliner_config.json"
    config = json.loads(path.read_text())
    config["encoder_config"]["auto_map"] = {"AutoModel": "own.Model"}
    path.write_text(json.dumps(config))
    with pytest.raises(InputError, match="code of its own"):
        list(teacher_of(path.parent).annotate(["aspirin"]))


@pytest.mark.slow
@pytest.mark.conflicting_extra
def test_a_spare_weight_is_ignored_and_a_missing_one_is_refused(model_folder, tmp_path):
    from safetensors.torch import load_file, save_file

    path = shutil.copytree(model_folder, tmp_path / "copy") / "model.safetensors"
    weights = {name: weight.clone() for name, weight in load_file(path).items()}
    save_file(weights | {"position_ids": torch.zeros(1)}, path)
    assert next(teacher_of(path.parent).annotate(["aspirin"]))[0].label == "DRUG"
    save_file({f"model.{name}": weight for name, weight in weights.items()}, path)
    with pytest.raises(InputError, match="lacks weights"):
        list(teacher_of(path.parent).annotate(["aspirin"]))


@pytest.mark.slow
@pytest.mark.conflicting_extra
def test_a_model_that_also_finds_relations_gives_its_entities(model_folder, tmp_path):
    import gliner

    encoder = json.loads((model_folder / "gliner_config.json").read_text())["model_name"]
    config = {"model_name": encoder, "hidden_size": 16, "relations_layer": "dot"}
    torch.manual_seed(0)
    model = gliner.GLiNER.from_config(config, backbone_from_pretrained=False)
    assert "Relex" in type(model).__name__
    model.save_pretrained(tmp_path, safe_serialization=True)
    answers = list(teacher_of(tmp_path).annotate(["aspirin", "we saw", "new york it"]))
    assert len(answers) == 3 and all(answers)
