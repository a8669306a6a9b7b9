"""Drives `flux-operator mcp` with Python's client. mcp.rs runs it as: client.py BINARY CONTROL_PLANE_FOLDER"""

import asyncio
import contextlib
import json
import os
import pathlib
import sys

import scene
import yaml
from mcp import Client, MCPError, StdioServerParameters

BINARY, FOLDER = sys.argv[1], pathlib.Path(sys.argv[2])
API = scene.Api(FOLDER)
KUBECONFIG = FOLDER / "kubeconfig-mcp"
CAP = 64 * 1024
APP = {"name": "app", "namespace": "shop"}
KUSTOMIZATION = {"apiVersion": scene.KUSTOMIZE, "kind": "Kustomization", **APP}
POD = {"pod_name": "web", "pod_namespace": "shop", "container_name": "app"}
# A question mark follows each optional argument.
READS = {
    "diagnose_flux": "kind? name? namespace?",
    "get_flux_instance": "",
    "get_kubernetes_api_versions": "",
    "get_kubernetes_resources": "apiVersion kind limit? name? namespace? selector?",
    "get_kubernetes_logs": "container_name limit? pod_name pod_namespace previous?",
    "get_kubeconfig_contexts": "",
    "set_kubeconfig_context": "name",
}
WRITES = {
    "reconcile_flux_kustomization": ("name namespace with_source?", APP),
    "reconcile_flux_helmrelease": ("name namespace with_source?", {**APP, "name": "web"}),
    "reconcile_flux_source": ("kind name namespace", {**APP, "kind": "GitRepository"}),
    "reconcile_flux_resourceset": ("name namespace", {**APP, "name": "tenants"}),
    "suspend_flux_reconciliation": ("apiVersion kind name namespace", KUSTOMIZATION),
    "resume_flux_reconciliation": ("apiVersion kind name namespace", KUSTOMIZATION),
}


class Server:
    """Every answer is checked for its size and for secrets."""

    def __init__(self, client):
        self.client = client

    async def call(self, tool, arguments, fails):
        result = await self.client.call_tool(tool, arguments)
        [text] = [block.text for block in result.content]
        assert bool(result.is_error) == fails, (tool, arguments, text[:2000])
        assert len(text.encode()) <= CAP, (tool, len(text.encode()))
        for secret in [scene.MARKER[:12], scene.ENCODED[:12], API.token]:
            assert secret not in result.model_dump_json(), (tool, arguments, text[:2000])
        return text

    async def text(self, tool, **arguments):
        return await self.call(tool, arguments, False)

    async def documents(self, tool, **arguments):
        return list(yaml.safe_load_all(await self.text(tool, **arguments)))

    async def objects(self, kind, **arguments):
        """The objects, and the last line."""
        text = await self.text(
            "get_kubernetes_resources", apiVersion=scene.VERSIONS.get(kind, "v1"), kind=kind, **arguments
        )
        return list(yaml.safe_load_all(text)), text.splitlines()[-1]

    async def refuses(self, words, tool, **arguments):
        text = await self.call(tool, arguments, True)
        assert words in text, (tool, arguments, text)

    async def tools(self):
        def shape(schema):
            return " ".join(name + "?" * (name not in schema["required"]) for name in sorted(schema["properties"]))

        tools = (await self.client.list_tools()).tools
        return {tool.name: (shape(tool.input_schema), tool.annotations.read_only_hint) for tool in tools}

    async def selected(self):
        return [context["name"] for context in await self.documents("get_kubeconfig_contexts") if context["selected"]]


@contextlib.asynccontextmanager
async def start(arguments, mode="auto"):
    strays = []

    async def notice(message):
        strays.append(message)

    environment = {**os.environ, "KUBECONFIG": f"{FOLDER / 'absent'}:{KUBECONFIG}", "RUST_LOG": "trace"}
    parameters = StdioServerParameters(command=BINARY, args=arguments.split(), env=environment)
    async with Client(parameters, mode=mode, read_timeout_seconds=60, message_handler=notice) as client:
        yield Server(client)
    assert not strays, f"standard output has more than answers: {strays}"


async def a_tool_that_writes_is_neither_listed_nor_callable(server):
    assert await server.tools() == {name: (shape, True) for name, shape in READS.items()}
    calls = [(tool, arguments, "--read-only=false") for tool, (_, arguments) in WRITES.items()]
    for tool, arguments, words in [*calls, ("delete_kubernetes_resource", KUSTOMIZATION, "no tool")]:
        try:
            await server.client.call_tool(tool, arguments)
        except MCPError as error:
            assert words in str(error), error
        else:
            raise AssertionError(f"{tool} was called")


async def objects_come_with_their_events_and_without_secrets(server):
    report, instance = await server.documents("get_flux_instance")
    assert (report["spec"]["distribution"]["version"], instance["kind"]) == ("v2.8.1", "FluxInstance")
    versions = [(one["apiVersion"], one["kind"]) for one in await server.documents("get_kubernetes_api_versions")]
    assert versions.count((scene.HELM, "HelmRelease")) == 1 and versions[-1] == ("other.test/v3", "Bucket"), versions

    for arguments in [APP, {"name": "app"}, {"namespace": "", "selector": None, "limit": 0}]:
        [source], _ = await server.objects("GitRepository", **arguments)
        assert source["spec"]["url"] == "https://***@git.test/app" and "managedFields" not in source["metadata"]
        assert [event["reason"] for event in source["events"]] == [f"Try{n}" for n in range(2, 12)], source
    [chosen], _ = await server.objects("Kustomization", selector={"role": "app"})
    assert chosen["metadata"]["name"] == "app" and "events" not in chosen
    assert len((await server.objects("Namespace", name="shop", namespace="ignored"))[0]) == 1
    assert await server.objects("Kustomization", name="absent", namespace="shop") == ([], "# No Kustomization matches.")

    for arguments in [{"name": "login", "namespace": "shop"}, {"namespace": "shop"}]:
        [secret], _ = await server.objects("Secret", **arguments)
        assert secret["data"] == {"password": "***"}
    for kind in ["ResourceSet", "Receiver", "Event"]:
        assert "***" in json.dumps((await server.objects(kind, namespace="shop"))[0], default=str), kind


async def logs_are_the_last_lines(server):
    lines = (await server.text("get_kubernetes_logs", **POD)).splitlines()
    assert len(lines) == 100 and lines[-1] == "fetching https://***@git.test/app for /hook/***", lines
    assert (await server.text("get_kubernetes_logs", **POD, limit=2)).startswith("line 2999")
    assert await server.text("get_kubernetes_logs", **POD, previous=True) == "the run before\n"
    await server.refuses("not found", "get_kubernetes_logs", **{**POD, "pod_name": "absent"})
    await server.refuses("absent is not valid", "get_kubernetes_logs", **{**POD, "container_name": "absent"})


async def a_long_answer_is_cut_and_says_so(server):
    objects, last = await server.objects("ConfigMap", selector={"size": "big"})
    assert [len(one["data"]["a"]) for one in objects] == [10_000] * 3 and last.startswith("# Cut at 64 KiB"), last
    text = await server.text("get_kubernetes_resources", apiVersion="v1", kind="ConfigMap", name="huge")
    assert text.endswith("only the start of the first document is shown.\n"), text[-200:]
    for limit, is_cut in [(24, True), (25, False)]:
        objects, last = await server.objects("Kustomization", limit=limit)
        assert (len(objects), last.startswith("# Cut")) == (limit, is_cut), last
    # The second asks for more than the megabyte at which the API server stops.
    for limit in [100, 10**12]:
        text = await server.text("get_kubernetes_logs", **{**POD, "container_name": "loud"}, limit=limit)
        *_, newest, last = text.splitlines()
        assert newest.startswith("fetching") and last.startswith("# Cut at 64 KiB"), (newest, last)


async def the_diagnosis_names_the_cause(server):
    for arguments in [{}, {"namespace": "shop"}, {"kind": "ks", **APP}]:
        summary, *findings = await server.documents("diagnose_flux", **arguments)
        [finding] = [one for one in findings if one["cause"]["kind"] == "GitRepository"]
        assert summary["findings"] == len(findings) and "repository not found" in str(finding), finding
        if "kind" in arguments:
            assert [step["kind"] for step in summary["delivery"]] == ["Kustomization", "GitRepository"], summary
        else:
            assert len(finding["blocks"]) == 20 and finding["moreBlocked"] >= 5, finding
    assert await server.documents("diagnose_flux", namespace="default") == [{"findings": 0, "objects": 0, "unready": 0}]


async def a_wrong_argument_is_named(server):
    resources, maps = "get_kubernetes_resources", {"apiVersion": "v1", "kind": "ConfigMap"}
    for words, tool, arguments in [
        ("apiVersion is missing; kind is missing", resources, {}),
        ("limit must be a whole number", resources, {**maps, "limit": "5"}),
        ("selector must be an object", resources, {**maps, "selector": ["a"]}),
        ("name must be", resources, {**maps, "name": "../escape"}),
        ("namespace must be", resources, {**maps, "namespace": ".."}),
        ("apiVersion must be", resources, {**maps, "apiVersion": "../escape"}),
        ('"namepace" is not an argument', resources, {**maps, "namepace": "shop"}),
        ("get_kubernetes_api_versions", resources, {**maps, "kind": "Absent"}),
        ("pod_name must be", "get_kubernetes_logs", {**POD, "pod_name": "web/escape"}),
        ("previous must be true or false", "get_kubernetes_logs", {**POD, "previous": "yes"}),
        ("name is missing", "diagnose_flux", {"kind": "ks"}),
        ("kind is missing", "diagnose_flux", APP),
        ("namespace is missing", "diagnose_flux", {"kind": "ks", "name": "app"}),
        ("does not exist", "diagnose_flux", {"kind": "Deployment", **APP}),
        ("name must be a string", "set_kubeconfig_context", {"name": 1}),
        ("https://***@git.test", "set_kubeconfig_context", {"name": scene.URL}),
    ]:
        await server.refuses(words, tool, **arguments)


async def another_context_has_its_own_rights(server):
    assert await server.selected() == ["reader"]
    await server.refuses("gone", "set_kubeconfig_context", name="broken")
    assert await server.selected() == ["reader"]

    await server.text("set_kubeconfig_context", name="nobody")
    assert await server.selected() == ["nobody"]
    for tool, arguments in [
        ("get_flux_instance", {}),
        ("get_kubernetes_resources", KUSTOMIZATION),
        ("get_kubernetes_logs", POD),
        ("diagnose_flux", {}),
        ("diagnose_flux", {"kind": "ks", **APP}),
    ]:
        await server.refuses("forbidden", tool, **arguments)
    versions = await server.text("get_kubernetes_api_versions")
    assert "HelmRelease" in versions and "other.test" not in versions and "# Only Flux's kinds" in versions

    await server.text("set_kubeconfig_context", name="tenant")
    objects, last = await server.objects("ConfigMap", name="big-0", namespace="shop")
    assert len(objects) == 1 and last.startswith("# Events are left out"), last


def annotations(kind, name):
    return API.get(kind, name)["metadata"].get("annotations", {})


async def each_write_reaches_only_its_objects(server):
    expected = {name: (shape, True) for name, shape in READS.items()}
    assert await server.tools() == expected | {name: (shape, False) for name, (shape, _) in WRITES.items()}
    names = {
        "GitRepository": "app",
        "Kustomization": "app",
        "HelmChart": "shop-web",
        "HelmRelease": "web",
        "ResourceSet": "tenants",
    }

    def requests():
        return {kind: annotations(kind, name).get("reconcile.fluxcd.io/requestedAt") for kind, name in names.items()}

    for tool, more, kinds in [
        ("reconcile_flux_source", {}, ["GitRepository"]),
        ("reconcile_flux_resourceset", {}, ["ResourceSet"]),
        ("reconcile_flux_kustomization", {}, ["Kustomization"]),
        ("reconcile_flux_kustomization", {"with_source": True}, ["GitRepository", "Kustomization"]),
        ("reconcile_flux_helmrelease", {"with_source": False}, ["HelmRelease"]),
        ("reconcile_flux_helmrelease", {"with_source": True}, ["GitRepository", "HelmChart", "HelmRelease"]),
    ]:
        before = requests()
        text = await server.text(tool, **WRITES[tool][1], **more)
        after = requests()
        assert [kind for kind in names if before[kind] != after[kind]] == kinds and after[kinds[-1]] in text, text
    assert annotations("HelmRelease", "web")["reconcile.fluxcd.io/forceAt"] == after["HelmRelease"]
    assert "nothing to wait for" in await server.text("reconcile_flux_source", kind="HelmRepository", **APP)

    await server.text("suspend_flux_reconciliation", **KUSTOMIZATION)
    assert API.get("Kustomization", "app")["spec"]["suspend"] is True
    await server.refuses("is suspended", "reconcile_flux_kustomization", **APP, with_source=True)
    assert requests() == after
    await server.text("resume_flux_reconciliation", **KUSTOMIZATION)
    assert "suspend" not in API.get("Kustomization", "app")["spec"] and requests() != after
    for tool, value in [("suspend_flux_reconciliation", "disabled"), ("resume_flux_reconciliation", "enabled")]:
        await server.text(tool, apiVersion=scene.OPERATOR, kind="ResourceSet", name="tenants", namespace="shop")
        assert annotations("ResourceSet", "tenants")["fluxcd.controlplane.io/reconcile"] == value

    await server.refuses("does not exist", "reconcile_flux_helmrelease", **APP)
    await server.refuses("kind must be one of GitRepository", "reconcile_flux_source", kind="Kustomization", **APP)
    await server.refuses("kind must be", "suspend_flux_reconciliation", apiVersion="batch/v1", kind="CronJob", **APP)
    await server.refuses(
        "apiVersion must", "suspend_flux_reconciliation", apiVersion="other.test/v3", kind="Bucket", **APP
    )
    await server.text("set_kubeconfig_context", name="nobody")
    for tool, (_, arguments) in WRITES.items():
        await server.refuses("forbidden", tool, **arguments)


async def main():
    scene.build(API, scene.start_kubelet(FOLDER))
    KUBECONFIG.write_text(json.dumps(scene.kubeconfig(API)))
    written = (KUBECONFIG.read_bytes(), KUBECONFIG.stat().st_mtime_ns)

    async with start("mcp") as server:
        assert server.client.protocol_version == "2026-07-28"
        await a_tool_that_writes_is_neither_listed_nor_callable(server)
        await objects_come_with_their_events_and_without_secrets(server)
        await logs_are_the_last_lines(server)
        await a_long_answer_is_cut_and_says_so(server)
        await the_diagnosis_names_the_cause(server)
        await a_wrong_argument_is_named(server)
        await another_context_has_its_own_rights(server)

    # This client starts with the older handshake.
    async with start(
        f"mcp serve --read-only=false --kubeconfig {KUBECONFIG} --kube-context writer", "legacy"
    ) as server:
        assert await server.selected() == ["writer"]
        await each_write_reaches_only_its_objects(server)

    async with start("mcp --context broken --kube-as nobody") as server:
        await server.refuses("gone", "get_flux_instance")
        await server.text("set_kubeconfig_context", name="writer")
        await server.refuses('User "nobody"', "get_flux_instance")

    async with start(f"--timeout 1s mcp --kube-server={API.server}") as server:
        await server.refuses("timed out after 1s", "get_kubernetes_logs", **{**POD, "container_name": "silent"})
        await server.refuses("--kube-server", "set_kubeconfig_context", name="writer")

    assert (KUBECONFIG.read_bytes(), KUBECONFIG.stat().st_mtime_ns) == written


asyncio.run(main())
