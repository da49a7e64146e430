from spacy_lstm_crf import progress


def test_a_log_gets_the_time_left_every_two_minutes(monkeypatch, capsys):
    now = 0
    monkeypatch.setattr(progress.time, "monotonic", lambda: now)
    with progress.Console().progress("Labelling") as update:
        for now in range(20, 420, 20):
            update(now / 400)
    assert capsys.readouterr().out.splitlines() == [
        "Labelling...",
        "Labelling: about 6 minutes left",
        "Labelling: about 4 minutes left",
        "Labelling: about a minute left",
    ]
