"""Stand-ins for NVIDIA's tool and for what torch says of a GPU."""

import torch


def pretend_gpu(monkeypatch, folder, *, driver="580.65.06", usable=True, bf16=True, free=20e9, total=24e9):
    """`nvidia-smi` lists a card. If it is `usable`, torch sees it too, though nothing can be computed on it."""
    tool = folder / "nvidia-smi"
    tool.write_text(f"#!/bin/sh\n[ $1 = -L ] && echo 'GPU 0: A card' || echo {driver}\n")
    tool.chmod(0o755)
    monkeypatch.setenv("PATH", str(folder))
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)

    monkeypatch.setattr(torch.version, "cuda", "13.0")
    monkeypatch.setattr(torch.cuda, "is_available", lambda: usable)
    monkeypatch.setattr(torch.cuda, "is_bf16_supported", lambda including_emulation=True: bf16 or including_emulation)
    monkeypatch.setattr(torch.cuda, "get_device_name", lambda: "A card")
    monkeypatch.setattr(torch.cuda, "mem_get_info", lambda: (free, total))
    monkeypatch.setattr("editrank.judges.vlm.devices._kernel_problem", lambda: None)
