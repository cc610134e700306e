"""One fingerprint must give the same scores on any processor. Other instruction sets stand in for other processors."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from PIL import Image, ImageOps
from skimage import data

from editrank.agreement.sets import Item, bytes_medium
from editrank.judges.base import Options
from editrank.judges.lite import SHIPPED, lite_student
from editrank.judges.students import Student
from tests.support.files import encoded, noise
from tests.support.requests import PROTOCOL, quiet

#: Each library under `lite` is held to the oldest instructions that it has code for.
OLD_PROCESSOR = {
    "ATEN_CPU_CAPABILITY": "default",
    "ONEDNN_MAX_CPU_ISA": "SSE41",
    "MKL_ENABLE_INSTRUCTIONS": "SSE4_2",
    "MKL_CBWR": "COMPATIBLE",
    "OPENBLAS_CORETYPE": "Nehalem",
    "NPY_DISABLE_CPU_FEATURES": "X86_V3 X86_V4 AVX512_ICL AVX512_SPR",
    "JSIMD_FORCENONE": "1",
}


def edits():
    photo = Image.fromarray(data.astronaut())
    tiny = photo.resize((64, 64))
    patched = tiny.copy()
    patched.paste("red", (20, 20, 44, 44))
    flat = Image.new("RGB", (64, 64), "grey")
    return [
        ("Add a red box.", tiny, patched),
        ("Add a red box.", flat, noise()),
        ("Zoom in.", flat, flat),
        ("Mirror the image.", tiny, ImageOps.mirror(patched)),
    ]


def print_scores(student_folder, scratch):
    judge = lite_student(Student.read(student_folder), Options({}, scratch)).load(quiet)
    items = [
        Item(text, bytes_medium(encoded(source)), bytes_medium(encoded(output))) for text, source, output in edits()
    ]
    outcomes = judge.judge([item.requests(PROTOCOL)[0] for item in items])
    json.dump([score for outcome in outcomes for score in outcome.scores.values()], sys.stdout)


def scores_in_a_new_process(student_folder, scratch, variables):
    command = [sys.executable, "-m", __name__, student_folder, scratch]
    done = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


@pytest.mark.weights
@pytest.mark.slow
def test_an_old_processor_gives_the_same_scores(tmp_path):
    here = scores_in_a_new_process(SHIPPED, tmp_path / "here", {})
    there = scores_in_a_new_process(SHIPPED, tmp_path / "there", OLD_PROCESSOR)
    assert there == pytest.approx(here, abs=0.02)


if __name__ == "__main__":
    print_scores(*map(Path, sys.argv[1:]))
