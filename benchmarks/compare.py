"""Times topofuse, ONNX Runtime and OpenVINO in alternation on the same cores, and checks that they agree.

A ratio is a peer's time over topofuse's, so above 1 topofuse is faster. Other arguments go to topofuse, as in
`compare.py resnet18 --kernels=generic`; write them with an equals sign.

With --precision=int8, both peers run what ONNX Runtime's static quantization makes of the model, and topofuse
calibrates on the same input, with every layer in int8. With bf16 or f16, ONNX Runtime stays in f32. Random weights and
inputs say little of accuracy at these precisions: accuracy.py measures that.
"""

import argparse
import json
import logging
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import quote, unquote

import numpy as np
import onnxruntime

Tensors = dict[str, np.ndarray]
Inference = Callable[[], Tensors]

CORES = len(os.sched_getaffinity(0))
# Random weights magnify rounding, so below f32 these catch only a result that is plainly wrong.
TOLERANCES = {"f32": 1e-4, "f16": 0.05, "bf16": 0.3, "int8": 0.5}
SUITE = [
    "vgg16",
    "resnet18",
    "resnet50",
    "inception_v3",
    "vit_b_16",
    "mobilenet_v2",
    "efficientnet_b0",
    "densenet121",
    "squeezenet1_1",
]


def quantize_with_onnxruntime(model: Path, samples: list[Tensors], file: Path) -> Path:
    """Its QDQ form, with u8 activations and a scale for each channel of i8 weights."""
    from onnxruntime.quantization import QuantType, quantize_static

    logging.getLogger().setLevel(logging.ERROR)
    left = iter(samples)
    reader = SimpleNamespace(get_next=lambda: next(left, None))
    quantize_static(model, file, reader, per_channel=True, activation_type=QuantType.QUInt8)
    return file


def onnxruntime_session(model: Path, exact_sums: bool = False) -> onnxruntime.InferenceSession:
    """Without VNNI, its int8 sums saturate at 16 bits unless `exact_sums` asks for a slower kernel."""
    options = onnxruntime.SessionOptions()
    options.add_session_config_entry("session.x64quantprecision", str(int(exact_sums)))
    options.intra_op_num_threads = CORES
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


def onnxruntime_inference(session: onnxruntime.InferenceSession, inputs: Tensors) -> Inference:
    names = [output.name for output in session.get_outputs()]
    return lambda: dict(zip(names, session.run(names, inputs), strict=True))


def openvino_inference(model: Path, inputs: Tensors, names: list[str], floats: str) -> Inference:
    import openvino

    core = openvino.Core()
    graph = core.read_model(model)
    graph.reshape({name: list(values.shape) for name, values in inputs.items()})
    settings = {"INFERENCE_PRECISION_HINT": floats, "PERFORMANCE_HINT": "LATENCY", "INFERENCE_NUM_THREADS": CORES}
    request = core.compile_model(graph, "CPU", settings).create_infer_request()
    return lambda: dict(zip(names, request.infer(inputs, share_inputs=True).values(), strict=True))


def random_inputs(session: onnxruntime.InferenceSession, shapes: dict[str, list[int]]) -> Tensors:
    """Normal floats, and ones for integers, which suit masks and indices alike. An unknown batch is 1."""
    generator = np.random.default_rng(0)
    inputs = {}
    for declared in session.get_inputs():
        sizes = shapes.get(declared.name, declared.shape)
        if not all(isinstance(size, int) for size in sizes[1:]):
            sys.exit(f'"{declared.name}" is {sizes}; give --shape {declared.name}=SIZES')
        sizes = [size if isinstance(size, int) else 1 for size in sizes]
        name = declared.type.removeprefix("tensor(").removesuffix(")")
        dtype = np.dtype("float32" if name == "float" else name)
        inputs[declared.name] = (generator.normal(size=sizes) if dtype.kind == "f" else np.ones(sizes)).astype(dtype)
    return inputs


def wait_until_idle() -> None:
    """A peer's threads spin for a while after its last run, which would take a core from the next contender."""
    for _ in range(250):
        used = time.process_time()
        time.sleep(0.02)
        if time.process_time() - used < 0.001:
            return
    sys.exit("a peer's threads never went idle, so the timings would be unfair")


def median_ms(infer: Inference, seconds: float) -> float:
    """Times as `topofuse bench` does: a fifth as long to warm up, then at least three runs."""
    for duration, fewest in (seconds / 5, 1), (seconds, 3):
        times: list[float] = []
        end = time.perf_counter() + duration
        while len(times) < fewest or time.perf_counter() < end:
            start = time.perf_counter()
            infer()
            times.append(time.perf_counter() - start)
    return statistics.median(times) * 1e3


def relative_error(actual: Tensors, expected: Tensors) -> float:
    """The largest relative L2 distance among the outputs."""
    pairs = [(actual[name].astype(float), values.astype(float)) for name, values in expected.items()]
    return float(np.max([np.linalg.norm(ours - theirs) / (np.linalg.norm(theirs) or 1) for ours, theirs in pairs]))


def compare(model: Path, arguments: argparse.Namespace, passed_on: list[str], scratch: Path) -> dict[str, float]:
    """Each contender's median milliseconds, and topofuse's distance from ONNX Runtime under "error"."""
    session = onnxruntime_session(model)
    shapes = {name: [int(size) for size in sizes.split("x")] for name, sizes in arguments.shape}
    inputs = random_inputs(session, shapes)
    peers = {"onnxruntime": onnxruntime_inference(session, inputs)}
    expected = peers["onnxruntime"]()
    peers_model = model
    if arguments.precision == "int8":
        peers_model = quantize_with_onnxruntime(model, [inputs], scratch / "quantized.onnx")
        peers["onnxruntime"] = onnxruntime_inference(onnxruntime_session(peers_model), inputs)
    if "openvino" not in arguments.skip:
        floats = "f32" if arguments.precision == "int8" else arguments.precision
        peers["openvino"] = openvino_inference(peers_model, inputs, list(expected), floats)
        if arguments.precision == "f32" and not relative_error(peers["openvino"](), expected) < 1e-3:
            sys.exit(f"{model}: OpenVINO and ONNX Runtime disagree")

    sample = scratch / "sample"
    sample.mkdir()
    files = {name: sample / f"{quote(name, safe='')}.npy" for name in inputs}
    for name, file in files.items():
        np.save(file, inputs[name])
    if arguments.precision == "int8":
        calibrate = [arguments.topofuse, "calibrate", model, "--data", sample, "--no-guard", "-o", scratch / "table"]
        subprocess.run([*calibrate, *passed_on], check=True, stdout=subprocess.DEVNULL)
        passed_on = [*passed_on, f"--calibration={scratch}/table"]
    passed_on = [*passed_on, f"--precision={arguments.precision}", *(f"--input={name}={files[name]}" for name in files)]

    def topofuse(command: str, *options: str) -> bytes:
        return subprocess.check_output([arguments.topofuse, command, model, *passed_on, *options])

    topofuse("run", f"--output-dir={scratch}/outputs")
    outputs = {unquote(file.stem): np.load(file) for file in scratch.glob("outputs/*.npy")}

    def one_round(name: str) -> float:
        wait_until_idle()
        if name in peers:
            return median_ms(peers[name], arguments.seconds)
        return float(json.loads(topofuse("bench", "--json", f"--seconds={arguments.seconds}"))["median_ms"])

    names = [name for name in ("topofuse", *peers) if name not in arguments.skip]
    rounds = [{name: one_round(name) for name in names} for _ in range(arguments.rounds)]
    medians = {name: statistics.median(times[name] for times in rounds) for name in names}
    return medians | {"error": relative_error(outputs, expected)}


def find_model(name: str, folder: Path) -> Path:
    if name.lower().endswith(".onnx"):
        return Path(name)
    file = folder / f"{name.replace('/', '_')}.onnx"
    if not file.exists():
        script = Path(__file__).with_name("export_models.py")
        subprocess.run([sys.executable, script, name, "--folder", folder], check=True, stdout=sys.stderr)
    return file


def parse_arguments() -> tuple[argparse.Namespace, list[str]]:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("models", nargs="*", default=SUITE, help="ONNX files, or names for export_models.py")
    parser.add_argument("--folder", type=Path, default=Path("build/models"), help="where exported models are kept")
    parser.add_argument("--topofuse", default="build/topofuse", help="the command to time")
    parser.add_argument("--skip", action="append", default=[], choices=["onnxruntime", "openvino"])
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--seconds", type=float, default=1, help="for each contender in each round")
    parser.add_argument("--shape", action="append", default=[], type=lambda text: text.rsplit("=", 1))
    parser.add_argument("--precision", choices=TOLERANCES, default="f32")
    parser.add_argument("--tolerance", type=float, help="relative L2 distance from ONNX Runtime's f32")
    arguments, passed_on = parser.parse_known_args()
    if arguments.tolerance is None:
        arguments.tolerance = TOLERANCES[arguments.precision]
    return arguments, passed_on


def main() -> None:
    arguments, passed_on = parse_arguments()
    models = [find_model(name, arguments.folder) for name in arguments.models]
    ratios: dict[str, list[float]] = {peer: [] for peer in ("onnxruntime", "openvino") if peer not in arguments.skip}
    print(
        f"{f'{arguments.precision} ms on {CORES} cores':24}{'topofuse':>10}",
        *(f"{peer:>12} ratio" for peer in ratios),
        f"{'error':>8}",
    )
    wrong = []
    for model in models:
        with tempfile.TemporaryDirectory() as scratch:
            result = compare(model, arguments, passed_on, Path(scratch))
        for peer, values in ratios.items():
            values.append(result[peer] / result["topofuse"])
        cells = (f"{result[peer]:12.2f} {values[-1]:5.2f}" for peer, values in ratios.items())
        print(f"{model.stem:24}{result['topofuse']:10.2f}", *cells, f"{result['error']:8.1e}", flush=True)
        if not result["error"] <= arguments.tolerance:
            wrong.append(model.stem)
    print(f"{'geometric mean':34}", *(f"{statistics.geometric_mean(values):18.2f}" for values in ratios.values()))
    if wrong:
        sys.exit(f"further than {arguments.tolerance} from ONNX Runtime: {', '.join(wrong)}")


if __name__ == "__main__":
    main()
