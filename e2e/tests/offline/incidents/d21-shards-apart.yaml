# Recorded from Flux's controllers, with simulated pods.
# Question: -n d21
# Answer: HelmRelease/d21/web ShardMismatch
apiVersion: source.toolkit.fluxcd.io/v1
kind: HelmRepository
metadata:
  creationTimestamp: "2026-12-29T17:56:25Z"
  finalizers:
  - finalizers.fluxcd.io
  generation: 1
  labels:
    sharding.fluxcd.io/key: blue
  name: charts
  namespace: d21
spec:
  interval: 1h
  provider: generic
  url: http://127.0.0.1:39617/
status:
  artifact:
    digest: sha256:7e79cfb994059951e36852c211b016d7205a436c1445006cf186ada55999786b
    lastUpdateTime: "2026-12-29T17:56:26Z"
    path: helmrepository/d21/charts/index-5747ea0e0ab556a5fe48c5e71d9e27bc8a62a6a679bd7eb0580b8ae139e2ae23.yaml
    revision: sha256:5747ea0e0ab556a5fe48c5e71d9e27bc8a62a6a679bd7eb0580b8ae139e2ae23
    size: 400
    url: http://127.0.0.1:12710/helmrepository/d21/charts/index-5747ea0e0ab556a5fe48c5e71d9e27bc8a62a6a679bd7eb0580b8ae139e2ae23.yaml
  conditions:
  - lastTransitionTime: "2026-12-29T17:56:26Z"
    message: "stored artifact: revision 'sha256:5747ea0e0ab556a5fe48c5e71d9e27bc8a62a6a679bd7eb0580b8ae139e2ae23'"
    observedGeneration: 1
    reason: Succeeded
    status: "True"
    type: Ready
  - lastTransitionTime: "2026-12-29T17:56:26Z"
    message: "stored artifact: revision 'sha256:5747ea0e0ab556a5fe48c5e71d9e27bc8a62a6a679bd7eb0580b8ae139e2ae23'"
    observedGeneration: 1
    reason: Succeeded
    status: "True"
    type: ArtifactInStorage
  observedGeneration: 1
  url: http://127.0.0.1:12710/helmrepository/d21/charts/index.yaml
---
apiVersion: source.toolkit.fluxcd.io/v1
kind: HelmChart
metadata:
  creationTimestamp: "2026-12-29T17:56:27Z"
  finalizers:
  - finalizers.fluxcd.io
  generation: 1
  labels:
    helm.toolkit.fluxcd.io/name: web
    helm.toolkit.fluxcd.io/namespace: d21
  name: d21-web
  namespace: d21
spec:
  chart: web
  interval: 1h0m0s
  reconcileStrategy: ChartVersion
  sourceRef:
    kind: HelmRepository
    name: charts
  version: "1.0.0"
status:
  conditions:
  - lastTransitionTime: "2026-12-29T17:56:30Z"
    message: building artifact
    observedGeneration: 1
    reason: Progressing
    status: "True"
    type: Reconciling
  - lastTransitionTime: "2026-12-29T17:56:30Z"
    message: building artifact
    observedGeneration: 1
    reason: Progressing
    status: Unknown
    type: Ready
  - lastTransitionTime: "2026-12-29T17:56:28Z"
    message: "failed to get source: HelmRepository.source.toolkit.fluxcd.io \"charts\" not found"
    observedGeneration: 1
    reason: SourceUnavailable
    status: "True"
    type: FetchFailed
  observedGeneration: -1
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata:
  creationTimestamp: "2026-12-29T17:56:26Z"
  finalizers:
  - finalizers.fluxcd.io
  generation: 1
  labels:
    sharding.fluxcd.io/key: blue
  name: web
  namespace: d21
spec:
  chart:
    spec:
      chart: web
      reconcileStrategy: ChartVersion
      sourceRef:
        kind: HelmRepository
        name: charts
      version: "1.0.0"
  interval: 1h
  serviceAccountName: deployer
status:
  conditions:
  - lastTransitionTime: "2026-12-29T17:56:27Z"
    message: Fulfilling prerequisites
    observedGeneration: 1
    reason: Progressing
    status: "True"
    type: Reconciling
  - lastTransitionTime: "2026-12-29T17:56:29Z"
    message: "HelmChart 'd21/d21-web' is not ready: failed to get source: HelmRepository.source.toolkit.fluxcd.io \"charts\" not found"
    observedGeneration: 1
    reason: SourceNotReady
    status: "False"
    type: Ready
  helmChart: d21/d21-web
  observedGeneration: -1
---
apiVersion: v1
kind: ConfigMap
metadata:
  creationTimestamp: "2026-12-29T17:56:25Z"
  name: kube-root-ca.crt
  namespace: d21
---
apiVersion: v1
involvedObject:
  kind: HelmChart
  name: d21-web
  namespace: d21
kind: Event
lastTimestamp: "2026-12-29T17:56:30Z"
message: "failed to get source: HelmRepository.source.toolkit.fluxcd.io \"charts\" not found"
metadata:
  creationTimestamp: "2026-12-29T17:56:28Z"
  name: d21-web.18f5cb25aa1bbef4
  namespace: d21
reason: SourceUnavailable
type: Warning
---
apiVersion: apps/v1
kind: Deployment
metadata:
  creationTimestamp: "2026-12-29T17:56:18Z"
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
        - --watch-label-selector=!sharding.fluxcd.io/key
        - --no-cross-namespace-refs=true
        image: registry.test/flux/helm-controller:v1.5.5
        name: manager
status:
  availableReplicas: 1
---
apiVersion: apps/v1
kind: Deployment
metadata:
  creationTimestamp: "2026-12-29T17:56:18Z"
  generation: 1
  labels:
    app.kubernetes.io/part-of: flux
  name: helm-controller-blue
  namespace: flux-system
spec:
  template:
    spec:
      containers:
      - args:
        - --watch-all-namespaces=true
        - --watch-label-selector=sharding.fluxcd.io/key=blue
        - --no-cross-namespace-refs=true
        image: registry.test/flux/helm-controller:v1.5.5
        name: manager
status:
  availableReplicas: 1
---
apiVersion: apps/v1
kind: Deployment
metadata:
  creationTimestamp: "2026-12-29T17:56:18Z"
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
        - --watch-label-selector=!sharding.fluxcd.io/key
        - --no-cross-namespace-refs=true
        image: registry.test/flux/kustomize-controller:v1.8.5
        name: manager
status:
  availableReplicas: 1
---
apiVersion: apps/v1
kind: Deployment
metadata:
  creationTimestamp: "2026-12-29T17:56:18Z"
  generation: 1
  labels:
    app.kubernetes.io/part-of: flux
  name: kustomize-controller-blue
  namespace: flux-system
spec:
  template:
    spec:
      containers:
      - args:
        - --watch-all-namespaces=true
        - --watch-label-selector=sharding.fluxcd.io/key=blue
        - --no-cross-namespace-refs=true
        image: registry.test/flux/kustomize-controller:v1.8.5
        name: manager
status:
  availableReplicas: 1
---
apiVersion: apps/v1
kind: Deployment
metadata:
  creationTimestamp: "2026-12-29T17:56:18Z"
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
        - --watch-label-selector=!sharding.fluxcd.io/key
        image: registry.test/flux/source-controller:v1.8.5
        name: manager
status:
  availableReplicas: 1
---
apiVersion: apps/v1
kind: Deployment
metadata:
  creationTimestamp: "2026-12-29T17:56:18Z"
  generation: 1
  labels:
    app.kubernetes.io/part-of: flux
  name: source-controller-blue
  namespace: flux-system
spec:
  template:
    spec:
      containers:
      - args:
        - --watch-all-namespaces=true
        - --watch-label-selector=sharding.fluxcd.io/key=blue
        image: registry.test/flux/source-controller:v1.8.5
        name: manager
status:
  availableReplicas: 1
