"""An uncertain cue learns on the usual network's stream, as `cuebook train` would have it do."""

import pytest

from lib.feedback.asking import with_invalid
from lib.feedback.evaluation import score, trial_chunks
from lib.feedback.settings import Settings
from lib.feedback.training import train
from lib.studies import cases, uncertain


def test_a_row_is_what_a_network_trained_from_nothing_scores(data, monkeypatch, tmp_path):
    monkeypatch.setattr(cases, "SCENES", 300)
    table = uncertain.measurements(data, [0.5], seeds=1, fraction=0.003)
    for name, chosen in {"valid-50": {"validity": 0.5}, "vague": {"groups": uncertain.GROUPS}}.items():
        settings = Settings(hidden=32, capacity="low", fraction=0.003, **chosen)
        network = train(settings, data, cache=tmp_path / name).network
        expected = score(trial_chunks(network, data.test, 300, conditions=with_invalid(network.cue)))
        assert table.loc[name].loc[0][expected.index].tolist() == pytest.approx(
            expected["performance"].tolist()
        )
    assert table["informative"].is_unique
