from spacy_lstm_crf.progress import Console


def test_a_short_job_leaves_only_its_title_in_a_log(capsys):
    with Console().progress("Labelling") as update:
        update(0.5)
    assert capsys.readouterr() == ("Labelling...\n", "")


def test_a_line_cannot_drive_the_terminal(capsys):
    Console(to_stderr=True).say("\x1b[2J\ud800")
    Console(quiet=True).say("nothing")
    assert capsys.readouterr() == ("", "\\x1b[2J\\ud800\n")
