import pytest

from .util import names, sentences, write_conll


def test_the_sample_keeps_its_own_dev_and_test(project):
    run = project.run("convert")
    assert "model-labelled" in run.output and "split" not in run.output
    assert [len(project.texts(part)) for part in ("train", "dev", "test")] == [69, 15, 15]


@pytest.mark.parametrize("unit", ["document", "sentence"])
def test_one_file_is_split_and_the_sample_is_not_used(project, tmp_path, unit):
    path = write_conll(tmp_path / "all.conll", names("A", 20), one_document=unit == "sentence")
    run = project.run("convert", train=path)
    assert (
        f"No dev or test data was given: split a tenth off train for each, by {unit}" in run.output
    )
    train, dev, test = map(project.texts, ("train", "dev", "test"))
    assert (len(train), len(dev), len(test)) == (16, 2, 2)
    assert sorted(train + dev + test) == sorted(sentences("A", 20))
    project.run("convert", train=path, seed=7)
    assert project.texts("test") == test


@pytest.mark.parametrize(("given", "missing"), [("dev", "test"), ("test", "dev")])
def test_only_the_missing_part_is_split_off(project, tmp_path, given, missing):
    train = write_conll(tmp_path / "train.conll", names("A", 20))
    other = write_conll(tmp_path / "other.conll", names("B", 5))
    run = project.run("convert", train=train, **{given: other})
    assert f"No {missing} data was given" in run.output
    assert project.texts(given) == sentences("B", 5)
    assert len(project.texts(missing)) == 2
    assert sorted(project.texts("train") + project.texts(missing)) == sorted(sentences("A", 20))


@pytest.mark.parametrize(
    "name", ["my data/Ann's  notes (v2) #1; 50% & 'more'", "données/学習", "-x"]
)
def test_awkward_paths(project, name):
    write_conll(project.folder / name, names("A", 20))
    assert project.run("convert", train=name).status == 0
    assert len(project.texts("train")) == 16


def test_a_double_quote_escaped_as_the_docs_say(project):
    write_conll(project.folder / 'the "good" set.conll', names("A", 20))
    assert project.run("convert", train=r"the \\\"good\\\" set.conll").status == 0
    assert len(project.texts("train")) == 16


@pytest.mark.parametrize("part", ["train", "dev", "test"])
def test_a_wrong_path_is_named(project, part):
    run = project.run("convert", **{part: "no such.conll"})
    assert run.status == 1
    assert f"--vars.{part}: there is no file or folder no such.conll" in run.output
    assert f"starts from {project.folder}" in run.output


def test_an_empty_train_does_not_mean_the_sample(project):
    run = project.run("convert", train="")
    assert run.status == 1 and "--vars.train is empty" in run.output


@pytest.mark.parametrize("source", ["corpus", "corpus/test.spacy"])
def test_an_input_is_never_written_over(project, source):
    path = write_conll(project.folder / "corpus" / "test.spacy", names("A", 20))
    before = path.read_bytes()
    run = project.run("convert", train=source)
    assert run.status == 1 and "Keep your data elsewhere" in run.output
    assert list(path.parent.iterdir()) == [path] and path.read_bytes() == before
