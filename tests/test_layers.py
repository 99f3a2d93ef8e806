"""The shape of the package: imports point one way, and the public names are few and cheap to load."""

import ast
import graphlib
import subprocess
import sys
from pathlib import Path

import polyideal

PACKAGE = Path(polyideal.__file__).parent
LAYERS = [
    ["__main__"],
    ["_cli"],
    ["__init__"],
    ["_estimators"],
    ["_relations", "_dynamics"],
    ["_formulas"],
    ["_ideals"],
    ["_results"],
    ["_plots"],
    ["_certificates", "_repair"],
    ["_search"],
    ["_evidence"],
    ["_fitting"],
    ["_oracles"],
    ["_terms"],
    ["_data"],
    ["_algebra", "_progress", "_compile"],
    ["_checks"],
]
DEPTH = {name: depth for depth, layer in enumerate(LAYERS) for name in layer}


def imports():
    """Each module's imports from the package, those inside functions too."""
    paths = {
        ".".join(path.relative_to(PACKAGE).with_suffix("").parts): path for path in PACKAGE.rglob("*.py")
    }
    graph = {}
    for module, path in paths.items():
        wanted = []
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.ImportFrom):
                assert node.level == 0, f"{module} has a relative import"
                wanted += [f"{node.module}.{alias.name}" for alias in node.names]
            elif isinstance(node, ast.Import):
                wanted += [alias.name + ".*" for alias in node.names]
        graph[module] = set()
        for name in (name.removeprefix("polyideal.") for name in wanted if name.startswith("polyideal.")):
            parent = name.rpartition(".")[0]
            forms = (name, f"{name}.__init__", parent, f"{parent}.__init__".lstrip("."))
            graph[module].add(next(form for form in forms if form in paths))
    return graph


def test_imports_point_one_way():
    graph = imports()
    assert len(list(graphlib.TopologicalSorter(graph).static_order())) == len(graph)
    for module, others in graph.items():
        for other in others:
            ours, theirs = module.split(".")[0], other.split(".")[0]
            assert ours == theirs or DEPTH[ours] < DEPTH[theirs], f"{module} imports {other}"


def test_a_fit_loads_no_library_that_it_does_not_need():
    script = (
        "import sys, polyideal; print(polyideal.vanishing_ideal([[1, 2], [2, 4]], 0).rmse);"
        "heavy = {'cvxpy', 'sklearn', 'matplotlib', 'dask', 'sympy', 'pandas'} & set(sys.modules);"
        "assert not heavy, heavy"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.returncode == 0
    assert all("compiling" in line for line in done.stderr.splitlines())


def test_every_public_name_is_documented():
    reference = (PACKAGE.parent / "docs" / "api.md").read_text("utf-8")
    for name in polyideal.__all__:
        assert getattr(polyideal, name).__doc__
        assert f"`{name}" in reference


def test_only_the_core_makes_doubts_and_error_models():
    makers = {"doubt", "Doubt", "ErrorModel", "ErrorFit"}
    made = [
        f"{path.relative_to(PACKAGE)}:{node.lineno}"
        for path in PACKAGE.rglob("*.py")
        if "_evidence" not in path.parts
        for node in ast.walk(ast.parse(path.read_text("utf-8")))
        if isinstance(node, ast.Call) and getattr(node.func, "id", getattr(node.func, "attr", "")) in makers
    ]
    assert not made
