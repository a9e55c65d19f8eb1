import json

import pandas as pd
import pytest

from lib.cli import main


def run(capsys, *arguments):
    main(["sites", *map(str, arguments)])
    return capsys.readouterr().out


def test_the_json_and_the_csv_describe_the_same_trials(tmp_path, capsys):
    result = json.loads(run(capsys, "--count", 20, "--trials", tmp_path / "trials.csv", "--json"))
    trials = pd.read_csv(tmp_path / "trials.csv")
    assert len(trials) == 20 * 18
    assert set(pd.read_csv(tmp_path / "trials.csv", dtype=str).correct) == {"TRUE", "FALSE"}  # as R needs
    assert (trials[["time_1", "time_2", "time_3"]].to_numpy().argmin(axis=1) + 1 == trials.winner).all()
    assert all(row.response == row[f"answer_{row.winner}"] for _, row in trials.iterrows())
    accuracy = 100 * trials.groupby(["view", "contrast"], sort=False).correct.mean()
    assert [each["accuracy"] for each in result["conditions"]] == pytest.approx(accuracy.tolist())
    assert len(result["claims"]) == 19
    assert {claim["verdict"] for claim in result["claims"]} == {"not judged"}


def test_lesions_leave_the_later_site_as_it_was(tmp_path, capsys):
    run(capsys, "--count", 5, "--trials", tmp_path / "intact.csv")
    text = run(capsys, "--count", 5, "--lesion", 1, "--lesion", 2, "--trials", tmp_path / "cut.csv", "--json")
    intact, cut = pd.read_csv(tmp_path / "intact.csv"), pd.read_csv(tmp_path / "cut.csv")
    assert set(cut.winner) == {3} and cut.time_1.isna().all() and cut.response.equals(intact.answer_3)
    assert json.loads(text)["claims"][-1]["ours"] is None


def test_a_setting_can_be_changed_and_one_trial_is_enough(capsys):
    arguments = ["--count", 1, "--setting", "literal", "--set", "h2", "1e3", "--set", "threshold", "none"]
    result = json.loads(run(capsys, *arguments, "--json"))
    assert {each["share_3"] for each in result["conditions"]} == {100}
    assert result["claims"][0]["interval"] is None


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--count", 0], "count must be"),
        (["--count", 10**9], "1,000,000"),
        (["--lesion", 4], "1 to 3"),
        (["--lesion", 1, "--lesion", 2, "--lesion", 3], "every site is lesioned"),
        (["--set", "stepp", 3], "no setting 'stepp'"),
        (["--set", "self", 3], "no setting 'self'"),
        (["--set", "step", 0], "step must be from"),
        (["--trials", "trials.txt"], ".csv"),
        (["--trials", f"{__file__}/trials.csv"], "cannot write"),
    ],
)
def test_bad_input_exits_2_before_any_work(arguments, cause, capsys, monkeypatch):
    monkeypatch.setattr("lib.cli.sites.study", lambda *_: pytest.fail("the work began"))
    with pytest.raises(SystemExit, match="2"):
        run(capsys, *arguments)
    out, error = capsys.readouterr()
    assert not out and cause in error and error.count("\n") == 1


def test_an_interrupted_run_leaves_the_old_file(tmp_path, capsys, monkeypatch):
    def interrupt(blocks, *_):
        next(blocks)
        raise KeyboardInterrupt

    monkeypatch.setattr("lib.cli.sites.summarise", interrupt)
    (tmp_path / "trials.csv").write_text("old")
    with pytest.raises(SystemExit, match="130"):
        run(capsys, "--count", 5, "--trials", tmp_path / "trials.csv")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]
