"""The time of a judge's heaviest layers on a CPU, in torch and in other runtimes.

    pip install onnx onnxruntime openvino
    python -m tests.perf.runtimes [--rounds 5]

Each workload is two transformer blocks of a real model's shape, with random weights, on one picture's or one prompt's
tokens. The engines take turns, and the median round counts. A runtime that is not installed is left out.
"""

import argparse
import copy
import importlib.util
import os
import statistics
import tempfile
import time
from pathlib import Path

os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")  # as the command sets it

import torch
from torch import nn

from editrank.judges.vlm.loading import quantise

TOKENS = 1024
BLOCKS = 2
#: The width, the number of heads, the width of the feed-forward part, and whether that part is gated.
SHAPES = {
    "SmolVLM2, vision": (768, 12, 3072, False),
    "Qwen3-VL-4B, vision": (1024, 16, 4096, False),
    "Qwen3-VL-4B, language": (2560, 20, 9728, True),
}


class Block(nn.Module):
    def __init__(self, width, heads, inner, gated):
        super().__init__()
        self.heads = heads
        self.first_norm = nn.LayerNorm(width)
        self.qkv = nn.Linear(width, 3 * width)
        self.out = nn.Linear(width, width)
        self.second_norm = nn.LayerNorm(width)
        self.up = nn.Linear(width, inner)
        self.gate = nn.Linear(width, inner) if gated else None
        self.down = nn.Linear(inner, width)

    def forward(self, values):
        parts = self.qkv(self.first_norm(values)).view(1, TOKENS, 3, self.heads, -1).permute(2, 0, 3, 1, 4)
        attended = nn.functional.scaled_dot_product_attention(parts[0], parts[1], parts[2])
        values = values + self.out(attended.transpose(1, 2).reshape(1, TOKENS, -1))

        normed = self.second_norm(values)
        if self.gate is None:
            return values + self.down(nn.functional.gelu(self.up(normed)))
        return values + self.down(nn.functional.silu(self.gate(normed)) * self.up(normed))


def torch_engines(model, values):
    in_int8 = copy.deepcopy(model)
    quantise(in_int8)
    return {"torch, float32": lambda: model(values), "EditRank's int8": lambda: in_int8(values)}


def onnx_runtime_engines(path, values):
    import onnxruntime
    from onnxruntime.quantization import QuantType, quantize_dynamic

    def engine(file):
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = torch.get_num_threads()
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        session = onnxruntime.InferenceSession(file, options, providers=["CPUExecutionProvider"])
        return lambda: session.run(None, {"values": values.numpy()})[0]

    quantised = path.with_name("int8.onnx")
    quantize_dynamic(path, quantised, weight_type=QuantType.QInt8, per_channel=True)
    return {"ONNX Runtime, float32": engine(path), "ONNX Runtime, int8": engine(quantised)}


def openvino_engines(path, values):
    import openvino

    def engine(file):
        settings = {"INFERENCE_NUM_THREADS": torch.get_num_threads(), "INFERENCE_PRECISION_HINT": "f32"}
        compiled = openvino.Core().compile_model(file, "CPU", settings)
        return lambda: compiled(values.numpy())[0]

    engines = {"OpenVINO, float32": engine(path)}
    if path.with_name("int8.onnx").exists():
        engines["OpenVINO, int8"] = engine(path.with_name("int8.onnx"))
    return engines


def all_engines(shape, folder):
    torch.manual_seed(0)
    model = nn.Sequential(*(Block(*shape) for _ in range(BLOCKS))).eval()
    values = torch.randn(1, TOKENS, shape[0])
    engines = torch_engines(model, values)

    if importlib.util.find_spec("onnx"):
        path = folder / "float32.onnx"
        torch.onnx.export(model, (values,), path, input_names=["values"], dynamo=False)
        if importlib.util.find_spec("onnxruntime"):
            engines |= onnx_runtime_engines(path, values)
        if importlib.util.find_spec("openvino"):
            engines |= openvino_engines(path, values)
    return engines


def median_seconds(engines, rounds):
    seconds = {name: [] for name in engines}
    for _ in range(rounds + 1):
        for name, run in engines.items():
            started = time.perf_counter()
            run()
            seconds[name].append(time.perf_counter() - started)
    return {name: statistics.median(times[1:]) for name, times in seconds.items()}  # The first round warms up.


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()

    for label, shape in SHAPES.items():
        with tempfile.TemporaryDirectory() as folder, torch.no_grad():
            seconds = median_seconds(all_engines(shape, Path(folder)), options.rounds)
        print(label)
        for name, taken in seconds.items():
            print(f"  {name:24}{1000 * taken:7.0f} ms {seconds['torch, float32'] / taken:6.2f} x", flush=True)


if __name__ == "__main__":
    main()
