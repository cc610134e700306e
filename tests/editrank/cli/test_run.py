"""`editrank run` with each kind of model, and what `submit` makes of its record."""

import base64
import email
import io
import json
import sys
from http.server import BaseHTTPRequestHandler

import pytest
from PIL import Image

from editrank.evaluation.editors.endpoint import EndpointEditor
from leaderboard.accounts.tokens import create_token
from leaderboard.models import Submission
from tests.support.clock import Clock
from tests.support.files import noise, picture, write_benchmark
from tests.support.flows import drain
from tests.support.installation import Installation
from tests.support.loopback import LoopbackServer

RANDOM = "tests.support.editing:random_editor"


@pytest.fixture
def run(command, site, tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    cases = write_benchmark(tmp_path / "cases")

    def run(model, *flags, out="run", cases=cases):
        return command("run", model, "--benchmark", cases, "--out", tmp_path / out, *flags)

    return run


def pictures(folder):
    return {path.name: path.read_bytes() for path in folder.rglob("*.png")}


def test_a_pipeline_gives_the_same_outputs_for_a_seed_however_the_run_is_split(run, tmp_path):
    from tests.support.tiny_pipeline import save_instruct_pix2pix

    model = save_instruct_pix2pix(tmp_path / "TinyPix")
    flags = ("--steps", 2, "--set", "guidance_scale=3.5", "--set", "resolution=64")
    status, answer, _ = run(model, *flags, "--json", out="whole")
    assert status == 0
    assert answer["name"] == "TinyPix"
    settings = {"guidance_scale": 3.5, "resolution": 64, "num_inference_steps": 2}
    assert answer["settings"] == {"model": "TinyPix", "seed": 0, **settings}
    assert Image.open(tmp_path / "whole/outputs/TinyPix/images/add/0001.png").size == (96, 64)

    run(model, *flags, "--category", "remove", out="split")
    run(model, *flags, out="split")
    run(model, *flags, "--seed", 1, out="other")
    assert pictures(tmp_path / "whole") == pictures(tmp_path / "split") != pictures(tmp_path / "other")

    save_instruct_pix2pix(model, seed=1)
    assert "may not be this model's" in run(model, *flags, out="whole")[2]

    assert "--offload is for a GPU" in run(model, "--device", "cpu", "--offload", "model", out="typo")[2]
    assert "has no setting 'guidance'" in run(model, "--set", "guidance=3", out="typo")[2]
    assert "cannot be loaded as a diffusers pipeline" in run(tmp_path / "cases", out="typo")[2]


def test_a_function_is_seeded_and_a_change_of_settings_is_refused(run, tmp_path):
    status, out, _ = run(RANDOM, "--set", "strength=4", "--limit", 2)
    assert status == 0
    assert "2 of 2 cases" in out
    assert "--limit 2" in out

    assert "other settings (function=" in run(RANDOM, "--set", "strength=5")[2]
    run(RANDOM, "--set", "strength=4")
    run(RANDOM, "--set", "strength=4", out="again")
    assert pictures(tmp_path / "run") == pictures(tmp_path / "again")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["nowhere:edit"], "cannot be imported"),
        (["nowhere/json.py:dumps"], "cannot be imported"),
        ([RANDOM, "--device", "cpu"], "--device is for a diffusers pipeline"),
        ([RANDOM, "--set", "strength=1", "--set", "strength=2"], "strength is given twice"),
        ([RANDOM, "--steps", 1, "--set", "num_inference_steps=2"], "num_inference_steps is given twice"),
        ([RANDOM, "--no-masks"], "has no masks"),
        (["mine", "--endpoint", "http://127.0.0.1:1", "--set", "prompt=x"], "'prompt' cannot be set"),
        (["mine", "--endpoint", "http://127.0.0.1:1", "--set", "n=4"], "'n' must be 1"),
        (["tests.support.editing:nothing"], "has no function 'nothing'"),
        ([RANDOM, "--set", "power=1"], "unexpected keyword argument 'power'"),
        (["tests.support.editing:fails_on_removing"], "remove/0003: RuntimeError: out of memory"),
    ],
)
def test_what_goes_wrong_is_named(run, arguments, message):
    status, _, err = run(*arguments)
    assert status == 1
    assert message in err


def test_two_models_whose_files_have_the_same_name_are_not_mixed(run, tmp_path):
    for name, edit in (("grey", "image.convert('L')"), ("flip", "image.rotate(180)")):
        (tmp_path / name).mkdir()
        (tmp_path / name / "infer.py").write_text(f"def edit(image, instruction):\n    return {edit}\n")
    grey, flip = (f"{tmp_path}/{name}/infer.py:edit" for name in ("grey", "flip"))

    run(grey, "--limit", 1)
    assert "go on with resume=True (--resume)" in run(flip)[2]
    assert len(pictures(tmp_path / "run")) == 1

    assert run(grey)[0] == 0
    assert run(flip)[0] == 1
    assert run(flip, "--resume")[0] == 0


def test_a_mistake_beside_overwrite_deletes_nothing(run, tmp_path):
    run(RANDOM)
    assert run(RANDOM, "--set", "power=1", "--overwrite")[0] == 1
    assert len(pictures(tmp_path / "run")) == 4


def test_a_table_with_other_columns_is_read_with_the_flags_of_an_import(run, tmp_path):
    table = tmp_path / "cases/edits.csv"
    table.write_text("id,wish,source\n1,Add a café 1,source/add-0001.png\n", "cp1252")
    flags = ["--encoding", "cp1252", "--column", "instruction=wish"]

    assert "--encoding" in run(RANDOM, cases=table)[2]
    status, out, _ = run(RANDOM, *flags, cases=table)
    assert status == 0
    assert " ".join(flags) in out


def test_the_flags_for_a_table_are_refused_for_an_imported_benchmark(run, board):
    assert "toy is imported already" in run(RANDOM, "--split", "dev", cases="toy")[2]


def test_score_leaves_out_hidden_cases(run, command, fake, tmp_path):
    table = tmp_path / "cases/cases.jsonl"
    table.write_text(table.read_text().replace('"id": "0002"', '"id": "0002", "hidden": true'))
    run(RANDOM)

    [model] = command("score", tmp_path / "run", "--benchmark", table.parent, "--judge", "fake", "--json")[1]["models"]
    assert len(pictures(tmp_path / "run")) == 4
    assert [case["id"] for case in model["cases"]] == ["0001", "0003", "0004"]


@pytest.fixture
def masked(tmp_path):
    """A benchmark of one case, whose mask marks the left half."""
    mask = Image.new("L", noise().size)
    mask.paste(255, (0, 0, mask.width // 2, mask.height))
    mask.save(tmp_path / "mask.png")
    noise().save(tmp_path / "room.png")
    table = tmp_path / "masked.csv"
    table.write_text("id,instruction,source,mask\n1,Add a lamp.,room.png,mask.png\n")
    return table


def test_a_model_that_takes_no_mask_is_said_to_run_without(run, masked, caplog):
    assert run(RANDOM, cases=masked)[0] == 0
    assert "runs without the masks" in caplog.text


def test_a_function_may_require_the_mask(run, masked, tmp_path):
    (tmp_path / "paint.py").write_text("def edit(image, instruction, mask):\n    return mask\n")
    assert run(f"{tmp_path}/paint.py:edit", cases=masked)[0] == 0


class ImageEdits(BaseHTTPRequestHandler):
    """Answers as OpenAI's route does. It declines one case, and gives one picture by its address."""

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        message = email.message_from_bytes(f"Content-Type: {self.headers['Content-Type']}\n\n".encode() + body)
        form = {
            part.get_param("name", header="Content-Disposition"): part.get_payload(decode=True)
            for part in message.get_payload()
        }
        self.server.calls.append((self.path, self.headers["Authorization"], form))

        if self.server.answers:
            self.answer(*self.server.answers.pop(0))
        elif self.headers["Authorization"] != "Bearer right":
            self.answer(401, {"error": {"message": "Wrong key."}})
        elif form["prompt"].endswith(b"4"):
            self.answer(400, {"error": {"message": "Declined."}})
        elif form["prompt"].endswith(b"3"):
            self.answer(200, {"data": [{"url": f"http://127.0.0.1:{self.server.server_port}/picture"}]})
        else:
            self.answer(200, {"data": [{"b64_json": base64.b64encode(picture(5)).decode()}]})

    def do_GET(self):
        self.answer(200, picture(2))

    def answer(self, status, content, retry_after="0"):
        self.send_response(status)
        self.send_header("Retry-After", retry_after)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(content if isinstance(content, bytes) else json.dumps(content).encode())


@pytest.fixture
def server(monkeypatch):
    """The stand-in endpoint. It gives the `answers` that a test has queued before its usual ones."""
    monkeypatch.setenv("EDITRANK_EDITOR_KEY", "right")
    with LoopbackServer(ImageEdits) as server:
        server.calls = []
        server.answers = []
        server.flags = ("--endpoint", f"http://127.0.0.1:{server.server_port}/v1")
        yield server


def test_an_endpoint_gets_the_mask_with_its_area_transparent(run, server, masked):
    run("painter-1", *server.flags, cases=masked)
    run("painter-1", *server.flags, "--no-masks", cases=masked, out="without")
    with_mask, without_mask = (form for _, _, form in server.calls)

    alpha = Image.open(io.BytesIO(with_mask["mask"])).getchannel("A")
    assert alpha.size == noise().size
    assert alpha.getpixel((0, 0)) == 0
    assert alpha.getpixel((alpha.width - 1, 0)) == 255
    assert "mask" not in without_mask


DATA_ADDRESS = f"data:image/png;base64,{base64.b64encode(picture(2)).decode()}"


@pytest.mark.parametrize("given", [{"url": DATA_ADDRESS}, {"b64_json": DATA_ADDRESS}, {"url": "/files/1.png"}])
def test_an_endpoint_may_give_its_picture_in_other_forms(run, server, tmp_path, given):
    server.answers = [(200, {"data": [given]})]
    run("painter-1", *server.flags, "--limit", 1)
    assert list(pictures(tmp_path / "run").values()) == [picture(2)]


def test_an_endpoints_retry_after_is_waited_for(run, server, masked, monkeypatch):
    clock = Clock(monkeypatch)
    server.answers = [(429, {"error": {"message": "Slow down."}}, "180")]

    assert run("painter-1", *server.flags, cases=masked)[0] == 0
    assert clock.elapsed >= 180


def test_another_checkpoint_behind_ones_own_server_is_refused(run, server, masked):
    run("painter-1", *server.flags, cases=masked)
    assert run("painter-1", *server.flags, cases=masked)[0] == 0

    server.answers = [(200, {"data": [{"url": DATA_ADDRESS}]})]
    assert "may not be this model's" in run("painter-1", *server.flags, cases=masked)[2]


def test_a_hosted_service_resumes_without_a_paid_check(run, server, masked, monkeypatch):
    stand_in = EndpointEditor("painter-1", server.flags[1], {}).load()
    monkeypatch.setattr(EndpointEditor, "load", lambda editor: stand_in)

    for _ in range(2):
        assert run("painter-1", "--endpoint", "https://one.example/v1", cases=masked)[0] == 0
    assert len(server.calls) == 1

    server.answers = [(200, {"data": [{"url": DATA_ADDRESS}]})]
    assert "may not be this model's" in run("painter-1", "--endpoint", "https://two.example/v1", cases=masked)[2]


def test_an_endpoint_gets_each_case_and_never_openais_key(run, server, tmp_path, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "for-openai")
    monkeypatch.delenv("EDITRANK_EDITOR_KEY")
    flags = (*server.flags, "--set", "quality=high", "--json")
    assert "refused the key" in run("painter-1", *flags)[1]["error"]
    assert [key for _, key, _ in server.calls] == ["Bearer none"]

    monkeypatch.setenv("EDITRANK_EDITOR_KEY", "right")
    status, answer, _ = run("painter-1", *flags)

    path, _, form = server.calls[1]
    assert path == "/v1/images/edits"
    assert form["model"] == b"painter-1"
    assert form["quality"] == b"high"
    assert form["image"][:4] == b"\x89PNG"
    assert status == 1
    assert list(answer["errors"]) == ["remove/0004"]
    assert pictures(tmp_path / "run") == {"0001.png": picture(5), "0002.png": picture(5), "0003.png": picture(2)}


def test_submit_gives_each_entry_the_settings_of_its_own_run(command, live_server, board, ada, tmp_path, monkeypatch):
    monkeypatch.setenv("EDITRANK_TOKEN", create_token(ada, "x")[1])
    monkeypatch.setattr("editrank.client.submitting.sleep", lambda seconds: drain())
    for name, seed in (("First", 1), ("Second", 2)):
        command("run", RANDOM, "--benchmark", "toy", "--out", tmp_path / "run", "--name", name, "--seed", seed)

    assert command("submit", tmp_path / "run", "--benchmark", "toy", "--site", live_server.url)[0] == 0
    assert dict(Submission.objects.values_list("editor__name", "settings")) == {
        "First": f"function={RANDOM}, seed=1",
        "Second": f"function={RANDOM}, seed=2",
    }


def test_run_validate_and_submit_make_no_data_folder(live_server, board, ada, tmp_path):
    machine = Installation(tmp_path / "data", EDITRANK_TOKEN="wrong", XDG_CACHE_HOME=str(tmp_path / "cache"))
    (tmp_path / "model.py").write_text("def edit(image, instruction):\n    return image.rotate(5)\n")

    assert (
        machine.run("run", "model.py:edit", "--benchmark", "toy", "--site", live_server.url, "--out", "run").returncode
        == 0
    )
    assert machine.run("validate", "run", "--benchmark", "./toy").returncode == 0
    assert "token" in machine.run("submit", "run", "--benchmark", "toy", "--site", live_server.url).stderr
    assert not machine.folder.exists()


def test_score_takes_the_benchmark_from_a_site(command, live_server, board, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    command("run", RANDOM, "--benchmark", "toy", "--out", tmp_path / "run")
    score = ("score", tmp_path / "run", "--benchmark", "toy", "--judge", "fake", "--json")

    _, downloaded, _ = command(*score, "--site", live_server.url)
    _, imported, _ = command(*score)
    assert downloaded["version"] is None
    assert downloaded["models"] == imported["models"]
