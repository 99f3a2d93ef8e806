from paper_experiments import shapes
from paper_experiments.shape_catalog import STANDARD
from polyideal import find_relations


def test_quick_run(capsys):
    shapes.main(["--quick"])
    assert "| circle | right |" in capsys.readouterr().out


def test_the_right_degree_on_the_wrong_set_is_no_recovery():
    X, clean, noise = STANDARD["circle"].sample(0.01, 0, 300)
    assert not shapes.recovers(find_relations(1.03 * X), STANDARD["circle"], clean, noise)
