import random
from itertools import combinations
from types import SimpleNamespace

import pytest

from editrank.protocols import get_protocol
from leaderboard.standings.figures import Figures, Score
from leaderboard.standings.tables import Row
from leaderboard.views.plot_labels import LINE_HEIGHT, text_width
from leaderboard.views.trade_off import HEIGHT, WIDTH, trade_off_dimensions, trade_off_plot

PROTOCOL = get_protocol("unieditbench-image")


def row(place, name, following, keeping):
    values = {"text_image_alignment": following, "background_consistency": keeping}
    scores = {key: Score(value, None, None, None, 0) for key, value in values.items()}
    entry = SimpleNamespace(submission=SimpleNamespace(name=name))
    return Row(entry, place, Figures(scores, 1, 1, 0), place)


def box(point):
    width = text_width(point.label)
    left = point.spot.x - {"start": 0, "middle": width // 2, "end": width}[point.spot.anchor]
    top = point.spot.y - LINE_HEIGHT // 2
    return SimpleNamespace(left=left, right=left + width, top=top, bottom=top + LINE_HEIGHT)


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


def test_a_better_score_lies_farther_right_and_higher():
    better, worse = trade_off_plot(PROTOCOL, [row(1, "Better", 4, 4), row(2, "Worse", 1, 2)]).points
    assert better.x > worse.x
    assert better.y < worse.y


@pytest.mark.parametrize("spread", [0, 0.1, 2.5])
def test_labels_stay_inside_and_apart_and_the_leader_keeps_its_name(spread):
    chance = random.Random(0)
    for _ in range(20):
        rows = []
        for place in range(chance.randint(2, 27)):
            name = "M" + "".join(chance.choices("aWi-\u6a21", k=chance.randint(0, 60)))
            rows.append(row(place, name, 2.5 + spread * chance.uniform(-1, 1), 2.5 + spread * chance.uniform(-1, 1)))

        points = trade_off_plot(PROTOCOL, rows).points
        assert points[0].row.place == 1
        assert points[0].label[0] == "M"

        # Only when some twenty long names share one place is there no room left for the last ones.
        boxes = [box(point) for point in points if point.spot]
        assert len(boxes) >= (len(points) if spread else min(len(points), 20))
        for one in boxes:
            assert 0 <= one.left < one.right <= WIDTH
            assert 0 <= one.top < one.bottom <= HEIGHT
        for one, other in combinations(boxes, 2):
            side_by_side = one.right <= other.left or other.right <= one.left
            assert side_by_side or one.bottom <= other.top or other.bottom <= one.top
