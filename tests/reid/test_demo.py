import json
import subprocess
import sys


def test_the_demo_runs_the_whole_chain_and_can_be_run_again(tiny, tmp_path):
    out = tmp_path / "my demo"
    command = [sys.executable, "-m", "reid.cli", "demo", "--out", out, "--people", "4", "--minutes", "0.05", *tiny]
    done = subprocess.run([*command, "--json"], capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    assert "$ capture orbit --asset all --out '" in done.stderr
    assert json.loads(done.stdout)["report"] == str(out / "report" / "report.html")
    far, cast = (json.loads((out / name / "results.json").read_text()) for name in ("report", "cast-report"))
    assert (far["identities"], far["seen_people_left_out"], cast["identities"]) == (4, 0, 10)
    assert 8 <= far["levels"][-1]["pixel_height"] <= 13
    assert {verdict["pixel_height"] for verdict in cast["verdicts"].values()} == {None}

    weights = (out / "model" / "model.safetensors").read_bytes()
    assert subprocess.run(command, capture_output=True, check=False).returncode == 0
    assert (out / "model" / "model.safetensors").read_bytes() == weights
