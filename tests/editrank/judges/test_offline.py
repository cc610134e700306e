"""`HF_HUB_OFFLINE=1`, with the hub client's cache as other programs leave it."""

import pytest
from huggingface_hub import hf_hub_download, snapshot_download

from editrank.errors import RefusalError
from editrank.hub import dataset_files, download_dataset
from editrank.judges.base import JudgeUnavailableError, Options
from editrank.judges.weights import locate
from editrank.progress import no_progress
from tests.support.files import unpacked
from tests.support.hub import Hub

COMMIT = "a" * 40
MODEL = dict.fromkeys(
    ["model.safetensors", "preprocessor_config.json", "tokenizer.json", "tokenizer_config.json"], b"x"
)
MODEL["config.json"] = b'{"text_config": {}}'
ADAPTER = dict.fromkeys(["lora/adapter_config.json", "lora/adapter_model.safetensors", "lora/args.json"], b"{}")
DATA = {"cases.csv": b"table", "images/1.png": b"picture"}


@pytest.fixture
def go_offline(monkeypatch):
    return lambda: monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)


@pytest.fixture
def cache(tmp_path, monkeypatch, go_offline):
    """Puts files of `lab/model` into the cache. `listed` are all of the commit's, where the client has kept a list."""
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hub"))
    go_offline()

    def cache(files, *, branch="main", listed=()):
        from huggingface_hub._tree_cache import TreeCacheEntry, write_tree_cache

        root = tmp_path / "hub/models--lab--model"
        if branch:
            unpacked(root, {f"refs/{branch}": COMMIT.encode()})
        if listed:
            write_tree_cache(str(root), COMMIT, {name: TreeCacheEntry(size=1, blob_id="b" * 40) for name in listed})
        return unpacked(root / "snapshots" / COMMIT, files)

    return cache


@pytest.fixture
def weights(tmp_path):
    return lambda name="lab/model", **more: locate(Options({}, tmp_path / "memory"), "X", name, **more)


@pytest.fixture
def data_hub(monkeypatch, tmp_path):
    with Hub() as hub:
        hub.stand_in(monkeypatch, tmp_path / "hub")
        hub.datasets["lab/data"] = DATA
        yield hub


def without(files, name):
    return {path: content for path, content in files.items() if path != name}


@pytest.mark.parametrize("name", ["lab/model", f"lab/model@{COMMIT}"])
@pytest.mark.parametrize("branch", ["main", ""], ids=["by branch", "by commit"])
@pytest.mark.parametrize("listed", [(), (*MODEL, "merges.txt", "onnx/config.json")], ids=["no list", "a list"])
def test_cached_weights_are_used(cache, weights, name, branch, listed):
    folder = cache(MODEL, branch=branch, listed=listed)
    assert weights(name).describe() == {"repo": "lab/model", "revision": COMMIT}
    assert weights(name).fetch(no_progress) == folder
    assert weights(name).bytes_to_download() == 0


@pytest.mark.parametrize("name", ["tokenizer.json", "config.json"])
@pytest.mark.parametrize("listed", [(), MODEL], ids=["no list", "a list"])
def test_a_part_of_a_model_is_refused(cache, weights, name, listed):
    cache(without(MODEL, name), listed=listed)
    with pytest.raises(JudgeUnavailableError, match=f"lacks {name} of lab/model. Run `hf download lab/model"):
        weights().fetch(no_progress)


def test_an_adapter_is_refused_without_the_file_of_its_system_message(cache, weights):
    cache(without(ADAPTER, "lora/args.json"), listed=ADAPTER)
    with pytest.raises(JudgeUnavailableError, match=r"lacks lora/args\.json"):
        weights(adapter="lora").fetch(no_progress)

    folder = cache(ADAPTER)
    assert weights(adapter="lora").fetch(no_progress) == folder / "lora"


def test_another_commit_or_branch_is_not_taken_in_place_of_the_one_named(cache, weights):
    cache(MODEL)
    with pytest.raises(JudgeUnavailableError, match=f"HF_HUB_OFFLINE is set.*only the commit {COMMIT}"):
        weights("lab/model@" + "b" * 40).fetch(no_progress)
    with pytest.raises(JudgeUnavailableError, match="hf download lab/model --revision v2"):
        weights("lab/model@v2")


@pytest.mark.parametrize("downloader", ["editrank", "hf download", "file by file"])
def test_a_data_set_on_this_machine_is_used(data_hub, go_offline, tmp_path, downloader):
    folder = tmp_path / "data"
    if downloader == "editrank":
        download_dataset("lab/data", folder)
    elif downloader == "hf download":
        snapshot_download("lab/data", repo_type="dataset")
    else:
        for name in DATA:
            hf_hub_download("lab/data", name, repo_type="dataset")

    go_offline()
    assert sorted(dataset_files("lab/data", folder)) == sorted(DATA)
    assert download_dataset("lab/data", folder) == folder
    assert {name: (folder / name).read_bytes() for name in DATA} == DATA
    assert not (folder / "images/1.png").is_symlink()


def test_half_a_data_set_is_refused(data_hub, go_offline, tmp_path):
    download_dataset("lab/data", tmp_path / "data", ["*.csv"])
    go_offline()
    download_dataset("lab/data", tmp_path / "data", ["*.csv"])
    with pytest.raises(RefusalError, match=r"lacks 1 of its files on this machine, such as images/1\.png"):
        download_dataset("lab/data", tmp_path / "data")
    with pytest.raises(RefusalError, match="lab/other is not on this machine"):
        download_dataset("lab/other", tmp_path / "other")
