"""Fails if the source files of a crate use each other in a circle.

It reads `use` declarations and paths as text, because the tools that ask the compiler take minutes to build.
A re-export is followed to the file that defines the item. Tests are left out.
"""

import graphlib
import re
import sys
from collections.abc import Iterator
from pathlib import Path

Module = tuple[str, ...]

USE = re.compile(r"^\s*(pub(?:\([a-z]+\))? )?use ([^;]+);", re.MULTILINE)
PATH = re.compile(r"\b(?:\w+::)+\w+")
INNERMOST_GROUP = re.compile(r"([\w:]*)\{([^{}]*)\}")


def source_of(file: Path) -> str:
    """The code of a file, without its comments and its inline tests."""
    return re.sub(r"(?m)^\s*//.*", "", re.split(r"#\[cfg\(test\)\]\nmod \w+ \{", file.read_text())[0])


def imports(tree: str) -> Iterator[tuple[str, Module]]:
    """Each name that a `use` declaration binds, with its path."""
    tree = re.sub(r"\s+", "", tree.replace(" as ", "="))
    while "{" in tree:
        tree = INNERMOST_GROUP.sub(lambda group: ",".join(group[1] + one for one in group[2].split(",") if one), tree)
    for one in tree.split(","):
        path, _, alias = one.removesuffix("::self").partition("=")
        yield alias or path.split("::")[-1], tuple(path.split("::"))


def graph_of(folder: Path) -> dict[Module, set[Module]]:
    """The modules that each module of a crate uses."""
    sources: dict[Module, str] = {}
    for file in folder.rglob("*.rs"):
        parts = file.relative_to(folder).with_suffix("").parts
        if parts[-1] not in ("tests", "fixtures"):
            sources[() if parts in (("lib",), ("main",)) else parts] = source_of(file)
    bound = {
        module: dict(one for use in USE.findall(text) for one in imports(use[1])) for module, text in sources.items()
    }

    def resolve(module: Module, path: Module) -> Module | None:
        for index, name in enumerate(path):
            if name in ("crate", "super", "self"):
                module = {"crate": (), "super": module[:-1], "self": module}[name]
            elif (*module, name) in sources:
                module = (*module, name)
            elif name in bound[module] and bound[module][name][0] != name:
                return resolve(module, bound[module][name] + path[index + 1 :])
            else:
                return module if index else None
        return module

    graph = {}
    for module, text in sources.items():
        used = [path for is_public, tree in USE.findall(text) if not is_public for _, path in imports(tree)]
        used += [tuple(path.split("::")) for path in PATH.findall(USE.sub("", text))]
        graph[module] = {target for path in used if (target := resolve(module, path)) is not None} - {module}
    return graph


def main() -> int:
    failures = 0
    for folder in sorted(Path("crates").glob("*/src")):
        try:
            graphlib.TopologicalSorter(graph_of(folder)).prepare()
        except graphlib.CycleError as error:
            print(f"{folder}: {' uses '.join('/'.join(module) or 'the root' for module in reversed(error.args[1]))}")
            failures += 1
    return min(failures, 1)


if __name__ == "__main__":
    sys.exit(main())
