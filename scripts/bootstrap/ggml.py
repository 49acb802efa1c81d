"""Building ggml for the hardware that is here."""

import os
from collections.abc import Sequence
from typing import NamedTuple

from scripts.bootstrap import system
from scripts.bootstrap.machine import Machine, SetupError

# Off by default, llamafile's kernels took a 1500 x 512 x 2048 q8_0 product from 64 to 111 GFLOP/s on two
# AVX2 cores. Also off by default, CUDA graphs took a 0.6 GB decoder step from 2.44 to 1.32 ms on an H200.
_CPU_FLAGS = ("-DGGML_NATIVE=ON", "-DGGML_LLAMAFILE=ON")
_DEVICE_FLAGS = {
    "CUDA": ("-DGGML_CUDA=ON", "-DGGML_CUDA_GRAPHS=ON", "-DGGML_CUDA_NCCL=OFF"),
    "Vulkan": ("-DGGML_VULKAN=ON",),
    "Metal": ("-DGGML_METAL=ON", "-DGGML_METAL_EMBED_LIBRARY=ON"),
    "the CPU": (),
}


class Build(NamedTuple):
    device: str
    cmake_args: str


class Plan(NamedTuple):
    builds: list[Build]  # Best first; the CPU's is always last.
    remarks: list[str]  # Why a better one is not among them.


def is_apple_silicon(machine: Machine) -> bool:
    return machine.system == "darwin" and machine.architecture == "arm64"


def wants_vulkan(machine: Machine) -> bool:
    kinds = machine.gpu_kinds()
    return "vulkan" in kinds and not ("cuda" in kinds and machine.which("nvcc"))


def _vulkan_lack(machine: Machine) -> str | None:
    if "VULKAN_SDK" in os.environ:
        return None
    if system.missing(machine, system.VULKAN):
        return "Vulkan's build tools are missing"
    if not machine.has("file:include/vulkan/vulkan_core.h=VkLayerSettingEXT"):
        return "this system's Vulkan headers are too old for ggml (set VULKAN_SDK to a newer Vulkan SDK)"
    return None


def plan(machine: Machine) -> Plan:
    builds, remarks = [], []

    def add(device: str, *flags: str) -> None:
        flags = (*_CPU_FLAGS, *_DEVICE_FLAGS[device], *flags, os.environ.get("CMAKE_ARGS", ""))
        builds.append(Build(device, " ".join(flags).strip()))

    kinds = [] if machine.system == "darwin" else machine.gpu_kinds()
    if is_apple_silicon(machine):
        add("Metal")
    elif machine.system == "darwin" and "Apple" in machine.processors():
        remarks.append(
            "This Python is built for Intel, so it cannot use this Mac's GPU. Install an arm64 one."
        )
    if "cuda" in kinds:
        if compiler := machine.which("nvcc"):
            add("CUDA", f"-DCMAKE_CUDA_COMPILER={compiler}")
        else:
            remarks.append(
                "There is an NVIDIA GPU but no nvcc. For CUDA, install its toolkit and run this again."
            )
    if "vulkan" in kinds:
        if lack := _vulkan_lack(machine):
            remarks += [] if builds else [f"There is a GPU, but {lack}, so Sayso will use the CPU."]
        else:
            add("Vulkan")
    add("the CPU")
    return Plan(builds, remarks)


def install(machine: Machine, pip: Sequence[str], requirement: str, chosen: Plan) -> None:
    for remark in chosen.remarks:
        machine.say(remark)
    # pip's cache knows neither the flags nor the processor that a wheel was built for.
    command = [
        *pip,
        "--no-cache-dir",
        "--no-binary=ggml-python",
        "--force-reinstall",
        "--no-deps",
        requirement,
    ]
    for build in chosen.builds:
        machine.say(f"Building ggml for {build.device}. This happens once, and takes some minutes.")
        jobs = os.environ.get("CMAKE_BUILD_PARALLEL_LEVEL", str(os.cpu_count() or 1))
        if machine.run(command, {"CMAKE_ARGS": build.cmake_args, "CMAKE_BUILD_PARALLEL_LEVEL": jobs}):
            return
        machine.say(f"{machine.last_output()}\n\nThe build for {build.device} failed.")
        if build is not chosen.builds[-1]:
            machine.say("Falling back. To try it again later, delete .venv.")
    raise SetupError(f"ggml could not be built; the whole output is in {machine.log}.")
