"""What people's tools really save: ComfyUI's names, newer picture formats, other zips, and failed or joined outputs."""

import io
import struct
import tracemalloc
import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageOps
from pillow_heif import register_heif_opener
from skimage import data

from editrank.errors import RefusalError
from editrank.media.decode import UnreadableError, decode
from editrank.media.facts import Facts, Kind, suffix_of
from editrank.media.similarity import distance, sketch
from editrank.media.video import Clip
from editrank.outputs.archives import open_zip
from editrank.outputs.bundles import Limits
from editrank.outputs.check import check_bundle
from editrank.outputs.report import Expected, Target
from tests.support.archives import match_paths
from tests.support.files import encoded, zipped

register_heif_opener()  # to write such files

TARGETS = [Target(1, "7", "add"), Target(2, "8", "add")]
PICTURES = Expected(TARGETS)
VIDEOS = Expected(TARGETS, kind=Kind.VIDEO)
CAT = Image.fromarray(data.chelsea()).resize((150, 100))
COFFEE = Image.fromarray(data.coffee()).resize((150, 100))


def matched(paths, expected):
    report = match_paths(paths, expected, "out.zip")
    return {model.name: [match.path for match in model.matched] for model in report.models}


@pytest.mark.parametrize("name", ["add/7_00001_.png", "add/7_00012.png", "7_00001_.png"])
def test_comfyuis_counter_is_dropped(name):
    assert matched([f"Mine/{name}"], PICTURES) == {"Mine": [f"Mine/{name}"]}


def test_an_id_that_ends_like_a_counter_keeps_its_ending():
    expected = Expected([Target(1, "7", "add"), Target(2, "7_00001", "add")])
    [model] = match_paths(["Mine/add/7_00001.png"], expected, "out.zip").models
    assert model.matched[0].target.case == 2


def test_two_tries_at_one_case_and_files_without_an_id_are_named():
    paths = ["Mine/add/7_00001_.png", "Mine/add/7_00002_.png", "Mine/add/ComfyUI_00008_.png"]
    twice, unnamed = match_paths(paths, PICTURES, "out.zip").all_problems()
    assert "keep only one" in twice.reason
    assert "filename_prefix" in unnamed.reason


@pytest.mark.parametrize("beside", ["7_00001.png", "7_00001-audio.mp4", "7.gif", "7.webp"])
def test_what_is_saved_beside_a_video_is_ignored(beside):
    assert matched([f"Mine/add/{beside}", "Mine/add/7_00001.mp4"], VIDEOS) == {"Mine": ["Mine/add/7_00001.mp4"]}


@pytest.mark.parametrize("folder", ["Mine", "Mine/add"])
def test_folders_of_frames_are_recognised(folder):
    expected = Expected([Target(number, str(number), "add") for number in range(25)], kind=Kind.VIDEO)
    frames = [f"{folder}/{case}/{frame:05}.png" for case in range(25) for frame in range(3)]
    report = match_paths(frames, expected, "out.zip")
    assert report.models == []
    assert "folders of frames" in report.hints[0]

    with_videos = [*frames, *(f"{folder}/{case}.mp4" for case in range(25))]
    assert match_paths(with_videos, expected, "out.zip").ok


@pytest.mark.parametrize(("folder", "model"), [("", "out"), ("Mine/", "Mine"), ("outputs/Mine/images/", "Mine")])
def test_a_benchmark_with_one_category_takes_a_flat_folder(folder, model):
    paths = [f"{folder}7.png", f"{folder}8.png"]
    assert matched(paths, PICTURES) == {model: paths}


def test_pie_benchs_layout_names_each_method():
    paths = [f"output/{method}/annotation_images/add/7.png" for method in ("A", "B")]
    assert list(matched(paths, PICTURES)) == ["A", "B"]


@pytest.mark.parametrize(("kind", "suffix"), [("AVIF", "avif"), ("HEIF", "heic"), ("GIF", "gif")])
def test_newer_and_older_stills_decode(kind, suffix):
    content = encoded(CAT, kind)
    assert suffix_of(content[:12]) == suffix
    assert distance(sketch([decode(io.BytesIO(content))]), sketch([CAT])) < 25
    with pytest.raises(UnreadableError):
        decode(io.BytesIO(content[: len(content) // 2]))


@pytest.mark.parametrize("kind", ["AVIF", "HEIF"])
def test_a_phones_rotation_is_applied_once(kind):
    exif = Image.Exif()
    exif[0x0112] = 6
    upright = decode(io.BytesIO(encoded(CAT, kind, exif=exif.tobytes())))
    assert distance(sketch([upright]), sketch([CAT.rotate(-90, expand=True)])) < 25


def test_an_animated_gif_is_no_picture():
    with pytest.raises(UnreadableError, match="animated GIF"):
        decode(io.BytesIO(encoded(CAT, "GIF", save_all=True, append_images=[COFFEE])))


@pytest.mark.parametrize("kind", ["WEBP", "PNG"])
def test_an_animation_is_a_video(kind):
    frames = [Image.new("RGB", (32, 24), (20 * step, 0, 0)) for step in range(8)]
    content = encoded(frames[0], kind, save_all=True, append_images=frames[1:], duration=125, lossless=True)
    clip = Clip(lambda: io.BytesIO(content))
    assert clip.timeline.seconds == pytest.approx(1)
    assert [frame.getpixel((0, 0))[0] for frame in clip.frames([0, 3, 3, 7])] == [0, 60, 60, 140]

    with pytest.raises(UnreadableError, match="cut short"):
        list(Clip(lambda: io.BytesIO(content[:-60])).frames())
    slow = encoded(frames[0], kind, save_all=True, append_images=frames[1:], duration=20_000)
    with pytest.raises(UnreadableError, match="longer than the limit"):
        list(Clip(lambda: io.BytesIO(slow)).frames())


def only_member(content):
    [member] = open_zip(io.BytesIO(content), "out.zip", Limits()).members
    return member


@pytest.mark.parametrize("method", [zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA])
class TestOtherPacking:
    @given(content=st.binary(max_size=300), times=st.integers(1, 500))
    def test_a_member_comes_out_as_it_went_in(self, method, content, times):
        with only_member(zipped({"a": content * times}, method)).open() as stream:
            assert stream.read() == content * times

    @given(place=st.integers(31, 400))
    def test_a_damaged_byte_never_gives_other_content(self, method, place):
        content = encoded(CAT.resize((30, 20)))
        damaged = bytearray(zipped({"a": content}, method))
        damaged[place] ^= 0x55
        try:
            with only_member(damaged).open() as stream:
                found = stream.read()
        except UnreadableError:
            return
        assert found == content

    def test_a_bomb_that_lies_about_its_size_takes_little_memory(self, method):
        bomb = bytearray(zipped({"a": bytes(20_000_000)}, method))
        struct.pack_into("<I", bomb, bomb.rfind(b"PK\x01\x02") + 24, 1000)
        tracemalloc.start()
        with pytest.raises(UnreadableError, match="damaged"), only_member(bomb).open() as stream:
            stream.read()
        _, peak = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        assert peak < 5_000_000


def test_each_part_of_a_split_zip_says_what_it_is():
    whole = zipped({"Mine/add/7.png": encoded(CAT)})
    last = bytearray(whole[500:])
    last[-18] = 1
    parts = {
        "out.zip": last,
        "first": b"PK\x07\x08" + whole[:500],
        "out.z02": whole[99:500],
        "out.zip.001": whole[:500],
    }
    for name, content in parts.items():
        with pytest.raises(RefusalError, match=f"{name} is one part of a split zip"):
            open_zip(io.BytesIO(content), name, Limits())


def joined(*panels, gap=0, stacked=False):
    width, height = panels[0].size
    length = len(panels) * ((height if stacked else width) + gap) - gap
    whole = Image.new("RGB", (width, length) if stacked else (length, height), "white")
    for index, panel in enumerate(panels):
        whole.paste(panel, (0, index * (height + gap)) if stacked else (index * (width + gap), 0))
    return whole


def test_joined_and_blank_outputs_are_flagged():
    edit = ImageOps.invert(CAT)
    flags = [
        (joined(CAT, edit), "is twice as wide as its source, and its left half is the source"),
        (
            joined(edit, CAT, gap=4).resize((608, 200)),
            "is twice as wide as its source, and its right half is the source",
        ),
        (joined(CAT, edit, stacked=True), "is twice as tall as its source, and its top half is the source"),
        (joined(COFFEE, CAT, edit), "is three times as wide as its source, and its panel 2 of 3 is the source"),
        (Image.new("RGB", (99, 99)), "is blank: it shows a single colour"),
        (Image.new("RGBA", (64, 64), (9, 9, 9, 0)), "is blank: it shows a single colour"),
        (joined(COFFEE, edit), ""),
        (edit.resize((300, 100)), ""),
    ]
    targets = [Target(number, str(number), "add") for number in range(len(flags))]
    sources = {target.case: Facts("", 0, *CAT.size) for target in targets}
    expected = Expected(targets, sources=sources, source_sketch=lambda case: sketch([CAT]))
    files = {f"Mine/add/{number}.png": encoded(output) for number, (output, _) in enumerate(flags)}

    [model] = check_bundle(open_zip(io.BytesIO(zipped(files)), "out.zip", Limits()), expected, Limits()).models
    assert [match.warning for match in model.matched] == [flag for _, flag in flags]
