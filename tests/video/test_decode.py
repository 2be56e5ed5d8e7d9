"""The decode example: on a stand-in for NVDEC, and on a GPU beside FFmpeg's software decoder."""

from __future__ import annotations

import os
import random
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

import support

Done = subprocess.CompletedProcess[str]
START = b"\0\0\0\1\x67"


@dataclass
class Clip:
    """A stream, and the NV12 frames that it should give."""

    stream: bytes
    width: int
    height: int
    frames: list[bytes]


class DecodeTest(support.Case):
    def decode(self, *arguments: str | Path, **variables: str | Path) -> Done:
        raise NotImplementedError

    def expect_frames(self, *clips: Clip, kernel_runs: bool) -> None:
        """Decodes the clips as one stream, and compares every byte and every line."""
        output = self.folder / "frames.nv12"
        done = self.decode(self.write("clip.h264", b"".join(clip.stream for clip in clips)), output)
        self.assertEqual((done.returncode, done.stderr), (0, ""), done.stdout)
        self.assertTrue(output.exists(), done.stdout)
        expected = [(clip, frame) for clip in clips for frame in clip.frames]
        lines = []
        with output.open("rb") as written:
            for number, (clip, frame) in enumerate(expected):
                luma = clip.width * clip.height
                got = written.read(len(frame))
                if got != frame:
                    wrong = [i for i, (a, b) in enumerate(zip(got, frame, strict=False)) if a != b]
                    self.fail(
                        f"frame {number} has {len(got)} of {len(frame)} bytes, {luma} of luma; {len(wrong)} differ, "
                        f"from {wrong[:4]} on; it equals frames {[i for i, f in enumerate(clip.frames) if f == got]}\n"
                        + done.stdout
                    )
                total = sum(frame[:luma]) if kernel_runs else 0
                lines.append(f"frame {number}: {clip.width} x {clip.height}, luma sum {total}")
            self.assertEqual(len(written.read()), 0)
        self.assertEqual(done.stdout.splitlines(), lines)

    def expect_failure(self, done: Done, words: str) -> None:
        self.assertEqual(done.returncode, 1, done.stdout + done.stderr)
        self.assertIn(words, done.stderr)
        self.assertEqual(done.stderr.count("\n"), 1, done.stderr)


def plain_clip(width: int, height: int, area: tuple[int, int, int, int], count: int, depth: int = 8) -> Clip:
    """Noise, in the stand-in's format."""
    left, top, right, bottom = area
    coded = [random.Random(seed).randbytes(width * height * 3 // 2) for seed in range(count)]
    rows = [*range(top, bottom), *range(height + top // 2, height + bottom // 2)]
    frames = [b"".join(frame[row * width + left : row * width + right] for row in rows) for frame in coded]
    header = f"{width} {height} {left} {top} {right} {bottom} {depth} {count}\n"
    return Clip(START + header.encode() + b"".join(coded), right - left, bottom - top, frames)


class WithStandIn(DecodeTest):
    """The fake driver runs no kernel, so each sum is 0. It reports whatever is leaked or misused."""

    def setUp(self) -> None:
        super().setUp()
        self.clip = self.write("good.h264", plain_clip(64, 48, (0, 0, 64, 48), 5).stream)

    def decode(self, *arguments: str | Path, **variables: str | Path) -> Done:
        usual: dict[str, str | Path] = {
            "CUSHIM_CUDA_LIBRARY": support.given("fake"),
            "CUSHIM_NVCUVID_LIBRARY": support.given("decoder"),
            "CUSHIM_FAKE_CHECK": "1",
            "CUSHIM_CACHE_DIR": self.folder / "cache",
            "PYTHONPATH": os.environ["PYTHONPATH"],
        }
        done = support.run(support.given("decode"), *arguments, **usual | variables)
        if "NVRTC" in done.stdout and "CUSHIM_NVRTC_LIBRARY" not in variables:
            self.skipTest("no NVRTC")
        return done

    def test_it_says_what_the_machine_lacks(self) -> None:
        for key, title in (("CUDA", "CUDA driver"), ("NVCUVID", "NVDEC"), ("NVRTC", "NVRTC")):
            done = self.decode(self.clip, **{f"CUSHIM_{key}_LIBRARY": self.folder / "absent.so"})
            self.assertEqual((done.returncode, done.stderr), (0, ""))
            self.assertRegex(done.stdout, rf"^.*{title}.*absent\.so.*\n$")

    def test_frames_come_cropped_in_order_and_to_the_last(self) -> None:
        self.expect_frames(plain_clip(336, 192, (6, 4, 330, 182), 7), kernel_runs=False)

    def test_the_size_may_change(self) -> None:
        sizes = ((64, 48, 3), (320, 240, 4), (48, 16, 1))
        self.expect_frames(*(plain_clip(w, h, (0, 0, w - 2, h - 8), n) for w, h, n in sizes), kernel_runs=False)

    def test_bad_files_are_named(self) -> None:
        for name, contents, words in [
            ("empty", b"", "not raw H.264"),
            ("film.mp4", b"\0\0\0\x20ftypisom" + START, "not raw H.264"),
            ("film.hevc", b"\0\0\0\1\x40\x01", "not raw H.264"),
            ("film.m2v", b"\0\0\1\xb3\x14", "not raw H.264"),
            ("headers.h264", START + b"only\n", "no H.264 frame"),
            ("deep.h264", plain_clip(64, 48, (0, 0, 64, 48), 2, depth=10).stream, "only 8-bit 4:2:0"),
            ("tiny.h264", plain_clip(16, 16, (0, 0, 16, 16), 2).stream, "16 x 16"),
        ]:
            with self.subTest(name):
                done = self.decode(self.write(name, contents))
                self.expect_failure(done, words)
                self.assertIn(name, done.stderr)
        self.expect_failure(self.decode(self.folder / "absent"), "absent: the file cannot be read")
        self.expect_failure(self.decode(self.folder), "cannot be read")
        self.expect_failure(self.decode(self.clip, self.folder / "no/out"), "cannot be written")
        self.assertEqual(self.decode().returncode, 2)

    def test_a_failure_in_a_callback_is_reported_after_it(self) -> None:
        self.expect_failure(self.decode(self.clip, STAND_IN_CAPS="none"), "does not decode H.264")
        self.expect_failure(self.decode(self.clip, STAND_IN_MAP="2"), "CUDA_ERROR_OUT_OF_MEMORY")
        self.expect_failure(self.decode(self.clip, STAND_IN_STATUS="9"), "damaged")
        self.expect_failure(self.decode(self.clip, CUSHIM_FAKE_FAIL="cuLaunchKernel@3=1"), "cuLaunchKernel")


def ffmpeg(*arguments: str, given: bytes = b"") -> bytes:
    command = ["ffmpeg", "-v", "error", *arguments, "pipe:1"]
    return subprocess.run(command, input=given, stdout=subprocess.PIPE, check=True, timeout=60).stdout


def encoded(width: int, height: int, count: int, options: str = "", pixels: str = "yuv420p") -> bytes:
    """A moving picture, with three B-frames between the others."""
    return ffmpeg(
        *("-f", "lavfi", "-i", f"testsrc2=size={width}x{height}:rate=25,noise=alls=12:allf=t", "-frames:v", str(count)),
        *("-c:v", "libx264", "-pix_fmt", pixels, "-x264-params", "bframes=3:b-adapt=0:keyint=12:scenecut=0" + options),
        *("-f", "h264"),
    )


def real_clip(width: int, height: int, count: int, crop: int = 0) -> Clip:
    """With a `crop` at the left and the top, the frames keep those margins."""
    stream = encoded(width, height, count, f":crop-rect={crop},{crop},0,0" if crop else "")
    before, after = (["-flags2", "ignorecrop"], ["-vf", f"crop={width}:{height}:0:0"]) if crop else ([], [])
    raw = ffmpeg(*before, "-f", "h264", "-i", "pipe:0", *after, "-f", "rawvideo", "-pix_fmt", "nv12", given=stream)
    size = width * height * 3 // 2
    frames = [raw[start : start + size] for start in range(0, len(raw), size)]
    assert (len(raw), len(set(frames))) == (count * size, count), "FFmpeg did not give that many different frames"
    return Clip(stream, width, height, frames)


class OnGpu(DecodeTest):
    def setUp(self) -> None:
        super().setUp()
        if lack := self.decode().stdout or ("" if shutil.which("ffmpeg") else "no ffmpeg on PATH"):
            required = os.environ.get("CUSHIM_REQUIRE_GPU", "").lower() not in ("", "0", "false", "no", "off")
            (self.fail if required else self.skipTest)(lack)

    def decode(self, *arguments: str | Path, **variables: str | Path) -> Done:
        """In this process's own environment, which may be what leads to CUDA."""
        command = [support.given("decode"), *arguments]
        env = {**os.environ, "CUSHIM_CACHE_DIR": self.folder / "cache", **variables}
        return subprocess.run(command, env=env, capture_output=True, text=True, timeout=60, check=False)

    def test_a_size_that_is_no_multiple_of_16(self) -> None:
        self.expect_frames(real_clip(650, 362, 30), kernel_runs=True)

    def test_nvidias_parser_reports_no_crop_at_the_left_and_the_top(self) -> None:
        self.expect_frames(real_clip(330, 250, 6, crop=6), kernel_runs=True)

    def test_a_trace_changes_no_frame(self) -> None:
        clip, trace = real_clip(322, 182, 7), self.folder / "trace"
        with mock.patch.dict(os.environ, CUSHIM_TRACE="calls", CUSHIM_TRACE_FILE=str(trace)):
            self.expect_frames(clip, kernel_runs=True)
        # The parser makes these calls from its callbacks, inside another call.
        self.assertEqual(trace.read_text(encoding="utf-8").count(" cuvidDecodePicture("), 7)

    def test_the_size_may_change(self) -> None:
        self.expect_frames(real_clip(322, 182, 7), real_clip(1920, 1080, 5), kernel_runs=True)

    def test_other_formats_are_refused(self) -> None:
        clip = self.write("444.h264", encoded(320, 240, 3, pixels="yuv444p"))
        done = self.decode(clip)
        # NVIDIA's parser may pass over a profile that it does not know.
        self.expect_failure(done, "444.h264: ")
        self.assertEqual(done.stdout, "")


if __name__ == "__main__":
    support.main()
