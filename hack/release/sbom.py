"""Prints the CycloneDX SBOM of one of the programs, or of its image.

The crates are those that Cargo links for this package and target. Cargo.lock also has those of the tests, of the
build and of other systems, so a tool that reads only that file would list too much.
"""

import argparse
import hashlib
import json
import platform
import re
import subprocess
import sys
import tarfile
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import quote

Component = dict[str, Any]

ROOT = Path(__file__).resolve().parents[2]
CRATE = re.compile(r"(\d+)(\S+) v(\S+)[^|]*\|(.*?)(?: \(\*\))?")
# Go's linker puts the list of a program's modules between these marks.
GO_START = bytes.fromhex("3077af0c9274080241e1c107e6d618e6") + b"path\t"
GO_END = bytes.fromhex("f932433186182072008242104116d8f2")


def output(*command: str) -> str:
    return subprocess.run(command, cwd=ROOT, check=True, stdout=subprocess.PIPE, encoding="utf-8").stdout.strip()


def package(kind: str, name: str, version: str, qualifiers: str = "") -> Component:
    url = f"pkg:{kind}/{name}@{quote(version)}{qualifiers}"
    return {"type": "library", "bom-ref": url, "name": name, "version": version, "purl": url}


def crates(program: str, target: str) -> Iterator[tuple[int, Component]]:
    """Each use of a crate, with its depth in the tree."""
    locked = tomllib.loads((ROOT / "Cargo.lock").read_text(encoding="utf-8"))["package"]
    checksums = {(crate["name"], crate["version"]): crate.get("checksum") for crate in locked}
    selection = ["--locked", "--package", program, "--target", target, "--edges", "normal,no-proc-macro"]
    for line in output("cargo", "tree", *selection, "--color=never", "--prefix=depth", "--format={p}|{l}").splitlines():
        match = CRATE.fullmatch(line)
        if not match:
            sys.exit(f"sbom.py: cannot read this line of cargo tree: {line}")
        depth, name, version, licence = match.groups()
        crate = package("cargo", name, version)
        if licence:
            # Older crates write a choice with a slash.
            crate["licenses"] = [{"expression": re.sub(r"\s*/\s*", " OR ", licence)}]
        if checksum := checksums[name, version]:
            crate["hashes"] = [{"alg": "SHA-256", "content": checksum}]
        yield int(depth), crate


def debian_package(paths: list[Path]) -> Iterator[Component]:
    """The system's package that holds one of these files, if there is one."""
    # The package database may know a file from before /lib and /bin moved into /usr.
    names = [name for path in paths for name in (str(path), str(path).removeprefix("/usr"))]
    try:
        search = subprocess.run(["dpkg-query", "--search", *names], capture_output=True, encoding="utf-8", check=False)
    except FileNotFoundError:
        return
    if owner := re.search(r"^(\S+): /", search.stdout, re.MULTILINE):
        fields = "--showformat=${Package} ${Version} ${Architecture}"
        name, version, architecture = output("dpkg-query", "--show", fields, owner[1]).split()
        yield package(f"deb/{platform.freedesktop_os_release()['ID']}", name, version, f"?arch={architecture}")


def runtime(target: str) -> Iterator[Component]:
    """What is linked beside the crates. On Linux a release has the C library in it."""
    yield package("generic", "rust-std", output("rustc", "--version").split()[1])
    if "-linux-" in target:
        for library in ("libc.a", "libgcc_eh.a"):
            yield from debian_package([Path(output("cc", f"-print-file-name={library}")).resolve()])


def go_modules(content: bytes) -> Iterator[Component]:
    start = content.find(GO_START)
    if start < 0:
        return
    modules: list[list[str]] = []
    for line in content[start : content.index(GO_END, start)].decode(errors="replace").splitlines():
        kind, *fields = line.split("\t")
        if kind == "dep":
            modules.append(fields)
        # A replacement that is a folder has no version, so the module keeps its own.
        elif kind == "=>" and modules and fields[1].startswith("v"):
            modules[-1] = fields
    yield from (package("golang", name, version) for name, version, *_ in modules)
    if toolchain := re.search(rb"\xff Go buildinf:.{19}go(\d+(?:\.\d+)+)", content, re.DOTALL):
        yield package("golang", "stdlib", toolchain[1].decode())


def conda_packages() -> dict[str, Component]:
    """The packages that hack/image takes files from, by the digests of those files."""
    found = {}
    for tools in ("image", "helmfile"):
        for path in (ROOT / ".tools" / tools).glob("conda-meta/*.json"):
            record = json.loads(path.read_bytes())
            qualifiers = f"?build={record['build']}&channel=conda-forge&subdir={record['subdir']}"
            for file in record["paths_data"]["paths"]:
                if file.get("size_in_bytes") and (digest := file.get("sha256_in_prefix") or file.get("sha256")):
                    found[digest] = package("conda", record["name"], record["version"], qualifiers)
    return found


def image_content() -> Iterator[Component]:
    """Each file of the archive on standard input, the package that it is from, and its Go modules."""
    conda = conda_packages()
    with tarfile.open(fileobj=sys.stdin.buffer, mode="r|", bufsize=1 << 20) as archive:
        for member in archive:
            if not member.isfile() or not (file := archive.extractfile(member)):
                continue
            path, content = Path("/", member.name), file.read()
            digest = hashlib.sha256(content).hexdigest()
            hashes = [{"alg": "SHA-256", "content": digest}]
            yield {"type": "file", "bom-ref": f"file:{path}", "name": str(path), "hashes": hashes}
            if digest in conda:
                yield conda[digest]
            elif path.is_file() and path.read_bytes() == content:
                yield from debian_package([path.resolve()])
            yield from go_modules(content)
    # The writer fails if the archive's padding is left unread.
    sys.stdin.buffer.read()


def describe(program: str, target: str, image: str | None) -> dict[str, Any]:
    components: dict[str, Component] = {}
    needs: dict[str, set[str]] = {}

    def add(component: Component, parent: Component | None) -> None:
        components[component["bom-ref"]] = component
        if parent:
            needs.setdefault(parent["bom-ref"], set()).add(component["bom-ref"])

    parents: list[Component] = []
    for depth, crate in crates(program, target):
        parents[depth:] = [crate]
        add(crate, parents[depth - 1] if depth else None)
    subject = parents[0]
    subject["type"] = "application"
    for component in runtime(target):
        add(component, subject)
    if image:
        subject = {"type": "container", "bom-ref": image, "name": image}
        for component in [parents[0], *image_content()]:
            add(component, subject)
    return {
        "bomFormat": "CycloneDX",
        "specVersion": "1.5",
        "version": 1,
        "metadata": {"component": subject, "properties": [{"name": "target", "value": target}]},
        "components": [component for _, component in sorted(components.items()) if component is not subject],
        "dependencies": [{"ref": name, "dependsOn": sorted(used)} for name, used in sorted(needs.items())],
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("package", help="flux-operator or flux-helmfile")
    parser.add_argument("target", help="the Rust target that it is built for")
    parser.add_argument("--image", metavar="NAME", help="describe this image, whose files are a tar on standard input")
    arguments = parser.parse_args()
    print(json.dumps(describe(arguments.package, arguments.target, arguments.image), indent=1))
