# Recorded from Flux's controllers, with simulated pods.
# Question: -n d02
# Answer: Kustomization/d02/infra PathNotFound
apiVersion: source.toolkit.fluxcd.io/v1
kind: GitRepository
metadata:
  creationTimestamp: "2026-12-29T17:58:16Z"
  finalizers:
  - finalizers.fluxcd.io
  generation: 1
  name: fleet
  namespace: d02
spec:
  interval: 1h
  ref:
    branch: d02
  timeout: 60s
  url: http://127.0.0.1:33651/fleet.git
status:
  artifact:
    digest: sha256:c132049adab7fe4933df3e597c7752df3ed5483d8b86a89f61a75161afb749a1
    lastUpdateTime: "2026-12-29T17:58:17Z"
    path: gitrepository/d02/fleet/8f8bf9b67354e463a0ab6ea8de55f97a00b6da45.tar.gz
    revision: d02@sha1:8f8bf9b67354e463a0ab6ea8de55f97a00b6da45
    size: 297
    url: http://127.0.0.1:12745/gitrepository/d02/fleet/8f8bf9b67354e463a0ab6ea8de55f97a00b6da45.tar.gz
  conditions:
  - lastTransitionTime: "2026-12-29T17:58:17Z"
    message: stored artifact for revision 'd02@sha1:8f8bf9b67354e463a0ab6ea8de55f97a00b6da45'
    observedGeneration: 1
    reason: Succeeded
    status: "True"
    type: Ready
  - lastTransitionTime: "2026-12-29T17:58:17Z"
    message: stored artifact for revision 'd02@sha1:8f8bf9b67354e463a0ab6ea8de55f97a00b6da45'
    observedGeneration: 1
    reason: Succeeded
    status: "True"
    type: ArtifactInStorage
  observedGeneration: 1
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  creationTimestamp: "2026-12-29T17:58:18Z"
  finalizers:
  - finalizers.fluxcd.io
  generation: 1
  name: apps
  namespace: d02
spec:
  dependsOn:
  - name: configs
  force: false
  interval: 1h
  path: ./apps
  prune: true
  sourceRef:
    kind: GitRepository
    name: fleet
status:
  conditions:
  - lastTransitionTime: "2026-12-29T17:58:18Z"
    message: dependency 'd02/configs' is not ready
    observedGeneration: 1
    reason: DependencyNotReady
    status: "False"
    type: Ready
  observedGeneration: -1
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  creationTimestamp: "2026-12-29T17:58:18Z"
  finalizers:
  - finalizers.fluxcd.io
  generation: 1
  name: configs
  namespace: d02
spec:
  dependsOn:
  - name: infra
  force: false
  interval: 1h
  path: ./configs
  prune: true
  sourceRef:
    kind: GitRepository
    name: fleet
status:
  conditions:
  - lastTransitionTime: "2026-12-29T17:58:18Z"
    message: dependency 'd02/infra' is not ready
    observedGeneration: 1
    reason: DependencyNotReady
    status: "False"
    type: Ready
  observedGeneration: -1
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  creationTimestamp: "2026-12-29T17:58:17Z"
  finalizers:
  - finalizers.fluxcd.io
  generation: 1
  name: infra
  namespace: d02
spec:
  force: false
  interval: 1h
  path: ./infrastructure
  prune: true
  sourceRef:
    kind: GitRepository
    name: fleet
status:
  conditions:
  - lastTransitionTime: "2026-12-29T17:58:18Z"
    message: Fetching manifests for revision d02@sha1:8f8bf9b67354e463a0ab6ea8de55f97a00b6da45 with a timeout of 59m30s
    observedGeneration: 1
    reason: ProgressingWithRetry
    status: "True"
    type: Reconciling
  - lastTransitionTime: "2026-12-29T17:58:18Z"
    message: "kustomization path not found: stat /tmp/kustomization-2015596746/infrastructure: no such file or directory"
    observedGeneration: 1
    reason: ArtifactFailed
    status: "False"
    type: Ready
  observedGeneration: -1
---
apiVersion: v1
kind: ConfigMap
metadata:
  creationTimestamp: "2026-12-29T17:58:15Z"
  name: kube-root-ca.crt
  namespace: d02
---
apiVersion: v1
involvedObject:
  kind: Kustomization
  name: infra
  namespace: d02
kind: Event
lastTimestamp: "2026-12-29T17:58:18Z"
message: "kustomization path not found: stat /tmp/kustomization-2015596746/infrastructure: no such file or directory"
metadata:
  creationTimestamp: "2026-12-29T17:58:18Z"
  name: infra.18f5cb3f49a05b84
  namespace: d02
reason: ArtifactFailed
type: Warning
---
apiVersion: apps/v1
kind: Deployment
metadata:
  creationTimestamp: "2026-12-29T17:57:45Z"
  generation: 1
  labels:
    app.kubernetes.io/part-of: flux
  name: helm-controller
  namespace: flux-system
spec:
  template:
    spec:
      containers:
      - args:
        - --watch-all-namespaces=true
        image: registry.test/flux/helm-controller:v1.5.5
        name: manager
status:
  availableReplicas: 1
---
apiVersion: apps/v1
kind: Deployment
metadata:
  creationTimestamp: "2026-12-29T17:57:45Z"
  generation: 1
  labels:
    app.kubernetes.io/part-of: flux
  name: kustomize-controller
  namespace: flux-system
spec:
  template:
    spec:
      containers:
      - args:
        - --watch-all-namespaces=true
        image: registry.test/flux/kustomize-controller:v1.8.5
        name: manager
status:
  availableReplicas: 1
---
apiVersion: apps/v1
kind: Deployment
metadata:
  creationTimestamp: "2026-12-29T17:57:45Z"
  generation: 1
  labels:
    app.kubernetes.io/part-of: flux
  name: notification-controller
  namespace: flux-system
spec:
  template:
    spec:
      containers:
      - args:
        - --watch-all-namespaces=true
        image: registry.test/flux/notification-controller:v1.8.4
        name: manager
status:
  availableReplicas: 1
---
apiVersion: apps/v1
kind: Deployment
metadata:
  creationTimestamp: "2026-12-29T17:57:45Z"
  generation: 1
  labels:
    app.kubernetes.io/part-of: flux
  name: source-controller
  namespace: flux-system
spec:
  template:
    spec:
      containers:
      - args:
        - --watch-all-namespaces=true
        image: registry.test/flux/source-controller:v1.8.5
        name: manager
status:
  availableReplicas: 1
