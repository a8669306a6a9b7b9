# Recorded from Flux's controllers, with simulated pods.
# Question: -n d07
# Answer: HelmRelease/d07/web ChartNotFound
apiVersion: source.toolkit.fluxcd.io/v1
kind: HelmRepository
metadata:
  creationTimestamp: "2026-12-29T17:57:47Z"
  finalizers:
  - finalizers.fluxcd.io
  generation: 1
  name: charts
  namespace: d07
spec:
  interval: 1h
  provider: generic
  url: http://127.0.0.1:35099/
status:
  artifact:
    digest: sha256:f4e5ccdce3f74323f69bbfbf3fa15807549504a716f23e71c54ef582cc9f66cf
    lastUpdateTime: "2026-12-29T17:57:49Z"
    path: helmrepository/d07/charts/index-b7e886b340c6a5a6301cf283fd890ffa66e9498e2d2691d98e090792cb194085.yaml
    revision: sha256:b7e886b340c6a5a6301cf283fd890ffa66e9498e2d2691d98e090792cb194085
    size: 400
    url: http://127.0.0.1:12745/helmrepository/d07/charts/index-b7e886b340c6a5a6301cf283fd890ffa66e9498e2d2691d98e090792cb194085.yaml
  conditions:
  - lastTransitionTime: "2026-12-29T17:57:49Z"
    message: "stored artifact: revision 'sha256:b7e886b340c6a5a6301cf283fd890ffa66e9498e2d2691d98e090792cb194085'"
    observedGeneration: 1
    reason: Succeeded
    status: "True"
    type: Ready
  - lastTransitionTime: "2026-12-29T17:57:49Z"
    message: "stored artifact: revision 'sha256:b7e886b340c6a5a6301cf283fd890ffa66e9498e2d2691d98e090792cb194085'"
    observedGeneration: 1
    reason: Succeeded
    status: "True"
    type: ArtifactInStorage
  observedGeneration: 1
  url: http://127.0.0.1:12745/helmrepository/d07/charts/index.yaml
---
apiVersion: source.toolkit.fluxcd.io/v1
kind: HelmChart
metadata:
  creationTimestamp: "2026-12-29T17:57:48Z"
  finalizers:
  - finalizers.fluxcd.io
  generation: 1
  labels:
    helm.toolkit.fluxcd.io/name: web
    helm.toolkit.fluxcd.io/namespace: d07
  name: d07-web
  namespace: d07
spec:
  chart: web
  interval: 1h0m0s
  reconcileStrategy: ChartVersion
  sourceRef:
    kind: HelmRepository
    name: charts
  version: "9.9.9"
status:
  conditions:
  - lastTransitionTime: "2026-12-29T17:57:51Z"
    message: "invalid chart reference: failed to get chart version for remote reference: no 'web' chart with version matching '9.9.9' found"
    observedGeneration: 1
    reason: InvalidChartReference
    status: "True"
    type: Stalled
  - lastTransitionTime: "2026-12-29T17:57:51Z"
    message: "invalid chart reference: failed to get chart version for remote reference: no 'web' chart with version matching '9.9.9' found"
    observedGeneration: 1
    reason: InvalidChartReference
    status: "False"
    type: Ready
  - lastTransitionTime: "2026-12-29T17:57:49Z"
    message: "invalid chart reference: failed to get chart version for remote reference: no 'web' chart with version matching '9.9.9' found"
    observedGeneration: 1
    reason: InvalidChartReference
    status: "True"
    type: FetchFailed
  observedGeneration: 1
  observedSourceArtifactRevision: sha256:b7e886b340c6a5a6301cf283fd890ffa66e9498e2d2691d98e090792cb194085
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata:
  creationTimestamp: "2026-12-29T17:57:48Z"
  finalizers:
  - finalizers.fluxcd.io
  generation: 1
  name: web
  namespace: d07
spec:
  chart:
    spec:
      chart: web
      reconcileStrategy: ChartVersion
      sourceRef:
        kind: HelmRepository
        name: charts
      version: "9.9.9"
  interval: 1h
status:
  conditions:
  - lastTransitionTime: "2026-12-29T17:57:49Z"
    message: Fulfilling prerequisites
    observedGeneration: 1
    reason: Progressing
    status: "True"
    type: Reconciling
  - lastTransitionTime: "2026-12-29T17:57:50Z"
    message: "HelmChart 'd07/d07-web' is not ready: invalid chart reference: failed to get chart version for remote reference: no 'web' chart with version matching '9.9.9' found"
    observedGeneration: 1
    reason: SourceNotReady
    status: "False"
    type: Ready
  helmChart: d07/d07-web
  observedGeneration: -1
---
apiVersion: v1
kind: ConfigMap
metadata:
  creationTimestamp: "2026-12-29T17:57:47Z"
  name: kube-root-ca.crt
  namespace: d07
---
apiVersion: v1
involvedObject:
  kind: HelmChart
  name: d07-web
  namespace: d07
kind: Event
lastTimestamp: "2026-12-29T17:57:51Z"
message: "invalid chart reference: failed to get chart version for remote reference: no 'web' chart with version matching '9.9.9' found"
metadata:
  creationTimestamp: "2026-12-29T17:57:50Z"
  name: d07-web.18f5cb388e6efa52
  namespace: d07
reason: InvalidChartReference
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
