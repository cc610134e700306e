import io
import struct

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageCms

from editrank.errors import NotInstalledError
from editrank.media.decode import UnreadableError, decode
from editrank.media.sandbox import DECODE_SECONDS, SandboxPool
from tests.support.files import encoded, noise


def read(data):
    return decode(io.BytesIO(data))


@pytest.mark.parametrize(
    ("kind", "options"), [("PNG", {}), ("BMP", {}), ("TIFF", {}), ("WEBP", {"lossless": True})], ids=str
)
@pytest.mark.parametrize("mode", ["RGB", "RGBA"])
def test_lossless_formats_give_the_same_pixels(kind, options, mode):
    assert read(encoded(noise().convert(mode), kind, **options)).tobytes() == noise().tobytes()


@pytest.mark.parametrize("kind", ["PNG", "TIFF"])
def test_exif_rotation_is_applied(kind):
    exif = Image.Exif()
    exif[0x0112] = 6
    assert read(encoded(noise().rotate(90, expand=True), kind, exif=exif)).tobytes() == noise().tobytes()


@pytest.mark.parametrize(
    ("image", "options"),
    [
        (Image.new("RGBA", (4, 4), (9, 9, 9, 0)), {}),
        (Image.new("LA", (4, 4), (9, 0)), {}),
        (Image.new("P", (4, 4), 0), {"transparency": 0}),
        (Image.new("RGB", (4, 4), (9, 9, 9)), {"transparency": (9, 9, 9)}),
    ],
    ids=["RGBA", "LA", "palette", "colour key"],
)
def test_transparency_lies_on_white(image, options):
    assert read(encoded(image, **options)).getpixel((0, 0)) == (255, 255, 255)


@pytest.mark.parametrize(("mode", "kind"), [("I;16", "PNG"), ("I;16", "TIFF"), ("I;16B", "TIFF")])
def test_sixteen_bit_grey_keeps_its_tone(mode, kind):
    image = Image.frombytes(mode, (1, 1), (0x6420).to_bytes(2, "big" if mode == "I;16B" else "little"))
    assert read(encoded(image, kind)).getpixel((0, 0)) == (100, 100, 100)


def test_cmyk_becomes_rgb():
    red = encoded(Image.new("CMYK", (8, 8), (0, 255, 255, 0)), "JPEG")
    assert read(red).getpixel((0, 0)) == pytest.approx((255, 0, 0), abs=2)


SRGB = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()


def test_a_colour_profile_is_applied():
    swapped = SRGB.replace(b"rXYZ", b"____").replace(b"bXYZ", b"rXYZ").replace(b"____", b"bXYZ")
    swapped = swapped.replace("sRGB".encode("utf-16-be"), "sBGR".encode("utf-16-be"))
    blue = read(encoded(Image.new("RGB", (2, 2), "red"), icc_profile=swapped))
    assert blue.getpixel((0, 0)) == pytest.approx((0, 0, 255), abs=2)


@pytest.mark.parametrize("profile", [SRGB, b"damaged"], ids=["sRGB", "damaged"])
def test_an_srgb_or_damaged_profile_changes_nothing(profile):
    assert read(encoded(noise(), icc_profile=profile)).tobytes() == noise().tobytes()


def huge(side):
    data = bytearray(encoded(noise(), "BMP"))
    data[18:26] = struct.pack("<ii", side, side)
    return bytes(data)


@pytest.mark.parametrize(
    ("data", "reason"),
    [
        (b"", "is empty"),
        (b"just some text", "is not a PNG"),
        (encoded(noise())[:2000], "cut short"),
        (encoded(noise(), "JPEG")[:900], "cut short"),
        (encoded(noise(), "WEBP")[:300], "cut short"),
        (huge(9000), "64 megapixels"),
        (huge(60000), "64 megapixels"),
        (encoded(Image.new("F", (2, 2)), "TIFF"), "32-bit"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_says_why_a_file_is_no_picture(data, reason):
    with pytest.raises(UnreadableError, match=reason):
        read(data)


@given(st.sampled_from(["PNG", "JPEG", "WEBP", "BMP"]), st.integers(0, 600), st.binary(min_size=1, max_size=2))
def test_damage_gives_a_picture_or_a_reason(kind, place, junk):
    data = encoded(noise(), kind)
    try:
        outcome = read(data[:place] + junk + data[place + len(junk) :]).mode
    except UnreadableError:
        outcome = "refused"
    assert outcome in ("RGB", "refused")


def test_a_slow_decode_is_killed_and_the_next_file_still_works(monkeypatch):
    monkeypatch.setitem(DECODE_SECONDS, "image", 0)
    with SandboxPool() as sandbox:
        with pytest.raises(UnreadableError, match="takes over 0 seconds"):
            sandbox.examine(io.BytesIO(encoded(Image.new("RGB", (4000, 4000)))))
        assert sandbox.has_stopped
        monkeypatch.setitem(DECODE_SECONDS, "image", 60)
        assert sandbox.examine(io.BytesIO(encoded(noise()))).width == 48


def test_a_file_over_the_size_limit_is_not_read_to_its_end(monkeypatch):
    monkeypatch.setattr("editrank.media.sandbox.MAX_FILE_BYTES", 10**6)
    stream = io.BytesIO(bytes(10**7))
    with SandboxPool() as sandbox, pytest.raises(UnreadableError, match="limit of 1 MB"):
        sandbox.examine(stream)
    assert stream.tell() < 10**7


def test_a_missing_decoder_is_no_fault_of_the_file(tmp_path, monkeypatch):
    (tmp_path / "sitecustomize.py").write_text("import sys\nsys.modules['pillow_heif'] = None\n")
    monkeypatch.setattr("editrank.media.sandbox._FEW_THREADS", {"PYTHONPATH": str(tmp_path)})  # the child's variables

    with SandboxPool() as pool, pytest.raises(NotInstalledError, match="pillow_heif"):
        pool.examine(io.BytesIO(b"\0\0\0\x18ftypheic"))
