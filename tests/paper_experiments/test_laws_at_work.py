from paper_experiments import audits, known_forms, nist_regressions


def test_known_forms(capsys):
    known_forms.main(["--quick"])
    assert "| circle | 0% | 3 |" in capsys.readouterr().out


def test_nist_regressions(data, capsys):
    nist_regressions.main(["--quick"])
    assert "| All | 2 |" in capsys.readouterr().out


def test_audits(data, capsys):
    audits.main(["--quick"])
    assert "| ais | bmi | 4 | 4 |" in capsys.readouterr().out
