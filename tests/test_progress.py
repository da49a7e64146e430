from spacy_lstm_crf import progress
from spacy_lstm_crf.progress import Console


def test_a_short_job_leaves_only_its_title_in_a_log(capsys):
    with Console().progress("Labelling") as update:
        update(0.5)
    assert capsys.readouterr() == ("Labelling...\n", "")


def test_a_long_job_writes_whole_lines_to_a_log(capsys, monkeypatch):
    monkeypatch.setattr(progress, "_SECONDS_BETWEEN_LOG_LINES", 0)
    console = Console()
    with console.progress("Training") as update:
        update(0.5)
        console.say("step 1")
    assert capsys.readouterr() == ("Training...\nTraining: 50%\nstep 1\n", "")


def test_a_line_cannot_drive_the_terminal(capsys):
    Console(to_stderr=True).say("\x1b[2J\ud800")
    Console(quiet=True).say("nothing")
    assert capsys.readouterr() == ("", "\\x1b[2J\\ud800\n")
