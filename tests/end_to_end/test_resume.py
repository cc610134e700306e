import math
import random
import zipfile

import pytest
from playwright.sync_api import expect

from tests.end_to_end.steps import sign_up
from tests.support.files import outputs, write_benchmark, zipped
from tests.support.installation import Installation, wait_until
from tests.support.wire import Wire

DROP = """() => {
  const dataTransfer = new DataTransfer();
  dataTransfer.items.add(new File(["Rar!....."], "dropped.rar"));
  document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
}"""


@pytest.mark.slow
def test_a_cut_upload_goes_on_after_a_reload_without_sending_its_first_half_again(page, tmp_path):
    site, archive = Installation(tmp_path / "site", EDITRANK_STARTER="false"), tmp_path / "big.zip"
    archive.write_bytes(zipped({"log.bin": random.Random(0).randbytes(40 * 10**6)} | outputs(), zipfile.ZIP_STORED))
    size = archive.stat().st_size
    for name in ("another", "toy"):
        assert site.run("import_benchmark", write_benchmark(tmp_path / name)).returncode == 0

    def choose_and_send():
        page.get_by_label("Archive of outputs").set_input_files(archive)
        page.get_by_role("button", name="Upload and check").click()

    with site.serving(), Wire(int(site.url.rpartition(":")[2]), cut_after=size // 2) as wire:
        sign_up(page, wire)
        page.wait_for_url("**/uploads/new/")
        page.evaluate(DROP)
        page.get_by_role("button", name="Upload and check").click()
        expect(page.get_by_text("dropped.rar is a RAR archive")).to_be_visible()

        page.get_by_label("Benchmark").select_option(label="toy v1 (English)")
        choose_and_send()
        expect(page.get_by_text("Alpha: found 4 of 4 outputs")).to_be_visible()
        expect(page.get_by_text("The connection is lost")).to_be_visible()
        wait_until(lambda: site.query("select received from leaderboard_upload")[0][0] > 0.48 * size, 30)
        page.goto("about:blank")

        wire.sent, wire.cut_after = 0, math.inf
        page.goto(f"{wire.url}/uploads/new/?benchmark=another")
        expect(page.get_by_text("% uploaded to toy")).to_be_visible()
        choose_and_send()
        expect(page.get_by_text("4 of 4 matched")).to_be_visible()
        assert 0.49 * size < wire.sent < 0.52 * size
