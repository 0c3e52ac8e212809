"""Which of our code a piece of work runs, read from its imports, so that nobody keeps a list by hand."""

import ast
import hashlib
from collections.abc import Collection, Iterable, Iterator
from functools import cache
from pathlib import Path

ROOT = Path(__file__).parents[3]  # Holds gpg/, and in a checkout stages/ too.
# These find, move, check or log things, and compute no result. Settings count by their values.
PLUMBING = (
    *("gpg.errors", "gpg.files", "gpg.progress", "gpg.startup", "gpg.loading", "gpg.tracking.runs"),
    *("gpg.settings", "gpg.pipeline.plan", "gpg.pipeline.paths", "gpg.pipeline.records"),
    *("gpg.pipeline.results", "gpg.corpora.revisions"),
)


def is_plumbing(module: str) -> bool:
    return module in ("gpg", "stages") or any(f"{module}.".startswith(f"{name}.") for name in PLUMBING)


def module_file(module: str) -> Path | None:
    """None for a library, and for a name that is no module."""
    stem = ROOT.joinpath(*module.split("."))
    files = stem.with_suffix(".py"), stem / "__init__.py"
    is_ours = module.partition(".")[0] in ("gpg", "stages")
    return next((file for file in files if is_ours and file.is_file()), None)


def code_hashes(modules: Iterable[str], without: Collection[str] = ()) -> dict[str, str]:
    """A hash for each of these modules and for all that they import, also inside functions.

    A module may be given as module:name. Comments, docstrings and formatting do not count.
    `without` names modules that this work never calls.
    """
    found: dict[str, str] = {}
    waiting = [module.partition(":")[0] for module in modules]
    while waiting:
        module = waiting.pop()
        if module in found or is_plumbing(module) or module in without or not (file := module_file(module)):
            continue
        found[module], imported = _read(file.read_bytes())
        waiting += [*imported, module.rpartition(".")[0]]
    return {module: digest for module, digest in sorted(found.items()) if digest}


@cache
def _read(source: bytes) -> tuple[str, list[str]]:
    """A module's hash, which is empty if it has no code, and the names that it imports."""
    tree = ast.parse(source)
    for node in ast.walk(tree):
        has_body = isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef)
        if has_body and ast.get_docstring(node) is not None:  # type: ignore[arg-type]
            del node.body[0]  # type: ignore[attr-defined]
    code = ast.unparse(tree)
    return code and hashlib.sha256(code.encode()).hexdigest()[:16], list(_imports(tree))


def _imports(tree: ast.AST) -> Iterator[str]:
    """Relative imports are not followed. ruff forbids them."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module:
            yield from (node.module, *(f"{node.module}.{alias.name}" for alias in node.names))
