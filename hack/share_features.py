"""Lets another workspace use this one's compiled dependencies: share_features.py FOLDER

Cargo compiles a dependency again for each set of features, and with it all that depends on it. So this adds a member
that asks for every feature that this workspace asks for. It does nothing if that would change a locked version.
"""

import json
import re
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
MEMBER = "shared-features"


def locked(workspace: Path) -> set[tuple[str, str]]:
    packages = tomllib.loads((workspace / "Cargo.lock").read_text())["package"]
    return {(package["name"], package["version"]) for package in packages if "source" in package}


def manifest() -> str:
    command = ["cargo", "metadata", "--format-version=1", "--no-deps"]
    members = json.loads(subprocess.run(command, cwd=ROOT, check=True, stdout=subprocess.PIPE).stdout)["packages"]
    uses: dict[tuple[str, str], list[dict[str, Any]]] = {}
    for member in members:
        for use in member["dependencies"]:
            if use["source"] and use["kind"] != "dev" and not use["optional"]:
                table = "build-dependencies" if use["kind"] else "dependencies"
                table = f"target.{json.dumps(use['target'])}.{table}" if use["target"] else table
                uses.setdefault((table, use["rename"] or use["name"]), []).append(use)
    lines = ["[package]", f'name = "{MEMBER}"', 'edition = "2024"']
    for (table, name), same in sorted(uses.items()):
        fields = {
            "package": same[0]["name"],
            "version": same[0]["req"],
            "default-features": any(use["uses_default_features"] for use in same),
            "features": sorted({feature for use in same for feature in use["features"]}),
        }
        lines += [f"[{table}.{name}]", *(f"{key} = {json.dumps(value)}" for key, value in fields.items())]
    return "\n".join(lines) + "\n"


def share(workspace: Path) -> None:
    if not locked(workspace) <= locked(ROOT):
        print(f"{workspace} locks other versions, so it compiles some dependencies itself", file=sys.stderr)
        return
    (workspace / MEMBER / "src").mkdir(parents=True)
    (workspace / MEMBER / "src/lib.rs").touch()
    (workspace / MEMBER / "Cargo.toml").write_text(manifest())
    root = workspace / "Cargo.toml"
    root.write_text(re.sub(r"^members = \[", f'members = ["{MEMBER}", ', root.read_text(), flags=re.MULTILINE))
    shutil.copy(ROOT / "Cargo.lock", workspace)
    subprocess.run(["cargo", "update", "--quiet", "--workspace"], cwd=workspace, check=True)


if __name__ == "__main__":
    share(Path(sys.argv[1]))
