"""`editrank run` with each kind of model, and what `submit` makes of its record."""

import base64
import email
import inspect
import json
import sys
from http.server import BaseHTTPRequestHandler

import pytest
from PIL import Image

from editrank.library.editors.pipeline import usual_arguments
from leaderboard.accounts.tokens import create_token
from leaderboard.models import Submission
from tests.support.files import noise, picture, write_benchmark
from tests.support.flows import drain
from tests.support.installation import Installation
from tests.support.loopback import LoopbackServer

RANDOM = "tests.support.editing:random_editor"


@pytest.fixture
def run(command, site, tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    cases = write_benchmark(tmp_path / "cases")

    def run(model, *flags, out="run"):
        return command("run", model, "--benchmark", cases, "--out", tmp_path / out, *flags)

    return run


def pictures(folder):
    return {path.name: path.read_bytes() for path in folder.rglob("*.png")}


def test_a_pipeline_gives_the_same_outputs_for_a_seed_however_the_run_is_split(run, tmp_path):
    from tests.support.tiny_pipeline import save_instruct_pix2pix

    model = save_instruct_pix2pix(tmp_path / "TinyPix")
    flags = ("--steps", 2, "--set", "guidance_scale=3.5")
    status, answer, _ = run(model, *flags, "--json", out="whole")
    assert (status, answer["name"]) == (0, "TinyPix")
    assert answer["settings"] == {"model": "TinyPix", "seed": 0, "guidance_scale": 3.5, "num_inference_steps": 2}
    assert Image.open(tmp_path / "whole/outputs/TinyPix/images/add/0001.png").size == (48, 32)

    run(model, *flags, "--category", "remove", out="split")
    run(model, *flags, out="split")
    run(model, *flags, "--seed", 1, out="other")
    assert pictures(tmp_path / "whole") == pictures(tmp_path / "split") != pictures(tmp_path / "other")

    assert "has no setting 'guidance'" in run(model, "--set", "guidance=3", out="typo")[2]
    assert "cannot be loaded as a diffusers pipeline" in run(tmp_path / "cases", out="typo")[2]


@pytest.mark.parametrize("name", ["FluxKontextPipeline", "QwenImageEditPipeline", "QwenImageEditPlusPipeline"])
def test_the_large_pipelines_take_the_arguments_that_they_are_given(name):
    import diffusers

    pipeline_class = getattr(diffusers, name)
    arguments = usual_arguments(object.__new__(pipeline_class), noise())
    assert arguments
    assert {"prompt", "image", "generator", *arguments} <= set(inspect.signature(pipeline_class.__call__).parameters)


def test_a_function_is_seeded_and_a_change_of_settings_is_refused(run, tmp_path):
    status, out, _ = run(RANDOM, "--set", "strength=4", "--limit", 2)
    assert (status, "2 of 2 cases" in out, "--limit 2" in out) == (0, True, True)

    assert "other settings (function=" in run(RANDOM, "--set", "strength=5")[2]
    run(RANDOM, "--set", "strength=4")
    run(RANDOM, "--set", "strength=4", out="again")
    assert pictures(tmp_path / "run") == pictures(tmp_path / "again")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["nowhere:edit"], "cannot be imported"),
        (["tests.support.editing:nothing"], "has no function 'nothing'"),
        ([RANDOM, "--set", "power=1"], "unexpected keyword argument 'power'"),
        (["tests.support.editing:fails_on_removing"], "remove/0003: RuntimeError: out of memory"),
    ],
)
def test_what_goes_wrong_is_named(run, arguments, message):
    status, _, err = run(*arguments)
    assert (status, message in err) == (1, True)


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

        if self.headers["Authorization"] != "Bearer right":
            self.answer(401, {"error": {"message": "Wrong key."}})
        elif form["prompt"].endswith(b"4"):
            self.answer(400, {"error": {"message": "Declined."}})
        elif form["prompt"].endswith(b"3"):
            self.answer(200, {"data": [{"url": f"http://127.0.0.1:{self.server.server_port}/picture"}]})
        else:
            self.answer(200, {"data": [{"b64_json": base64.b64encode(picture(5)).decode()}]})

    def do_GET(self):
        self.answer(200, picture(2))

    def answer(self, status, content):
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(content if isinstance(content, bytes) else json.dumps(content).encode())


def test_an_endpoint_gets_each_case_and_never_openais_key(run, tmp_path, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "for-openai")
    with LoopbackServer(ImageEdits) as server:
        server.calls = []
        flags = ("--endpoint", f"http://127.0.0.1:{server.server_port}/v1", "--set", "quality=high", "--json")
        assert "refused the key" in run("painter-1", *flags)[1]["error"]
        assert [key for _, key, _ in server.calls] == ["Bearer none"]

        monkeypatch.setenv("EDITRANK_EDITOR_KEY", "right")
        status, answer, _ = run("painter-1", *flags)

    path, _, form = server.calls[1]
    assert (path, form["model"], form["quality"], form["image"][:4]) == (
        "/v1/images/edits",
        b"painter-1",
        b"high",
        b"\x89PNG",
    )
    assert (status, list(answer["errors"])) == (1, ["remove/0004"])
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
