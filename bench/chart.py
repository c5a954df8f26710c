"""Draws the headline rows of `make bench`'s JSON as bars of Cubelet's speed over its peer's."""

import argparse
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from xml.sax.saxutils import escape

# The benchmark, its row, the start of its peer's name, and the bar's label.
HEADLINES = [
    ("matmul", "cuda bf16 8192x8192x8192 nt", "cuBLAS", "Matmul, bf16, 8192³"),
    ("matmul", "cuda bf16 4096x4096x4096 nt", "cuBLAS", "Matmul, bf16, 4096³"),
    ("matmul", "cuda e4m3 4096x4096x4096 nt", "cuBLAS", "Matmul, fp8, 4096³"),
    ("matmul", "cuda f32 4096x4096x4096 nt", "cuBLAS", "Matmul, f32, 4096³"),
    ("matmul", "cuda f64 4096x4096x4096 nt", "cuBLAS", "Matmul, f64, 4096³"),
    ("matmul", "geometric mean of the random shapes", "cuBLAS", "Matmul, bf16, 30 random shapes"),
    ("matmul", "cuda bf16 1x14336x4096 u4/128", "cuBLAS", "One row by 4-bit weights, against bf16"),
    ("attention", "full bf16 4x16/16x4096x128", "cuDNN", "Attention, bf16"),
    ("attention", "causal bf16 4x16/16x4096x128", "cuDNN", "Attention, bf16, causal"),
    ("convolution", "geometric mean of ResNet-50", "cuDNN", "ResNet-50's convolutions, f16"),
    ("tensor", "chain", "PyTorch compiled", "Tensors: an elementwise chain"),
    ("tensor", "images", "PyTorch compiled", "Tensors: image normalisation"),
    ("tensor", "monte carlo", "PyTorch compiled", "Tensors: Monte Carlo pricing"),
    ("matmul", "vulkan f16 4096x4096x4096 nt", "cuBLAS", "Matmul through Vulkan, f16, 4096³"),
    ("matmul", "webgpu f32 4096x4096x4096 nt", "cuBLAS", "Matmul through WebGPU, f32, 4096³"),
    ("tensor", "chain", "PyTorch eager", "The chain, against eager PyTorch"),
]
WIDTH, LABEL_WIDTH, BAR_WIDTH, ROW_HEIGHT, TOP = 820, 280, 370, 22, 52


@dataclass(frozen=True)
class Bar:
    label: str
    peer: str
    ratio: float


def bars_in(reports: list[dict[str, Any]]) -> list[Bar]:
    """Each row has one bar, against the first of its listed peers that ran."""
    found: dict[tuple[str, str], Bar] = {}
    for benchmark, work, peer, label in HEADLINES:
        for row in (row for report in reports if report["benchmark"] == benchmark for row in report["rows"]):
            if row["work"] == work and row["peer_name"].startswith(peer) and row["ratio"] is not None:
                found.setdefault((benchmark, work), Bar(label, peer, row["ratio"]))
    return list(found.values())


def draw(bars: list[Bar], title: str) -> str:
    scale = BAR_WIDTH / max(1.0, *(bar.ratio for bar in bars))
    bottom = TOP + ROW_HEIGHT * len(bars)
    level = LABEL_WIDTH + scale
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{bottom + 12}" '
        'font-family="sans-serif" font-size="13" fill="#222">',
        '<rect width="100%" height="100%" fill="white"/>',
        f'<text x="12" y="22" font-size="15" font-weight="bold">{escape(title)}</text>',
        f'<text x="{level:.0f}" y="{TOP - 8}" text-anchor="middle" fill="#666">the peer</text>',
    ]
    for number, bar in enumerate(bars):
        y = TOP + ROW_HEIGHT * number
        end = LABEL_WIDTH + bar.ratio * scale
        parts += [
            f'<text x="{LABEL_WIDTH - 8}" y="{y + 15}" text-anchor="end">{escape(bar.label)}</text>',
            f'<rect x="{LABEL_WIDTH}" y="{y + 3}" width="{bar.ratio * scale:.1f}" height="16" fill="#3b7dd8"/>',
            f'<text x="{max(end, level) + 6:.0f}" y="{y + 15}">{bar.ratio:.2f} of {escape(bar.peer)}</text>',
        ]
    parts.append(f'<path d="M{level:.1f} {TOP - 4}V{bottom}" stroke="#222" stroke-dasharray="3 3"/>')
    return "\n".join([*parts, "</svg>", ""])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("json", type=Path)
    parser.add_argument("svg", type=Path)
    parser.add_argument("--title", default="Cubelet's speed over its peer's, in the same run")
    arguments = parser.parse_args()
    bars = bars_in(json.loads(arguments.json.read_text(encoding="utf-8")))
    if bars:
        arguments.svg.write_text(draw(bars, arguments.title), encoding="utf-8")
    print(f"Wrote {arguments.svg}" if bars else "There is no chart: none of its rows ran beside a peer.")


if __name__ == "__main__":
    main()
