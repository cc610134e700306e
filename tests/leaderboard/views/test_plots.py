"""The figures that Plotly is given. `tests/end_to_end/test_plots.py` looks at what it draws."""

from types import SimpleNamespace

import pytest

from editrank.protocols import get_protocol
from editrank.results.intervals import Figure
from leaderboard.standings.comparisons import ComparisonRow
from leaderboard.standings.figures import Figures
from leaderboard.standings.tables import Row
from leaderboard.views.plots import radar, revision_plot, trade_off, trade_off_dimensions

PROTOCOL = get_protocol("unieditbench-image")


def row(place, name, following, keeping):
    values = {"text_image_alignment": following, "background_consistency": keeping}
    scores = {key: Figure(value, None, None, None, 0) for key, value in values.items()}
    entry = SimpleNamespace(submission=SimpleNamespace(name=name), get_absolute_url=lambda: f"/entries/{place}/")
    return Row(entry, place, Figures(scores, 1, 1, 0), place)


def points_of(*rows):
    [points] = trade_off(PROTOCOL, rows).figure["data"]
    return points


@pytest.mark.parametrize(
    ("protocol", "expected"),
    [
        ("unieditbench-image", ["Instruction", "Background"]),
        ("unieditbench-video", ["Instruction", "Background"]),
        ("unicbench", ["Instruction", "Consistency"]),
        ("ineditbench", ["Instruction", "Appearance"]),
        ("gedit", []),
    ],
)
def test_the_axes_come_from_the_protocol(protocol, expected):
    assert [dimension.label for dimension in trade_off_dimensions(get_protocol(protocol)) or ()] == expected


def test_a_point_lies_at_its_scores_and_leads_to_its_entry():
    points = points_of(row(1, "Better", 4, 5), row(2, "Worse", 1, 2))

    assert points["text"] == ["Worse", "Better"]
    assert points["x"] == [1, 4]
    assert points["y"] == [2, 5]
    assert points["customdata"] == ["/entries/2/", "/entries/1/"]


def test_the_labels_of_the_leader_and_the_baseline_are_placed_first():
    points = points_of(row(0, "Unchanged source", 0, 5), row(2, "Second", 3, 3), row(1, "First", 4, 4))

    in_order = [label for _, label in sorted(zip(points["textrank"], points["text"], strict=True))]
    assert in_order == ["First", "Unedited original", "Second"]


def test_a_long_name_loses_its_middle_in_the_label_only():
    name = "Model-with-a-very-long-name step 2000"
    points = points_of(row(1, name, 4, 4))

    assert points["text"] == ["Model-wit\u2026step 2000"]
    assert points["hovertext"] == [f"{name}<br>Instruction: 4.00<br>Background: 4.00"]


@pytest.mark.parametrize(
    ("name", "label"), [("Grey 模型 (v1)", "Grey 模型 (v1)"), ("图像编辑模型第二代加强版", "图像编辑\u2026代加强版")]
)
def test_a_wide_character_takes_the_room_of_two_letters(name, label):
    assert points_of(row(1, name, 4, 4))["text"] == [label]


def test_a_revision_without_an_interval_is_a_point_alone():
    scores = [Figure(2, None, None, None, 0), SimpleNamespace(value=3, low=2.5, high=4)]
    revisions = [SimpleNamespace(entry=row(1, "A", 0, 0).entry, name="A", score=score) for score in scores]

    [points] = revision_plot(revisions).figure["data"]

    assert points["error_y"]["array"] == [None, 1]
    assert points["error_y"]["arrayminus"] == [None, 0.5]


def test_the_radar_gets_its_texts_escaped_and_rounded_as_on_the_page():
    figure = radar(["<b>Alpha"], [ComparisonRow("<i>Add", 4, [1.625], [])], PROTOCOL.total_scale)

    assert figure["data"][0]["hovertext"][0] == "&lt;b&gt;Alpha<br>&lt;i&gt;Add: 1.63"
    assert figure["layout"]["polar"]["angularaxis"]["ticktext"] == ["&lt;i&gt;Add"]
