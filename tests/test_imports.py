"""Imports run one way: ui or sayso, app, engine; and backends stand on the engine's interface."""

import ast
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
NO_RUNTIME = {"torch", "transformers", "onnxruntime", "benchmarks", "tests"}
FORBIDDEN = {
    "sayso": {"ui", "backends", "PySide6", "mlx"},
    "ui": {"sayso", "backends", "mlx"},
    "app": {"sayso", "ui", "PySide6", "mlx"},
    "engine": {"sayso", "ui", "app", "backends", "PySide6", "mlx", "ggml", "ctypes"},
    "backends": {"sayso", "ui", "app", "PySide6"},
}
FAMILIES = {f"engine.families.{path.parent.name}" for path in ROOT.glob("engine/families/*/__init__.py")}


def imports(package):
    for path in (ROOT / package).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                yield from ((path, alias.name) for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                yield from ((path, f"{node.module}.{alias.name}") for alias in node.names)


@pytest.mark.parametrize("package", FORBIDDEN)
def test_a_layer_imports_nothing_above_it_and_no_reference(package):
    found = list(imports(package))
    assert found
    assert [
        (path, name) for path, name in found if name.split(".")[0] in FORBIDDEN[package] | NO_RUNTIME
    ] == []


@pytest.mark.parametrize("package", ["sayso", "ui", "app", "backends"])
def test_nothing_outside_the_engine_names_a_family(package):
    assert FAMILIES
    assert [
        (path, name) for path, name in imports(package) if ".".join(name.split(".")[:3]) in FAMILIES
    ] == []
