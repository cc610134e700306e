import pytest
from hypothesis import given
from hypothesis import strategies as st

from editrank.judges.lite.instructions import KINDS, MOST_STEPS, Intent, read_intent, read_steps


@pytest.mark.parametrize(
    ("instruction", "steps"),
    [
        ("Put a lantern next to the tent. Keep the rest.", [("add", "", "a lantern")]),
        ("This photo shows a pier. Remove the gulls.", [("remove", "gulls", "")]),
        ("Do not touch the sky. Delete the kite.", [("remove", "kite", "")]),
        ("First add a hat, then move the stool to the left.", [("add", "", "a hat"), ("move", "", "stool")]),
        ("Open the gate and add a goat", [("other", "", "open the gate"), ("add", "", "a goat")]),
        ("Remove the mug. Then add a teapot.", [("replace", "mug", "a teapot")]),
        ("Remove the mug and replace it with a teapot", [("replace", "mug", "a teapot")]),
        ("Add salt and pepper", [("add", "", "salt and pepper")]),
        ("A watercolour painting.", [("other", "", "a watercolour painting")]),
        ("Change the sign to '出口'", [("replace", "sign", "'出口'")]),
        ("把猫换成狗", [("replace", "猫", "狗")]),
        ("请移除图片中的水壶，保持其他部分不变。", [("remove", "水壶", "")]),
        ("把桌子上的杯子去掉", [("remove", "杯子", "")]),
        ("在帐篷旁边添加一盏灯笼。", [("add", "", "一盏灯笼")]),
        ("将风筝的颜色改为绿色，使其更加醒目。", [("replace", "风筝", "绿色的风筝")]),
        ("先把凳子移到左边，然后加上一顶帽子", [("move", "", "凳子"), ("add", "", "一顶帽子")]),
        ("让山羊微笑", [("other", "", "山羊微笑")]),
    ],
)
def test_reads_every_step(instruction, steps):
    assert read_steps(instruction) == [Intent(*step) for step in steps]


ENGLISH = ["remove ", "add ", "keep ", "the ", "and ", "then ", "first", "cat ", ". ", ", "]
CHINESE = ["将", "把", "让", "移除", "添加", "改为", "移到", "上的", "颜色", "猫", "请", "保持", "，", "。"]
pieces = st.lists(st.sampled_from(ENGLISH + CHINESE), min_size=1, max_size=12).map("".join)


@given((pieces | st.text()).filter(str.strip))
def test_any_instruction_has_a_few_steps_that_each_name_something(instruction):
    steps = read_steps(instruction)
    assert 1 <= len(steps) <= MOST_STEPS
    assert all(step.kind in KINDS and (step.gone or step.new) for step in steps)


@pytest.mark.parametrize(
    ("instruction", "intent"),
    [
        ("Please remove the kettle from the image.", ("remove", "kettle", "")),
        ("Get rid of all the gulls near the pier", ("remove", "gulls", "")),
        ("Put a lantern next to the tent. Keep the rest.", ("add", "", "a lantern")),
        ("Swap the mug on the desk for a teapot", ("replace", "mug", "a teapot")),
        ("Change the season from spring to autumn.", ("replace", "spring", "autumn")),
        ("Change the red kite to green", ("replace", "red kite", "green kite")),
        ("Move the stool to the left", ("move", "", "stool")),
        ("Make the goat smile", ("other", "", "goat smile")),
        ("把猫换成狗", ("other", "", "把猫换成狗")),
    ],
)
def test_reads_what_should_go_and_what_should_come(instruction, intent):
    assert read_intent(instruction) == Intent(*intent)


words = st.sampled_from(
    ["remove", "add", "change", "the", "to", "from", "with", "image", "be", "let", ".", "cat", "all"]
)


@given((st.lists(words, min_size=1, max_size=8).map(" ".join) | st.text()).filter(str.strip))
def test_any_instruction_names_something(instruction):
    intent = read_intent(instruction)
    assert intent.kind in KINDS
    assert intent.gone or intent.new
