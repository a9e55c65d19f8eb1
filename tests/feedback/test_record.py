"""A shipped network is served only while it is what the training code computes."""

import pytest

from lib.feedback import batches, cues, record, settings
from lib.feedback.fingerprint import training_marks
from lib.feedback.network_files import load_network
from lib.feedback.record import get_network
from lib.feedback.settings import Settings
from lib.feedback.streams import dense
from lib.feedback.training import is_current, record_file
from lib.stimuli import noise, scenes
from lib.store import RECORD, agrees

LOW_32 = Settings(hidden=32, capacity="low")


@pytest.mark.parametrize(
    ("module", "name", "value"),
    [
        (settings, "NOISE_POOL", 50_000),
        (settings, "_RATES", settings._RATES | {("cue", "low"): (0.3, 0.9, 1.0)}),
        (dense, "INITIAL_BIAS", 0.101),
        (noise, "MAX_NOISE_BLUR", 8.0),
        (scenes, "OFFSETS", 3),
        (batches, "NO", 0),
    ],
    ids=["pool", "rate", "start", "noise", "scenes", "answers"],
)
def test_a_change_in_what_is_computed_is_noticed(data, change, module, name, value):
    change(module, name, value)
    assert not is_current(load_network(RECORD / record_file(LOW_32)), LOW_32, data)


def test_other_code_that_computes_the_same_passes_and_a_changed_model_does_not(data, change):
    stored = load_network(RECORD / record_file(LOW_32)).provenance["fingerprint"]

    def by_autograd():
        marks = training_marks(LOW_32, data.train, autograd=True)
        return [agrees(stored[stage], marks[stage]) for stage in settings.STAGES]

    assert by_autograd() == [True, True, True]
    change(cues, "CUE_SMOOTHING", 0.02)
    assert by_autograd() == [True, True, False]


def test_only_a_current_record_is_served(data, monkeypatch):
    monkeypatch.setattr(record, "train", lambda *arguments: "trained anew")
    assert get_network(LOW_32, data).settings == LOW_32
    assert get_network(Settings(hidden=32, capacity="low", seed=20), data) == "trained anew"
    monkeypatch.setattr(settings, "NOISE_POOL", 50_000)
    assert get_network(LOW_32, data) == "trained anew"
