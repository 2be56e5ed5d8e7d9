"""Launches, loads from a warm cache, copies and a frame loop, in turns with CuPy and PyTorch where they are installed.

Usage: peers.py PEERS_CUSHIM
"""

from __future__ import annotations

import importlib
import os
import statistics
import subprocess
import sys
import tempfile
import time
from typing import Any, Callable

SKIPPED = 77
MIB = 1 << 20
LARGEST = 1024 * MIB
# As in frame_loop.hpp.
FRAME_SIZES = (3_110_400, 8_294_400, 33_177_600)
HOST_FRAMES = 6
FRAMES = 60

# By request: a function from the request's number to the seconds that one operation took.
Contender = dict[str, Callable[[int], float]]


def seconds(work: Callable[[], object], repeats: int = 1, then: Callable[[], object] = lambda: None) -> float:
    start = time.perf_counter()
    for _ in range(repeats):
        work()
    elapsed = time.perf_counter() - start
    then()
    return elapsed / repeats


def host_bytes() -> Any:
    numpy = importlib.import_module("numpy")
    return numpy.arange(LARGEST // 8, dtype=numpy.uint64).view(numpy.uint8)


def frame_loop(host: Any, size: int, process: Callable[[Any, Any], object]) -> float:
    """The seconds for each frame. Reusing the output spares the peers the page faults of a new array."""
    parts = [host[i * size : (i + 1) * size] for i in range(2 * HOST_FRAMES)]
    pairs = [(parts[i % HOST_FRAMES], parts[HOST_FRAMES + i % HOST_FRAMES]) for i in range(FRAMES)]
    return seconds(lambda: [process(frame, out) for frame, out in pairs]) / FRAMES


def with_cupy(cupy: Any, source: str) -> Contender:
    host = host_bytes()
    device = cupy.empty(LARGEST, dtype=cupy.uint8)
    small = cupy.zeros(256, dtype=cupy.float32)
    kernel = cupy.RawKernel(source, "saxpy")
    arguments = (cupy.float32(2.5), small, small, small, cupy.uint64(256))
    wait = cupy.cuda.get_current_stream().synchronize

    def load(_: int) -> float:
        cupy.clear_memo()
        return seconds(lambda: cupy.RawModule(code=source).get_function("saxpy"))

    return {
        "launch": lambda count: seconds(lambda: kernel((1,), (256,), arguments), count, wait),
        "load": load,
        "up": lambda size: seconds(lambda: (device[:size].set(host[:size]), wait())),
        "down": lambda size: seconds(lambda: device[:size].get(out=host[:size])),
        "frames": lambda size: frame_loop(host, size, lambda frame, out: (~cupy.asarray(frame)).get(out=out)),
    }


def with_torch(torch: Any, _source: str) -> Contender:
    """Its launch is its own saxpy, and it has no disk cache of CUDA C++ source to load from."""
    host = torch.from_numpy(host_bytes())
    device = torch.empty(LARGEST, dtype=torch.uint8, device="cuda")
    small = torch.zeros(256, device="cuda")
    wait = torch.cuda.synchronize
    return {
        "launch": lambda count: seconds(lambda: torch.add(small, small, alpha=2.5, out=small), count, wait),
        "up": lambda size: seconds(lambda: device[:size].copy_(host[:size])),
        "down": lambda size: seconds(lambda: host[:size].copy_(device[:size])),
        "frames": lambda size: frame_loop(host, size, lambda frame, out: out.copy_(~frame.cuda())),
    }


def find_peers(source: str) -> dict[str, Contender]:
    peers = {}
    for name, module, make in (("CuPy", "cupy", with_cupy), ("PyTorch", "torch", with_torch)):
        try:
            library = importlib.import_module(module)
        except ImportError as error:
            print(f"Skipped {name}: {error}")
            continue
        if library.cuda.is_available():
            peers[f"{name} {library.__version__}"] = make(library, source)
        else:
            print(f"Skipped {name}: it finds no GPU")
    return peers


def compare(title: str, request: str, number: int, rounds: int, contenders: dict[str, Contender]) -> None:
    samples: dict[str, list[float]] = {name: [] for name, ways in contenders.items() if request in ways}
    for _ in range(rounds + 1):
        for name, times in samples.items():
            times.append(contenders[name][request](number))
    medians = {name: 1e6 * statistics.median(times[1:]) for name, times in samples.items()}
    print(f"{title} (us, median of {rounds})")
    for name, median in medians.items():
        print(f"  {name:<44} {median:10.4g}  {median / medians['cushim']:6.3f}x", flush=True)


def measure(server: subprocess.Popen[str]) -> int:
    requests, answers = server.stdin, server.stdout
    assert requests is not None
    assert answers is not None
    source = ""
    while (line := answers.readline()) != "ready\n":
        if not line:
            print(source, end="")
            return server.wait()
        source += line

    def ask(request: str) -> Callable[[int], float]:
        def answer(number: int) -> float:
            print(request, number, file=requests, flush=True)
            return float(answers.readline())

        return answer

    peers = find_peers(source)
    if not peers:
        return SKIPPED
    contenders = {"cushim": {request: ask(request) for request in ("launch", "load", "up", "down", "frames")}, **peers}
    compare("Launch", "launch", 256, 21, contenders)
    compare("Source to kernel from a warm disk cache, in a running process", "load", 0, 7, contenders)
    for size, rounds in ((16 * MIB, 9), (LARGEST, 3)):
        for way in ("up", "down"):
            compare(f"Ordinary memory {way}, {size // MIB} MiB", way, size, rounds, contenders)
    for size in FRAME_SIZES:
        compare(f"A frame of {size} bytes up, through a kernel and down", "frames", size, 5, contenders)
    return 0


def main() -> int:
    with tempfile.TemporaryDirectory() as folder:
        os.environ["CUSHIM_CACHE_DIR"] = os.path.join(folder, "cushim")
        os.environ["CUPY_CACHE_DIR"] = os.path.join(folder, "cupy")
        with subprocess.Popen(sys.argv[1:2], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as server:
            return measure(server)


if __name__ == "__main__":
    sys.exit(main())
