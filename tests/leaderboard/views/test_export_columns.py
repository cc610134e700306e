"""The declarations and the second opinion in a board's exports."""

import csv

from tests.leaderboard.views.test_one_verdict import add_second_opinion, board  # noqa: F401
from tests.support.crowd import add_entry


def test_exports_end_with_the_declarations_and_the_second_opinion(client, board):  # noqa: F811
    def export(name):
        return client.get(f"/boards/{board.pk}/export/{name}").getvalue().decode("utf-8-sig")

    alpha = add_entry(board, "Alpha", 0.8, tries=4)
    beta = add_entry(board, "Beta", 0.55)
    gamma = add_entry(board, "Gamma", 0.3, judge_picked=False, overlap_mark="mixed")
    add_second_opinion(board, {alpha: 0.2, beta: 0.55, gamma: 0.8})

    lines = list(csv.DictReader(export("standings.csv").splitlines()))
    assert list(lines[0])[-14:-10] == ["caveats", "tries", "judge_picked", "overlap_mark"]
    assert [line["tries"] for line in lines] == ["4", "", ""]
    assert [line["judge_picked"] for line in lines] == ["", "", "False"]
    assert [line["second_rank"] for line in lines] == ["3", "2", "1"]
    assert lines[0]["depends_on_judge"] == "True"

    latex = export("standings.tex")
    assert "Alpha$^{s,j}$ (1, 3)" in latex
    assert "Gamma$^{o,j}$ (3, 1)" in latex
    assert "only leads that hold under both judges" in latex
