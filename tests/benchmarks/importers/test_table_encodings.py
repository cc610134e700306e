"""Small tables in the encodings that spreadsheets save around the world."""

# ruff: noqa: RUF001

import chardet
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.importers.decoding import decode_file
from benchmarks.importers.folder import read_dataset

INSTRUCTIONS = {
    "French": ("cp1252", ["Très", "Rends le ciel très bleu", "Ajoute un café", "Colorie la bière", "Lumière douce"]),
    "German": ("cp1252", ["Größe", "Größe ändern", "Mach den Himmel grün", "Entferne die Straße"]),
    "English": ("cp1252", ["Write “Café” on the sign.", "Don’t move it", "Rotate by 90°", "Add a 5 € tag"]),
    "Iberian": ("cp1252", ["decoração", "Añade un niño", "Pon el cielo más azul"]),
    "Mac": ("mac-roman", ["Add a café sign.", "Größe ändern", "Rends le ciel très bleu"]),
    "Turkish": ("cp1254", ["kırmızı", "Arabayı kırmızı yap", "Gökyüzünü değiştir"]),
    "Polish": ("cp1250", ["Usuń tło", "Zmień kolor na żółty", "Powiększ zdjęcie"]),
    "Russian": ("cp1251", ["небо", "Сделай небо синим", "Удали фон"]),
    "Chinese": ("gbk", ["把天空变成蓝色", "删除背景", "添加一只猫"]),
    "Traditional Chinese": ("big5", ["把天空變成藍色", "刪除背景"]),
    "Japanese": ("cp932", ["空", "空を青くして", "背景を削除"]),
    "Korean": ("cp949", ["하늘", "하늘을 파랗게 바꿔", "배경 제거"]),
}


def imported(folder, instructions, encoding):
    rows = [f"{number},add,{instruction},{number}.png" for number, instruction in enumerate(instructions)]
    (folder / "cases.csv").write_bytes("\n".join(["id,category,instruction,source", *rows]).encode(encoding))
    return read_dataset(folder)


@pytest.mark.parametrize("language", INSTRUCTIONS)
def test_a_table_of_one_row_is_read_and_its_encoding_is_named(tmp_path, language):
    encoding, instructions = INSTRUCTIONS[language]
    for instruction in instructions:
        dataset = imported(tmp_path, [instruction], encoding)
        assert dataset.records[0].instruction == instruction
        [notice] = dataset.notices
        assert notice.startswith("cases.csv was read as")


@pytest.mark.parametrize("language", INSTRUCTIONS)
def test_a_few_rows_below_much_english_are_read(language):
    encoding, instructions = INSTRUCTIONS[language]
    text = "1,add,Make the sky blue,1.png\n" * 900 + "\n".join(instructions)
    assert decode_file("cases.csv", text.encode(encoding)).text.splitlines()[900:] == instructions


@pytest.mark.parametrize("instruction", ["Make it naïve", "Price £5 – new"])
def test_a_table_with_too_little_to_go_by_imports_and_shows_what_was_read(tmp_path, instruction):
    dataset = imported(tmp_path, [instruction], "cp1252")
    word = next(word for word in dataset.records[0].instruction.split() if not word.isascii())
    assert word in dataset.notices[0]
    assert read_dataset(tmp_path, "cp1252").records[0].instruction == instruction


@given(st.text(st.characters(codec="utf-8", exclude_characters="\0\r\x1a\ufeff")), st.sampled_from(["utf-8", "utf-16"]))
def test_unicode_is_never_taken_for_a_code_page(text, encoding):
    file = decode_file("cases.csv", f"id,{text}".encode(encoding))
    assert file.text == f"id,{text}"
    assert bool(file.guessed_encoding) == (encoding == "utf-16")


def test_an_import_detects_the_encoding_once(tmp_path, monkeypatch):
    samples = []
    detect = chardet.detect
    monkeypatch.setattr(chardet, "detect", lambda data, **options: samples.append(data) or detect(data, **options))
    imported(tmp_path, ["Größe"], "cp1252")
    assert len(samples) == 1
