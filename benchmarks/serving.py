"""Scoring over HTTP under wrk, one process against one, with keys, metrics and logs on."""

import json
import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import orjson
import psutil

from benchmarks import peers, synthetic
from benchmarks.measure import ARROW, KEY, header, resident_mib, row, wrk
from tests.client import Client
from tests.servers import Server, eventually, free_port

MLSERVER = Path(os.environ.get("MLSERVER", ".tools/mlserver/bin/mlserver"))


@contextmanager
def started(command, url, body, headers=None, **env):
    """Yields the process and the seconds to its first prediction."""

    def predicts():
        with suppress(httpx.TransportError):
            return http.post(url, content=body).is_success
        return False

    with httpx.Client(headers={"Content-Type": "application/json", **(headers or {})}) as http:
        start, quiet = time.perf_counter(), subprocess.DEVNULL
        process = subprocess.Popen(
            command, env=os.environ | env, stdout=quiet, stderr=quiet, start_new_session=True
        )
        try:
            eventually(predicts, pause=0.01)
            yield psutil.Process(process.pid), time.perf_counter() - start
        finally:
            os.killpg(process.pid, signal.SIGKILL)
            process.wait()


def our_side(scratch, x, y):
    with Server(scratch, key=KEY, api_keys=KEY) as server:
        Client(server.http).train(
            synthetic.as_csv(synthetic.as_table(x, y)), name="m", n_estimators=200
        )
    command = [Path(sys.executable).with_name("stumpboost"), *server.args]
    return (
        command,
        f"{server.url}/predict",
        lambda rows: {"model": "m", "rows": rows.tolist()},
        server.env,
    )


def onnx_side(scratch, booster):
    (scratch / "model.onnx").write_bytes(peers.to_onnx(booster))
    port = free_port()
    command = [
        sys.executable,
        "-m",
        "uvicorn",
        "benchmarks.onnx_app:app",
        f"--port={port}",
        "--no-access-log",
    ]
    env = {"MODEL": str(scratch / "model.onnx")}
    return command, f"http://127.0.0.1:{port}/predict", lambda rows: {"rows": rows.tolist()}, env


def mlserver_side(scratch, booster):
    (folder := scratch / "mlserver").mkdir()
    booster.save_model(folder / "model.bst")
    ports = {name: free_port() for name in ("http_port", "grpc_port", "metrics_port")}
    settings = {
        "parallel_workers": 0,
        "debug": False,
        "host": "127.0.0.1",
        "metrics_dir": str(folder),
        **ports,
    }
    model = {
        "name": "m",
        "implementation": "mlserver_lightgbm.LightGBMModel",
        "parameters": {"uri": "model.bst"},
    }
    (folder / "settings.json").write_text(json.dumps(settings))
    (folder / "model-settings.json").write_text(json.dumps(model))

    def body(rows):
        return {
            "inputs": [
                {
                    "name": "x",
                    "shape": rows.shape,
                    "datatype": "FP64",
                    "data": rows.ravel().tolist(),
                }
            ]
        }

    url = f"http://127.0.0.1:{ports['http_port']}/v2/models/m/infer"
    return (
        [MLSERVER, "start", folder],
        url,
        body,
        {"OMP_NUM_THREADS": "1", "MLSERVER_ENVIRONMENTS_DIR": str(folder)},
    )


def run(scratch):
    x, y = synthetic.make(100_000, 30)
    booster = peers.train_lightgbm(x, y, 200)
    sides = {
        "ours": our_side(scratch, x, y),
        "onnx": onnx_side(scratch, booster),
        "mlserver": mlserver_side(scratch, booster),
    }
    loads, starts, memory = {}, {}, {}
    for _ in range(3):
        for side, (command, url, body, env) in sides.items():
            bodies = {count: orjson.dumps(body(x[:count])) for count in (1, 1000)}
            with started(command, url, bodies[1], {"Authorization": f"Bearer {KEY}"}, **env) as (
                process,
                start,
            ):
                starts[side] = min(start, starts.get(side, start))
                time.sleep(1.5)
                for count, sent in bodies.items():
                    loads.setdefault((side, count), []).append(wrk(url, sent, scratch, 3))
                memory[side] = resident_mib([process])
                if side == "ours":
                    batch = f"{url}?model=m", synthetic.as_arrow(synthetic.as_table(x)), scratch
                    wrk(*batch, 2, 4, ARROW)
                    loads.setdefault((side, 100_000), []).append(wrk(*batch, 3, 4, ARROW))
    report(
        {key: max(runs, key=lambda load: load.per_second) for key, runs in loads.items()},
        starts,
        memory,
    )


def report(loads, starts, memory):
    names = {"onnx": "FastAPI + ONNX Runtime", "mlserver": "MLServer + LightGBM"}
    header("Work", "stumpboost", "Peer", "Ratio", "Target")
    for count, side, target in (
        (1, "onnx", 2),
        (1, "mlserver", 8),
        (1000, "onnx", 2),
        (1000, "mlserver", 2),
    ):
        ours, theirs = loads["ours", count], loads[side, count]
        shown = [f"{load.per_second:,.0f}/s, p99 {load.p99_ms:.1f} ms" for load in (ours, theirs)]
        row(
            f"{count:,} row(s), JSON",
            shown[0],
            f"{names[side]} {shown[1]}",
            f"{ours.per_second / theirs.per_second:.1f}x",
            f"{target}x",
        )
    ours, theirs = (
        loads["ours", 100_000].per_second * 100_000,
        loads["onnx", 1000].per_second * 1000,
    )
    row(
        "100,000 rows, Arrow",
        f"{ours:,.0f} rows/s",
        f"{names['onnx']} {theirs:,.0f} rows/s",
        f"{ours / theirs:.1f}x",
        "10x",
    )
    for work, found, form in (
        ("Start to first prediction", starts, "{:.2f} s"),
        ("Memory of the scoring process", memory, "{:.0f} MiB"),
    ):
        ours, theirs = found["ours"], found["mlserver"]
        row(
            work,
            form.format(ours),
            f"MLServer {form.format(theirs)}",
            f"{theirs / ours:.1f}x",
            "2x",
        )
