import nbformat
import pytest

from lib.book.runs import Run
from lib.book.scoreboard import chapter_claims, count_verdict, read_claims, scoreboard
from lib.errors import BadInput
from lib.outputs import KEY


def test_claims_come_in_the_chapters_order(tiny):
    findings = read_claims(Run.read(tiny))
    assert [(each["id"], each["ours"], each["interval"]) for each in findings] == [
        ("z.clear", 10, [10, 10]),
        ("a.close", 10, [10, 10]),
    ]
    assert scoreboard(findings).endswith("2 supported")


def test_a_claims_figure_is_the_one_named_or_the_last_before_it_or_the_first_after():
    def claims(id, **figures):
        return {"kind": "claims", "order": [id], "value": {id: {"id": id}}, "figures": figures}

    a, b = ({"kind": "figure", "name": name} for name in "ab")
    shown = [claims("first"), a, claims("second"), claims("named", named="b"), b, claims("last")]
    outputs = [nbformat.v4.new_output("display_data", metadata={KEY: each}) for each in shown]
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(outputs=outputs)])
    figures = {each["id"]: each["figure"] for each in chapter_claims("chapter", notebook)}
    assert figures == {"first": "a", "second": "a", "named": "b", "last": "b"}


def test_verdicts_are_not_counted_while_some_are_withheld(tiny):
    judged, other = read_claims(Run.read(tiny))
    findings = [judged, other | {"verdict": "not judged"}]
    verdicts = ("supported", "contradicted", "not judged")
    assert [count_verdict(findings, verdict) for verdict in verdicts] == ["–", "–", "1"]
    assert [count_verdict([judged], verdict) for verdict in verdicts] == ["1", "0", "0"]
    assert scoreboard(findings).endswith("1 of 2 not judged, so the verdicts are not counted")


def test_many_parameters_do_not_widen_the_scoreboard(tiny):
    parameters = {f"parameter_{number}": number for number in range(20)}
    printed = scoreboard([each | {"parameters": parameters} for each in read_claims(Run.read(tiny))])
    assert max(map(len, printed.splitlines())) <= 80
    assert "parameter_19" in printed


@pytest.mark.parametrize("content", [b"", b"[]", b"{}", b'{"nbformat": 4}', b"\xff\xfe"])
def test_a_damaged_notebook_is_bad_input(tiny, tmp_path, content):
    (tmp_path / "tiny.ipynb").write_bytes(content)
    with pytest.raises(BadInput, match="is not a notebook"):
        Run.read(tiny, tmp_path)
