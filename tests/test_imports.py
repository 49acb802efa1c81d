"""Imports run one way: ui or sayso, app, engine; and backends stand on the engine's interface.

Families are made of the shared attention, cache and sampler.
"""

import ast
import re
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

# What a family would have to use or define to have one of its own.
OWN = {
    "attention": r"ops\.dot_rows|class \w*Attention\w*",
    "cache": r"backend\.cache|state\.Cache|class \w*(Cache|KeyValues)\w*",
    "sampler": r"ops\.(argmax|top_k|cumsum)|class \w*Sampler\w*",
    "choice of backend": r"backend\.name",
}
# Piper's relative-position attention needs the weights that a fused kernel keeps to itself.
EXCEPTIONS = {"attention": {"engine/families/piper/encoder.py"}}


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


def test_no_family_is_imported_by_another_or_by_what_they_share():
    named = {(path, ".".join(name.split(".")[:3])) for path, name in imports("engine")}
    strangers = {
        path.relative_to(ROOT).as_posix()
        for path, family in named
        if family in FAMILIES and path.parent != ROOT.joinpath(*family.split("."))
    }
    assert strangers == {"engine/families/controls.py"}


def mentions(path):
    """Its classes, and the last two parts of each dotted name that it uses or imports."""
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.ClassDef):
            yield f"class {node.name}"
        elif isinstance(node, ast.Attribute):
            owner = getattr(node.value, "id", None) or getattr(node.value, "attr", "")
            yield f"{owner.lstrip('_')}.{node.attr}"
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module.rpartition('.')[2]}.{alias.name}" for alias in node.names)


@pytest.mark.parametrize("part", OWN)
def test_no_family_has_its_own(part):
    paths = list(ROOT.glob("engine/families/*/*.py"))
    assert paths
    owners = {
        path.relative_to(ROOT).as_posix()
        for path in paths
        if any(re.fullmatch(OWN[part], name) for name in mentions(path))
    }
    assert owners == EXCEPTIONS.get(part, set())
