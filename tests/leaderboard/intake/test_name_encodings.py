"""Archives whose names are in the code page of the Windows that made them."""

# ruff: noqa: RUF001

import io
import tarfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from leaderboard.intake.bundles import open_archive
from leaderboard.intake.limits import Limits
from leaderboard.intake.names import encoding_of
from tests.support.archives import raw_zip, tarred

MODELS = {
    "gbk": ["模型", "我的模型", "编辑模型", "图像编辑", "豆包", "即梦", "新建文件夹", "Qwen图像", "outputs - 副本"],
    "big5": ["編輯模型", "新增資料夾"],
    "cp932": ["編集モデル", "モデル", "新しいフォルダー", "結果", "画像編集"],
    "cp866": ["Модель", "Новая папка", "Результаты", "тест"],
    "cp857": ["Yeni klasör", "Çıktılar", "kırmızı"],
    "cp852": ["Mój model", "Zdjęcia", "Wyjście"],
    "cp437": ["Café", "Cafés", "Éditeur", "Grüße", "Modèle", "Größe", "Übung", "Niño"],
}
PACKERS = {
    "zip": lambda files, encoding: raw_zip(files, encoding=encoding),
    "tar": lambda files, encoding: tarred(files, "w", encoding=encoding, format=tarfile.GNU_FORMAT),
}


def opened(content):
    with open_archive(io.BytesIO(content), "out", Limits()) as bundle:
        return bundle


@pytest.mark.parametrize(("packer", "slash"), [("zip", "/"), ("zip", "\\"), ("tar", "/")])
@pytest.mark.parametrize("encoding", MODELS)
def test_a_models_name_is_read_and_marked_as_guessed(encoding, packer, slash):
    for model in MODELS[encoding]:
        paths = [f"outputs/{model}/images/add/{number:04}.png" for number in range(10)]
        bundle = opened(PACKERS[packer]({path.replace("/", slash): b"" for path in paths}, encoding))
        assert [member.path for member in bundle.members] == paths
        assert bundle.guessed_encoding


def test_korean_names_are_misread_but_open_and_are_marked_as_guessed():
    bundle = opened(raw_zip({"편집 모델/add/1.png": b""}, encoding="cp949"))
    assert bundle.members[0].path.endswith("/add/1.png")
    assert bundle.guessed_encoding


@given(st.lists(st.text(st.characters(codec="utf-8"))))
def test_utf8_is_never_taken_for_a_code_page(names):
    assert encoding_of([name.encode() for name in names]) == "utf-8"


@given(st.binary(min_size=1, max_size=20))
def test_any_bytes_are_a_name(name):
    path = (b"m" + name.replace(b"\0", b"") + b"m/1.png").replace(b"..", b"").decode("latin-1")
    assert len(opened(raw_zip({path: b""}, encoding="latin-1")).members) == 1
