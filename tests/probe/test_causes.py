"""From files under --root and a scripted driver to the cause, through the whole probe."""

from __future__ import annotations

import json
import os
import re
import resource
import shutil
import signal
import subprocess
import time
import unittest
from collections.abc import Callable
from pathlib import Path

from harness import FAKE, MODULE_LINE, PROBE, ProbeTest, Report, library_keys
from support import EMULATOR, given, main

# Words that only one world's remedy has, and the files (/name) and variables that give that world away. Those after
# the first belong to what it runs in or is built on.
DOCKER = {"/.dockerenv": ""}
WORLDS: list[tuple[str, dict[str, str]]] = [
    ("docker run", DOCKER),
    ("docker run", {"/proc/1/cgroup": "1:cpu:/docker/12ab\n"}),
    ("nvidia.com/gpu=all", {"/run/.containerenv": "", "container": "oci"}),
    ("nvidia.com/gpu=all", {"container": "podman"}),
    ("runtimeClassName", {"KUBERNETES_SERVICE_HOST": "unused", **DOCKER}),
    ("runtimeClassName", {"/var/run/secrets/kubernetes.io/serviceaccount/namespace": ""}),
    ("resourceRequirements", {"ECS_CONTAINER_METADATA_URI_V4": "unused", **DOCKER}),
    ("nvidia.runtime", {"/run/systemd/container": "lxc\n"}),
    ("nspawn", {"container": "systemd-nspawn"}),
    ("with --nv", {"/.singularity.d/runscript": "", **DOCKER}),
    ("Enroot", {"ENROOT_PID": "7", **DOCKER}),
    ("distrobox", {"DISTROBOX_ENTER_PATH": "/bin/x", "/run/.toolboxenv": "", "/run/.containerenv": ""}),
    ("toolbox", {"/run/.toolboxenv": "", "/run/.containerenv": "", "container": "oci"}),
    ("flatpak update", {"/.flatpak-info": "", "container": "flatpak"}),
    ("snap connect", {"SNAP_NAME": "app", "/proc/self/attr/current": "snap.app.app (enforce)\n"}),
    ("Colab", {"COLAB_RELEASE_TAG": "1", **DOCKER}),
    ("Kaggle", {"KAGGLE_KERNEL_RUN_TYPE": "Batch", "COLAB_RELEASE_TAG": "1", **DOCKER}),
    ("for this notebook", {"/opt/ml/metadata/resource-metadata.json": "{}", **DOCKER}),
    ("runtime's option", {"container": "other"}),
    ("Slurm", {"SLURM_JOB_ID": "1", "container": "other"}),
    ("PBS", {"PBS_JOBID": "1", "container": "other"}),
    ("LSF", {"LSB_JOBID": "1", "container": "other"}),
    ("HTCondor", {"_CONDOR_JOB_AD": "ad", "container": "other"}),
    ("the scheduler", {"SGE_TASK_ID": "undefined", "container": "other"}),
    ("hardware.graphics", {"/etc/NIXOS": ""}),
    ("CUDA package", {}),
    ("CUDA package", {"SNAP_NAME": "code", "/proc/self/attr/current": "snap.code.code (complain)\n"}),
    ("CUDA package", {"/run/systemd/container": "wsl\n"}),
]


@unittest.skipIf(EMULATOR, "no remedy depends on the processor, and an emulator is slow to start the probe")
class Surroundings(ProbeTest):
    def report_in(self, clues: dict[str, str], **env: str) -> Report:
        files = [self.write(name[1:], text) for name, text in clues.items() if name.startswith("/")]
        report = self.report(**{name: value for name, value in clues.items() if not name.startswith("/")}, **env)
        for file in files:
            file.unlink()
            for folder in file.parents:
                if folder == self.root or any(folder.iterdir()):
                    break
                folder.rmdir()
        return report

    def test_each_world_gets_its_own_remedy_and_no_other(self) -> None:
        self.search()
        self.add_working_card()
        (self.root / "dev/nvidia0").unlink()
        # These are said of more than one world.
        others = {words for words, _ in WORLDS} - {"for this notebook", "runtime's option"}
        for words, clues in WORLDS:
            with self.subTest(clues):
                report = self.report_in(clues)
                self.expect(report, "no-driver", words)
                self.assertEqual([other for other in others - {words} if other in report["remedy"]], [])

    def test_an_empty_bus_is_read_by_the_kind_of_machine(self) -> None:
        chassis = "/sys/class/dmi/id/chassis_type"
        for words, clues in [
            ("hybrid", {chassis: "9\n"}),
            ("hybrid", {chassis: "10\n", **DOCKER}),
            ("hybrid", {"/sys/class/power_supply/BAT0/type": "Battery\n"}),
            ("if this is a virtual machine", {chassis: "29\n"}),
            ("to this virtual machine", {"/proc/cpuinfo": "flags\t: fpu hypervisor lahf_lm\n", chassis: "10\n"}),
            ("login node", {"/etc/slurm/slurm.conf": ""}),
            ("--gres", {"/etc/slurm/slurm.conf": "", "SLURM_JOB_ID": "1"}),
        ]:
            with self.subTest(clues):
                self.expect(self.report_in(clues, CUSHIM_FAKE_FAIL="cuInit=100"), "no-device", words)

    def test_the_card_is_held_against_the_branch_and_kind_of_module(self) -> None:
        self.add_pci("0000:01:00.0")
        device, version = "/sys/bus/pci/devices/0000:01:00.0/device", "/proc/driver/nvidia/version"
        proprietary = MODULE_LINE.replace("Open Kernel Module for x86_64", "x86_64 Kernel Module")
        for chip, module, words in [
            ("0x1c8d", proprietary.format("595.58.03"), "legacy branch"),
            ("0x1c8d", MODULE_LINE.format("580.65.06"), "with the proprietary kernel module"),
            ("0x2b85", proprietary.format("580.65.06"), "with the open kernel module"),
        ]:
            report = self.report_in({device: chip + "\n", version: module}, CUSHIM_FAKE_FAIL="cuInit=100")
            self.expect(report, "no-kernel-module", words)

    def test_a_container_under_wsl_with_an_old_toolkit(self) -> None:
        report = self.report_in({"/dev/dxg": "", **DOCKER}, CUSHIM_FAKE_FAIL="cuInit=500")
        self.expect(report, "init-failed", "Container Toolkit", "Docker Desktop")

    def test_another_of_the_drivers_libraries_is_missing(self) -> None:
        if "nvml" not in library_keys():
            self.skipTest("this build has no NVML")
        self.search("nvml")
        for words, clues in [("utility capability", DOCKER), ("flatpak", {"/.flatpak-info": ""}), (": install", {})]:
            self.assertIn(words, self.report_in(clues)["libraries"]["nvml"]["explanation"])

    def test_a_vgpu_that_refuses_a_context(self) -> None:
        for name, result, words in [
            ("GRID T4-2B", 801, "vGPU profile"),
            ("NVIDIA A16-1B", 801, "vGPU profile"),
            ("NVIDIA A10-4Q", 102, "nvidia-gridd"),
            ("NVIDIA A100-SXM4-40GB", 801, ""),
            ("GRID T4-2B", 2, ""),
        ]:
            failure = f"cuDevicePrimaryCtxRetain={result}"
            report = self.report("--self-test", CUSHIM_FAKE_DEVICE_NAME=name, CUSHIM_FAKE_FAIL=failure)
            self.expect(report, "self-test-failed", "cuDevicePrimaryCtxRetain", words)
            self.assertEqual("vGPU" in report["remedy"], bool(words))


class Machines(ProbeTest):
    def failing(self, result: int, **env: str) -> Report:
        return self.report(CUSHIM_FAKE_FAIL=f"cuInit={result}", **env)

    def test_no_card_an_idle_card_and_nouveau_are_told_apart(self) -> None:
        self.search()
        self.add_pci("0000:00:02.0", "i915", vendor="0x8086", kind="0x030000")
        self.add_pci("0000:00:07.0", "snd_hda_intel", kind="0x040300")
        self.expect(self.report(), "no-driver", "no NVIDIA card")
        self.add_pci("0000:02:00.0")
        self.expect(self.report(), "no-driver", "card at 0000:02:00.0", "install NVIDIA's driver")
        self.expect(self.failing(100, CUSHIM_CUDA_LIBRARY=FAKE), "no-kernel-module", "modprobe nvidia")
        self.add_pci("0000:03:00.0", "nouveau", kind="0x030000")
        self.expect(self.report(), "no-driver", "0000:03:00.0", "nouveau")
        shutil.rmtree(self.root / "sys")
        self.expect(self.report(), "no-driver", "could not be read")

    def test_a_container_with_nvml_needs_the_compute_capability(self) -> None:
        self.search()
        self.add_working_card()
        self.write("proc/1/cgroup", "0::/kubepods/burstable/pod1\n")
        nvml = self.write("usr/lib/libnvidia-ml.so.1")
        self.expect(self.report(), "no-driver", "nvidia.com/gpu")
        shutil.copy(str(given("dependency")), nvml)
        self.expect(self.report(), "no-driver", "compute capability")

    def test_a_damaged_file_alone_and_before_a_good_one(self) -> None:
        self.search()
        good = self.install("good/libcuda.so.1").parent
        for content in (b"", Path(FAKE).read_bytes()[:20000], b"INPUT(libcuda.so)\n"):
            bad = self.write("bad/libcuda.so.1", content)
            self.expect(self.report(LD_LIBRARY_PATH=str(bad.parent)), "damaged-library", str(bad), "LD_LIBRARY_PATH")
            self.assertRegex(
                self.text(LD_LIBRARY_PATH=f"{bad.parent}:{good}"),
                f"(?s)^CUDA is usable.*damaged: {re.escape(str(bad))}",
            )

    def test_a_missing_dependency_is_named(self) -> None:
        library = self.install("lib/libcuda.so.1", str(given("dependent")))
        self.expect(self.report(CUSHIM_CUDA_LIBRARY=str(library)), "missing-dependency", given("dependency").name)

    def test_wsl(self) -> None:
        self.search()
        self.write("proc/version", "Linux version 6.6.87.2-microsoft-standard-WSL2\n")
        self.write("dev/dxg")
        self.expect(self.report(), "no-driver", "Windows")
        linux = self.install("linux/libcuda.so.580.65.06").with_name("libcuda.so.1")
        linux.symlink_to("libcuda.so.580.65.06")
        self.expect(self.failing(100, LD_LIBRARY_PATH=str(linux.parent)), "driver-mismatch", "/usr/lib/wsl/lib")
        wsl = self.install("usr/lib/wsl/lib/libcuda.so.1")
        self.assertEqual(self.report(LD_LIBRARY_PATH=str(linux.parent))["libraries"]["cuda"]["path"], str(wsl))

    def test_a_mismatch_has_both_releases(self) -> None:
        self.add_working_card()
        library = self.install("cuda/compat/libcuda.so.575.57.08").with_name("libcuda.so.1")
        library.symlink_to("libcuda.so.575.57.08")
        self.env["CUSHIM_CUDA_LIBRARY"] = str(library)
        for result in (803, 804, 100):
            self.expect(self.failing(result), "driver-mismatch", "575.57.08", "580.65.06", "compat folder")
        self.write(
            "proc/driver/nvidia/version",
            MODULE_LINE.replace("Open Kernel Module for x86_64", "x86_64 Kernel Module").format("550.78"),
        )
        self.expect(self.failing(803), "driver-mismatch", "is 550.78,")
        self.write("sys/module/nvidia/version", "535.1\n")
        self.expect(self.failing(803), "driver-mismatch", "is 535.1,")

    def test_hidden_devices(self) -> None:
        self.add_working_card()
        for value in ("", "-1", "1"):
            self.expect(self.failing(100, CUDA_VISIBLE_DEVICES=value), "devices-hidden", f'="{value}"', "only 0")
        self.expect(self.failing(100, CUDA_VISIBLE_DEVICES="0"), "no-device")

    def test_results_that_depend_on_the_system(self) -> None:
        self.add_working_card()
        self.expect(self.failing(999), "init-failed", "modprobe -r")
        (self.root / "dev/nvidia-uvm").unlink()
        self.expect(self.failing(999), "no-uvm", "nvidia-modprobe")
        self.write("proc/self/status", "Name:\tapp\nSeccomp:\t2\n")
        self.expect(self.failing(304), "sandboxed", "seccomp filter")
        self.expect(self.failing(802), "fabric-not-ready", "580.65.06")
        self.expect(self.report(CUSHIM_FAKE_DRIVER_VERSION="11.8"), "driver-too-old", "11.8")
        self.expect(self.report(CUSHIM_FAKE_DEVICES="0"), "no-device")
        self.expect(self.report(CUSHIM_DISABLE="true"), "disabled", "CUSHIM_DISABLE")

    def test_an_address_space_limit(self) -> None:
        def limit() -> None:
            resource.setrlimit(resource.RLIMIT_AS, (1 << 47, 1 << 47))

        env = self.env | {"CUSHIM_FAKE_FAIL": "cuInit=2"}
        done = subprocess.run([*EMULATOR, PROBE, "--json"], env=env, preexec_fn=limit, capture_output=True, check=False)
        if not done.stdout and b"Sanitizer" in done.stderr:
            self.skipTest("the sanitizer does not start under a limit")
        self.expect(json.loads(done.stdout), "out-of-memory", f"{1 << 27} MiB", "ulimit -v")

    def test_a_node_that_the_user_may_not_open(self) -> None:
        self.add_working_card()
        (self.root / "dev/nvidiactl").chmod(0o444)
        self.folder.chmod(0o755)
        probe = shutil.copy(PROBE, self.folder)
        env = self.env | {"CUSHIM_CUDA_LIBRARY": str(self.install("libcuda.so.1")), "CUSHIM_FAKE_FAIL": "cuInit=100"}
        user = 65534 if os.geteuid() == 0 else None
        done = subprocess.run(
            [*EMULATOR, probe, "--json", *self.arguments], env=env, user=user, capture_output=True, check=False
        )
        self.expect(json.loads(done.stdout), "no-permission", "/dev/nvidiactl", "group")


class Mishaps(ProbeTest):
    def processes(self) -> list[Path]:
        """Those that live and have this test's folder on their command line."""
        found = []
        for command in Path("/proc").glob("[0-9]*/cmdline"):
            try:
                found += [command] if bytes(self.folder) in command.read_bytes() else []
            except OSError:
                continue
        return found

    def wait_until(self, condition: Callable[[], bool]) -> None:
        deadline = time.monotonic() + 30
        while not condition():
            self.assertLess(time.monotonic(), deadline, self.processes())
            time.sleep(0.01)

    def test_a_hang_is_answered_with_all_that_was_learned(self) -> None:
        report = self.report("--timeout", "2", CUSHIM_FAKE_FAIL="cuInit=hang")
        self.expect(report, "driver-hung", "cuInit", "2 s")
        self.assertEqual(report["libraries"]["cuda"]["path"], FAKE)
        self.assertEqual(self.processes(), [])

    def test_a_crash_in_any_call_is_named(self) -> None:
        for function in ("cuInit", "cuDeviceTotalMem"):
            self.expect(self.report(CUSHIM_FAKE_FAIL=f"{function}=crash"), "driver-crashed", function, "SIG")

    def test_a_driver_that_misbehaves_when_opened(self) -> None:
        self.env["CUSHIM_CUDA_LIBRARY"] = library = str(given("unruly"))
        self.expect(self.report(UNRULY="crash"), "driver-crashed", f"opening {library}", "SIGSEGV")
        self.expect(self.report(UNRULY="exit"), "driver-crashed", "exit status 0")
        self.expect(self.report("--timeout=2", UNRULY="hang"), "driver-hung", f"opening {library}")
        self.wait_until(lambda: not self.processes())

    def test_the_file_that_crashed_is_named_after_a_rejected_one(self) -> None:
        self.search()
        first = self.install("first/libcuda.so.1", str(given("dependent"))).parent
        second = self.install("second/libcuda.so.1", str(given("unruly")))
        report = self.report(UNRULY="crash", LD_LIBRARY_PATH=f"{first}:{second.parent}")
        self.expect(report, "driver-crashed", f"opening {second}")

    def test_another_library_that_crashes_spoils_only_its_row(self) -> None:
        report = self.report(CUSHIM_NVRTC_LIBRARY=str(given("unruly")), UNRULY="crash")
        self.assertEqual(report["cause"], "ok")
        self.assertRegex(report["libraries"]["nvrtc"]["explanation"], "NVRTC crashed.*SIGSEGV")

    def test_killing_the_probe_ends_its_child(self) -> None:
        for number in (signal.SIGTERM, signal.SIGKILL):
            env = self.env | {"CUSHIM_FAKE_FAIL": "cuInit=hang"}
            with subprocess.Popen([*EMULATOR, PROBE, *self.arguments], env=env) as probe:
                self.wait_until(lambda: len(self.processes()) == 2)
                probe.send_signal(number)
            self.wait_until(lambda: not self.processes())


if __name__ == "__main__":
    main()
