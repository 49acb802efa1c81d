"""Which GPUs this computer has, found without loading any driver."""

import shutil
from pathlib import Path

_GPU_VENDORS = {"0x1002", "0x10de", "0x8086"}  # PCI ids of AMD, NVIDIA and Intel.


def gpu_kinds(render_nodes: Path = Path("/sys/class/drm")) -> list[str]:
    """The devices that the hardware could serve, best first: some of `cuda` and `vulkan`."""
    nvidia = shutil.which("nvidia-smi") is not None
    vendors = {path.read_text().strip() for path in render_nodes.glob("renderD*/device/vendor")}
    return ["cuda"] * nvidia + ["vulkan"] * (nvidia or bool(vendors & _GPU_VENDORS))
