"""The chart has a bar for each headline row, as long as its ratio."""

import json
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

CHART = Path(__file__).parents[2] / "bench" / "chart.py"


def test_bars_follow_the_ratios_of_rows_that_have_a_peer(tmp_path):
    rows = [
        {"work": "cuda bf16 4096x4096x4096 nt", "peer_name": "cuBLAS, 175 us", "ratio": 0.5},
        {"work": "cuda f32 4096x4096x4096 nt", "peer_name": "cuBLAS, 2700 us", "ratio": 2.0},
        {"work": "cuda f64 4096x4096x4096 nt", "peer_name": "", "ratio": None},
        {"work": "no headline", "peer_name": "cuBLAS", "ratio": 9.0},
    ]
    (tmp_path / "bench.json").write_text(json.dumps([{"benchmark": "matmul", "rows": rows}]))
    subprocess.run([sys.executable, CHART, "bench.json", "bench.svg", "--title", "a < b"], check=True, cwd=tmp_path)
    chart = ElementTree.parse(tmp_path / "bench.svg")
    short, long = (float(bar.get("width")) for bar in chart.findall("{*}rect[@x]"))
    assert long == 4 * short
    assert {"a < b", "0.50 of cuBLAS", "2.00 of cuBLAS"} <= {text.text for text in chart.findall("{*}text")}
