# Recorded from Flux's controllers, with simulated pods.
# Question: -n d10
# Answer: HelmRelease/d10/web MissingReference
apiVersion: source.toolkit.fluxcd.io/v1
kind: HelmRepository
metadata:
  creationTimestamp: "2026-12-29T17:57:47Z"
  finalizers:
  - finalizers.fluxcd.io
  generation: 1
  name: charts
  namespace: d10
spec:
  interval: 1h
  provider: generic
  url: http://127.0.0.1:35099/
status:
  artifact:
    digest: sha256:f4e5ccdce3f74323f69bbfbf3fa15807549504a716f23e71c54ef582cc9f66cf
    lastUpdateTime: "2026-12-29T17:57:49Z"
    path: helmrepository/d10/charts/index-b7e886b340c6a5a6301cf283fd890ffa66e9498e2d2691d98e090792cb194085.yaml
    revision: sha256:b7e886b340c6a5a6301cf283fd890ffa66e9498e2d2691d98e090792cb194085
    size: 400
    url: http://127.0.0.1:12745/helmrepository/d10/charts/index-b7e886b340c6a5a6301cf283fd890ffa66e9498e2d2691d98e090792cb194085.yaml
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
  url: http://127.0.0.1:12745/helmrepository/d10/charts/index.yaml
---
apiVersion: source.toolkit.fluxcd.io/v1
kind: HelmChart
metadata:
  creationTimestamp: "2026-12-29T17:57:49Z"
  finalizers:
  - finalizers.fluxcd.io
  generation: 1
  labels:
    helm.toolkit.fluxcd.io/name: web
    helm.toolkit.fluxcd.io/namespace: d10
  name: d10-web
  namespace: d10
spec:
  chart: web
  interval: 1h0m0s
  reconcileStrategy: ChartVersion
  sourceRef:
    kind: HelmRepository
    name: charts
  version: "1.0.0"
status:
  artifact:
    digest: sha256:9fa45104c64120097d12986409c5c4c73c2a0a201f7ea182d657fa5fe27c4c5f
    lastUpdateTime: "2026-12-29T17:57:51Z"
    path: helmchart/d10/d10-web/web-1.0.0.tgz
    revision: "1.0.0"
    size: 436
    url: http://127.0.0.1:12745/helmchart/d10/d10-web/web-1.0.0.tgz
  conditions:
  - lastTransitionTime: "2026-12-29T17:57:51Z"
    message: pulled 'web' chart with version '1.0.0'
    observedGeneration: 1
    reason: ChartPullSucceeded
    status: "True"
    type: Ready
  - lastTransitionTime: "2026-12-29T17:57:51Z"
    message: pulled 'web' chart with version '1.0.0'
    observedGeneration: 1
    reason: ChartPullSucceeded
    status: "True"
    type: ArtifactInStorage
  observedChartName: web
  observedGeneration: 1
  observedSourceArtifactRevision: sha256:b7e886b340c6a5a6301cf283fd890ffa66e9498e2d2691d98e090792cb194085
  url: http://127.0.0.1:12745/helmchart/d10/d10-web/latest.tar.gz
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata:
  creationTimestamp: "2026-12-29T17:57:48Z"
  finalizers:
  - finalizers.fluxcd.io
  generation: 1
  name: web
  namespace: d10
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
  valuesFrom:
  - kind: ConfigMap
    name: values
status:
  conditions:
  - lastTransitionTime: "2026-12-29T17:57:49Z"
    message: Fulfilling prerequisites
    observedGeneration: 1
    reason: Progressing
    status: "True"
    type: Reconciling
  - lastTransitionTime: "2026-12-29T17:57:51Z"
    message: "could not resolve ConfigMap chart values reference 'd10/values' with key 'values.yaml': configmaps \"values\" not found"
    observedGeneration: 1
    reason: ValuesError
    status: "False"
    type: Ready
  helmChart: d10/d10-web
  observedGeneration: -1
---
apiVersion: v1
kind: ConfigMap
metadata:
  creationTimestamp: "2026-12-29T17:57:47Z"
  name: kube-root-ca.crt
  namespace: d10
---
apiVersion: v1
kind: ConfigMap
metadata:
  creationTimestamp: "2026-12-29T17:57:47Z"
  name: other
  namespace: d10
---
apiVersion: v1
involvedObject:
  kind: HelmRelease
  name: web
  namespace: d10
kind: Event
lastTimestamp: "2026-12-29T17:57:52Z"
message: "could not resolve ConfigMap chart values reference 'd10/values' with key 'values.yaml': configmaps \"values\" not found"
metadata:
  creationTimestamp: "2026-12-29T17:57:51Z"
  name: web.18f5cb38ee2d1bc9
  namespace: d10
reason: ValuesError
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
