"""Which code a piece of work runs, read from its imports, so that nobody keeps a list by hand."""

import ast
import hashlib
import os
import re
from collections.abc import Collection, Iterable, Iterator
from functools import cache
from pathlib import Path

from ruamel.yaml import YAML

from gpg.errors import ConfigError
from gpg.files import file_hash

Code = dict[str, str]  # A hash for each module.

ROOT = Path(__file__).parents[3]  # Holds gpg/, and in a checkout stages/ and dvc.yaml too.
# These find, move, check or log things, and compute no result. What they decide counts by its value.
PLUMBING = (
    *("gpg.errors", "gpg.files", "gpg.progress", "gpg.startup", "gpg.loading", "gpg.tracking.runs"),
    *("gpg.settings", "gpg.pipeline.plan", "gpg.pipeline.paths", "gpg.pipeline.records"),
    *("gpg.pipeline.results", "gpg.commands"),
)
# Its fields count by their values. A constant or a method there counts for the code that imports it.
SCHEMA = "gpg.settings.schema"


def is_plumbing(module: str) -> bool:
    return module in ("gpg", "stages") or any(f"{module}.".startswith(f"{name}.") for name in PLUMBING)


def module_file(module: str, root: Path | None = None) -> Path | None:
    """None for a library, and for a name that is no module. In a checkout, a user's own modules count too."""
    root = root or ROOT
    stem = root.joinpath(*module.split("."))
    files = stem.with_suffix(".py"), stem / "__init__.py"
    is_ours = module.partition(".")[0] == "gpg" or (root / "dvc.yaml").exists()
    return next((file for file in files if module and is_ours and file.is_file()), None)


def code_hashes(modules: Iterable[str], without: Collection[str] = (), root: Path | None = None) -> Code:
    """A hash for each of these modules and for all that they import, also inside functions.

    A module may be given as module:name. Comments, docstrings and formatting do not count.
    `without` names modules that this work never calls.
    """
    found: Code = {}
    waiting = [module.partition(":")[0] for module in modules]
    while waiting:
        module = waiting.pop()
        parent, _, name = module.rpartition(".")
        if module in found or module in without:
            continue
        if parent == SCHEMA and (file := module_file(SCHEMA, root)):
            found[module], used = _definitions(file.read_bytes()).get(name, ("", []))
            waiting += [f"{SCHEMA}.{other}" for other in used]
        elif not is_plumbing(module) and (file := module_file(module, root)):
            found[module], imported = _read_file(file, module if file.stem == "__init__" else parent)
            waiting += [*imported, parent]
    return {module: digest for module, digest in sorted(found.items()) if digest}


def code_outside_the_package() -> Code:
    """A user's modules that our code imports from elsewhere in the checkout, which dvc.yaml cannot list."""
    ours, imported = {"gpg", "stages"}, []
    others = {path.stem for path in ROOT.iterdir()} - ours
    for file in (file for name in ours for file in (ROOT / name).rglob("[!.]*.py")):
        # Parsing every file would take a second, so a search of its lines of imports comes first.
        lines = "".join(re.findall(r"(?m)^ *(?:from|import)( .*)", file.read_text("utf-8", "replace")))
        if others.intersection(re.findall(r"[ ,](\w+)", lines)):
            imported += _read_file(file, ".".join(file.parent.relative_to(ROOT).parts))[1]
    found = code_hashes(name for name in imported if name.split(".")[0] in others)
    return {name: digest for name, digest in found.items() if name.split(".")[0] in others}


def _read_file(file: Path, package: str) -> tuple[str, list[str]]:
    """A module's hash, and the names that it imports."""
    try:
        return _read(file.read_bytes(), package)
    except SyntaxError as error:
        raise ConfigError(f"{file}:{error.lineno}: {error.msg}. Mend it.") from None


@cache
def _read(source: bytes, package: str) -> tuple[str, list[str]]:
    tree = _without_docstrings(source)
    return _hash(tree.body), list(_imports(tree, package))


@cache
def _definitions(source: bytes) -> dict[str, tuple[str, list[str]]]:
    """By each name that the module defines: its hash, less a class's fields, and the names that it uses."""
    found: dict[str, tuple[str, list[str]]] = {}
    for node in _without_docstrings(source).body:
        if isinstance(node, ast.ClassDef):
            names, parts = [node.name], [part for part in node.body if not isinstance(part, ast.AnnAssign)]
        elif isinstance(node, ast.FunctionDef):
            names, parts = [node.name], [node]
        else:
            names, parts = list(_names([node], ast.Store)), [node]
        found |= dict.fromkeys(names, (_hash(parts), list(_names(parts, ast.Load))))
    return found


def _statements(node: ast.AST) -> Iterator[ast.AST]:
    """As `ast.walk`, less the expressions, which are most of a tree."""
    yield node
    for child in ast.iter_child_nodes(node):
        if not isinstance(child, ast.expr):
            yield from _statements(child)


def _without_docstrings(source: bytes) -> ast.Module:
    tree = ast.parse(source)
    for node in _statements(tree):
        has_body = isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef)
        if has_body and ast.get_docstring(node) is not None:  # type: ignore[arg-type]
            del node.body[0]  # type: ignore[attr-defined]
    return tree


def _hash(statements: list[ast.stmt]) -> str:
    """Empty where there is no code."""
    code = ast.unparse(ast.Module(statements, type_ignores=[]))
    return code and hashlib.sha256(code.encode()).hexdigest()[:16]


def _names(statements: list[ast.stmt], use: type[ast.expr_context]) -> Iterator[str]:
    nodes = (node for statement in statements for node in ast.walk(statement))
    return (node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, use))


def _imports(tree: ast.AST, package: str) -> Iterator[str]:
    for node in _statements(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            above = package.rsplit(".", node.level - 1)[0] if node.level else None
            module = ".".join(filter(None, [above, node.module]))
            yield from (module, *(f"{module}.{alias.name}" for alias in node.names))


@cache
def code_at_start() -> dict[Path, str]:
    """The code that dvc.yaml lists for the running stage. To be called before that is imported."""
    if not (name := os.environ.get("DVC_STAGE")):
        return {}
    stage = YAML(typ="safe").load(Path("dvc.yaml"))["stages"].get(name.partition("@")[0], {})
    deps = [Path(dep) for dep in stage.get("deps", ()) if dep.startswith(("gpg/", "stages/"))]
    files = (file for dep in deps for file in (dep, *dep.rglob("*")) if file.suffix in (".py", ".j2"))
    return {file: file_hash(file) for file in files if file.is_file()}


def refuse_edits() -> None:
    """DVC reads a stage's deps when it ends, and would take the old code's outputs for those of the new."""
    for file, before in code_at_start().items():
        if not file.exists() or file_hash(file) != before:
            raise changed_meanwhile(file)


def changed_meanwhile(what: object) -> ConfigError:
    return ConfigError(f"{what}: changed while this stage ran. Run again: finished work is kept.")
