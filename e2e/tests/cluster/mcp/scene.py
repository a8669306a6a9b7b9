"""The cluster that client.py looks at. No controller runs, so each status is written here."""

import base64
import http.server
import json
import ssl
import threading
import urllib.parse
import urllib.request

MARKER = "c0ffee" * 8
ENCODED = base64.b64encode(MARKER.encode()).decode()
URL = f"https://user:{MARKER}@git.test/app"
OPERATOR = "fluxcd.controlplane.io/v1"
SOURCE = "source.toolkit.fluxcd.io/v1"
KUSTOMIZE = "kustomize.toolkit.fluxcd.io/v1"
HELM = "helm.toolkit.fluxcd.io/v2"
NOTIFICATION = "notification.toolkit.fluxcd.io/v1"
RBAC = "rbac.authorization.k8s.io/v1"
VERSIONS = {
    **dict.fromkeys(["FluxInstance", "FluxReport", "ResourceSet"], OPERATOR),
    **dict.fromkeys(["GitRepository", "HelmChart", "HelmRepository"], SOURCE),
    **dict.fromkeys(["Role", "RoleBinding"], RBAC),
    "Kustomization": KUSTOMIZE,
    "HelmRelease": HELM,
    "Receiver": NOTIFICATION,
}


class Api:
    def __init__(self, folder):
        self.server, self.token = (folder / "server").read_text().split()
        self.authority = str(folder / "ca.crt")
        tls = ssl.create_default_context(cafile=self.authority)
        # The control plane's authority has no key usage, which Python 3.13 would require.
        tls.verify_flags &= ~ssl.VERIFY_X509_STRICT
        # The tests exempt loopback from their proxy by a range, which urllib does not understand.
        handlers = urllib.request.ProxyHandler({}), urllib.request.HTTPSHandler(context=tls)
        self.opener = urllib.request.build_opener(*handlers)

    def send(self, method, kind, namespace, tail="", body=None):
        version = VERSIONS.get(kind, "v1")
        root = "api/v1" if version == "v1" else f"apis/{version}"
        scope = f"/namespaces/{namespace}" if namespace else ""
        plural = kind.lower().replace("repository", "repositorie") + "s"
        content = "application/merge-patch+json" if method == "PATCH" else "application/json"
        request = urllib.request.Request(
            f"{self.server}/{root}{scope}/{plural}{tail}",
            data=body and json.dumps(body).encode(),
            headers={"Authorization": f"Bearer {self.token}", "Content-Type": content},
            method=method,
        )
        with self.opener.open(request) as response:
            return json.load(response)

    def get(self, kind, name):
        return self.send("GET", kind, "shop", f"/{name}")

    def create(self, kind, name, namespace="shop", metadata=None, status=None, **fields):
        metadata = {"name": name, **(metadata or {})}
        body = {"apiVersion": VERSIONS.get(kind, "v1"), "kind": kind, "metadata": metadata, **fields}
        self.send("POST", kind, namespace, body=body)
        if status:
            self.send("PATCH", kind, namespace, f"/{name}/status", {"status": status})


class StandInKubelet(http.server.BaseHTTPRequestHandler):
    """Serves only logs. The API server passes requests for them on to it."""

    def do_GET(self):
        url = urllib.parse.urlparse(self.path)
        query, container = dict(urllib.parse.parse_qsl(url.query)), url.path.split("/")[-1]
        if container == "silent":
            threading.Event().wait()
        padding = "x" * 1000 if container == "loud" else ""
        lines = [f"line {n} {padding}\n" for n in range(3000)] + [f"fetching {URL} for /hook/{MARKER}\n"]
        if query.get("previous") == "true":
            lines = ["the run before\n"]
        body = "".join(lines[-int(query["tailLines"]) :]).encode()[: int(query["limitBytes"])]
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


def start_kubelet(folder):
    server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), StandInKubelet)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(folder / "tls.crt", folder / "tls.key")
    server.socket = tls.wrap_socket(server.socket, server_side=True)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return server.server_port


def ready(status, reason, message):
    condition = {"type": "Ready", "status": status, "reason": reason, "message": message, "observedGeneration": 1}
    return {"observedGeneration": 1, "conditions": [{**condition, "lastTransitionTime": "2026-01-01T00:00:00Z"}]}


def build(api, kubelet_port):
    api.create("Namespace", "shop", namespace="")
    api.create("ServiceAccount", "web")
    node = {
        "addresses": [{"type": "InternalIP", "address": "127.0.0.1"}],
        "daemonEndpoints": {"kubeletEndpoint": {"Port": kubelet_port}},
    }
    api.create("Node", "logs", namespace="", status=node)
    containers = [{"name": name, "image": "registry.test/web"} for name in ["app", "loud", "silent"]]
    api.create("Pod", "web", spec={"nodeName": "logs", "serviceAccountName": "web", "containers": containers})

    distribution = {"version": "2.x", "registry": "registry.test/flux"}
    api.create("FluxInstance", "flux", "flux-system", spec={"distribution": distribution})
    report = {"distribution": {"entitlement": "Unknown", "status": "Installed", "version": "v2.8.1"}}
    api.create("FluxReport", "flux", "flux-system", spec=report)

    copy = {"kubectl.kubernetes.io/last-applied-configuration": json.dumps({"password": MARKER})}
    api.create("Secret", "login", metadata={"annotations": copy}, data={"password": ENCODED})
    secret = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "a"}, "stringData": {"password": MARKER}}
    template = f"apiVersion: v1\nkind: Secret\nstringData:\n  password: {MARKER}\n"
    api.create("ResourceSet", "tenants", spec={"resources": [secret], "resourcesTemplate": template})
    hook = {**ready("True", "Succeeded", f"initialized for path: /hook/{MARKER}"), "webhookPath": f"/hook/{MARKER}"}
    api.create("Receiver", "push", status=hook)

    failure = ready("False", "GitOperationFailed", f"unable to clone {URL}: repository not found")
    api.create("GitRepository", "app", spec={"url": URL, "interval": "1h"}, status=failure)
    source, blocked = {"kind": "GitRepository", "name": "app"}, ready("False", "ArtifactFailed", "artifact not found")
    for name in ["app", *(f"copy-{n}" for n in range(24))]:
        labels = {"labels": {"role": name.split("-")[0]}}
        api.create("Kustomization", name, metadata=labels, spec={"sourceRef": source}, status=blocked)
    api.create("HelmRepository", "app", spec={"type": "oci"})
    api.create("HelmChart", "shop-web", spec={"sourceRef": source})
    api.create(
        "HelmRelease", "web", spec={"chart": {"spec": {"sourceRef": source}}}, status={"helmChart": "shop/shop-web"}
    )
    about = {"apiVersion": SOURCE, "namespace": "shop", **source}
    for n in range(12):
        event = {"type": "Warning", "reason": f"Try{n}", "lastTimestamp": f"2026-01-01T00:{n:02}:00Z"}
        api.create("Event", f"app.{n}", involvedObject=about, message=f"cannot clone {URL}", **event)

    for n in range(6):
        api.create("ConfigMap", f"big-{n}", metadata={"labels": {"size": "big"}}, data={"a": "é" * 10_000})
    api.create("ConfigMap", "huge", data={"a": "é" * 100_000})

    rule = {"apiGroups": [""], "resources": ["configmaps"], "resourceNames": ["big-0"], "verbs": ["get"]}
    api.create("Role", "one", rules=[rule])
    role = {"apiGroup": "rbac.authorization.k8s.io", "kind": "Role", "name": "one"}
    api.create("RoleBinding", "one", roleRef=role, subjects=[{"kind": "User", "name": "tenant"}])


def kubeconfig(api):
    """Each context is named for the user whom it impersonates. `broken` has no cluster."""
    groups = {"reader": ["system:masters"], "writer": ["system:masters"], "nobody": [], "tenant": []}
    contexts = [{"name": user, "context": {"cluster": "lab", "user": user}} for user in groups]
    return {
        "apiVersion": "v1",
        "kind": "Config",
        "current-context": "reader",
        "clusters": [{"name": "lab", "cluster": {"server": api.server, "certificate-authority": api.authority}}],
        "users": [
            {"name": user, "user": {"token": api.token, "as": user, "as-groups": groups[user]}} for user in groups
        ],
        "contexts": [*contexts, {"name": "broken", "context": {"cluster": "gone", "user": "reader"}}],
    }
