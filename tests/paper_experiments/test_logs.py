from paper_experiments import logs


def test_quick(capsys):
    logs.main(["--quick"])
    assert capsys.readouterr().out.count("| 1 | 0 | 0 |") == len(logs.FAULTS)
