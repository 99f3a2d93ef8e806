from paper_experiments import known_systems


def test_a_standard_model_with_a_hidden_state_is_recovered():
    name, hidden, _, _, errors, doubts, _ = known_systems.recovery(known_systems.MODELS[1], 0)
    assert (name, hidden, doubts) == ("Consecutive reactions", 1, "none")
    assert float(errors) < 3
