# Recorded from Flux's controllers, with simulated pods.
# Question: -n d08-image
# Answer: Deployment/d08-image/web ImagePullBackOff
apiVersion: source.toolkit.fluxcd.io/v1
kind: HelmRepository
metadata:
  creationTimestamp: "2026-12-29T17:57:47Z"
  finalizers:
  - finalizers.fluxcd.io
  generation: 1
  name: charts
  namespace: d08-image
spec:
  interval: 1h
  provider: generic
  url: http://127.0.0.1:35099/
status:
  artifact:
    digest: sha256:f4e5ccdce3f74323f69bbfbf3fa15807549504a716f23e71c54ef582cc9f66cf
    lastUpdateTime: "2026-12-29T17:57:49Z"
    path: helmrepository/d08-image/charts/index-b7e886b340c6a5a6301cf283fd890ffa66e9498e2d2691d98e090792cb194085.yaml
    revision: sha256:b7e886b340c6a5a6301cf283fd890ffa66e9498e2d2691d98e090792cb194085
    size: 400
    url: http://127.0.0.1:12745/helmrepository/d08-image/charts/index-b7e886b340c6a5a6301cf283fd890ffa66e9498e2d2691d98e090792cb194085.yaml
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
  url: http://127.0.0.1:12745/helmrepository/d08-image/charts/index.yaml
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
    helm.toolkit.fluxcd.io/namespace: d08-image
  name: d08-image-web
  namespace: d08-image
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
    lastUpdateTime: "2026-12-29T17:57:50Z"
    path: helmchart/d08-image/d08-image-web/web-1.0.0.tgz
    revision: "1.0.0"
    size: 436
    url: http://127.0.0.1:12745/helmchart/d08-image/d08-image-web/web-1.0.0.tgz
  conditions:
  - lastTransitionTime: "2026-12-29T17:57:50Z"
    message: pulled 'web' chart with version '1.0.0'
    observedGeneration: 1
    reason: ChartPullSucceeded
    status: "True"
    type: Ready
  - lastTransitionTime: "2026-12-29T17:57:50Z"
    message: pulled 'web' chart with version '1.0.0'
    observedGeneration: 1
    reason: ChartPullSucceeded
    status: "True"
    type: ArtifactInStorage
  observedChartName: web
  observedGeneration: 1
  observedSourceArtifactRevision: sha256:b7e886b340c6a5a6301cf283fd890ffa66e9498e2d2691d98e090792cb194085
  url: http://127.0.0.1:12745/helmchart/d08-image/d08-image-web/latest.tar.gz
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata:
  creationTimestamp: "2026-12-29T17:57:48Z"
  finalizers:
  - finalizers.fluxcd.io
  generation: 1
  name: web
  namespace: d08-image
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
  timeout: 15s
  values:
    image: registry.test/missing:2
status:
  conditions:
  - lastTransitionTime: "2026-12-29T17:58:07Z"
    message: Failed to install after 1 attempt(s)
    observedGeneration: 1
    reason: RetriesExceeded
    status: "True"
    type: Stalled
  - lastTransitionTime: "2026-12-29T17:58:07Z"
    message: "Helm install failed for release d08-image/web with chart web@1.0.0: client rate limiter Wait returned an error: rate: Wait(n=1) would exceed context deadline"
    observedGeneration: 1
    reason: InstallFailed
    status: "False"
    type: Ready
  - lastTransitionTime: "2026-12-29T17:58:07Z"
    message: "Helm install failed for release d08-image/web with chart web@1.0.0: client rate limiter Wait returned an error: rate: Wait(n=1) would exceed context deadline"
    observedGeneration: 1
    reason: InstallFailed
    status: "False"
    type: Released
  failures: 1
  helmChart: d08-image/d08-image-web
  history:
  - action: install
    apiVersion: v2
    chartName: web
    chartVersion: "1.0.0"
    configDigest: sha256:0baca8f7404e67ea30c1bd6b5685a31164a4d15850cee491e2daa0ee53b8f7c2
    digest: sha256:75a568e652fa58987779b579f587243655622ac1a4a37f3b89e50cb2566e68bf
    firstDeployed: "2026-12-29T17:57:51Z"
    lastDeployed: "2026-12-29T17:57:51Z"
    name: web
    namespace: d08-image
    status: failed
    version: 1
  installFailures: 1
  inventory:
    entries:
    - id: d08-image_web_apps_Deployment
      v: v1
  lastAttemptedConfigDigest: sha256:0baca8f7404e67ea30c1bd6b5685a31164a4d15850cee491e2daa0ee53b8f7c2
  lastAttemptedGeneration: 1
  lastAttemptedReleaseAction: install
  lastAttemptedReleaseActionDuration: 15.895703555s
  lastAttemptedRevision: "1.0.0"
  observedGeneration: 1
  storageNamespace: d08-image
---
apiVersion: apps/v1
kind: Deployment
metadata:
  creationTimestamp: "2026-12-29T17:57:52Z"
  generation: 1
  labels:
    app.kubernetes.io/managed-by: Helm
    helm.toolkit.fluxcd.io/name: web
    helm.toolkit.fluxcd.io/namespace: d08-image
  name: web
  namespace: d08-image
spec:
  replicas: 1
  selector:
    matchLabels:
      app: web
  template:
    metadata:
      labels:
        app: web
    spec:
      containers:
      - image: registry.test/missing:2
        name: web
status:
  conditions:
  - lastTransitionTime: "2026-12-29T17:57:52Z"
    lastUpdateTime: "2026-12-29T17:57:52Z"
    message: Deployment does not have minimum availability.
    reason: MinimumReplicasUnavailable
    status: "False"
    type: Available
  - lastTransitionTime: "2026-12-29T17:57:52Z"
    lastUpdateTime: "2026-12-29T17:57:52Z"
    message: ReplicaSet "web-6c4bd5d584" is progressing.
    reason: ReplicaSetUpdated
    status: "True"
    type: Progressing
  observedGeneration: 1
  replicas: 1
  unavailableReplicas: 1
  updatedReplicas: 1
---
apiVersion: v1
kind: Pod
metadata:
  creationTimestamp: "2026-12-29T17:57:52Z"
  generation: 1
  labels:
    app: web
    pod-template-hash: 6c4bd5d584
  name: web-6c4bd5d584-zq76r
  namespace: d08-image
spec:
  containers:
  - image: registry.test/missing:2
    name: web
status:
  conditions:
  - lastProbeTime: null
    lastTransitionTime: "2026-12-29T17:56:52Z"
    status: "False"
    type: Ready
  containerStatuses:
  - image: registry.test/missing:2
    imageID: ""
    lastState: {}
    name: web
    ready: false
    restartCount: 0
    state:
      waiting:
        message: Back-off pulling image registry.test/missing:2
        reason: ImagePullBackOff
  phase: Pending
  qosClass: BestEffort
---
apiVersion: v1
kind: ConfigMap
metadata:
  creationTimestamp: "2026-12-29T17:57:47Z"
  name: kube-root-ca.crt
  namespace: d08-image
---
apiVersion: v1
kind: Secret
metadata:
  creationTimestamp: "2026-12-29T17:57:51Z"
  labels:
    modifiedAt: "1798567087"
    name: web
    owner: helm
    status: failed
    version: "1"
  name: sh.helm.release.v1.web.v1
  namespace: d08-image
---
apiVersion: v1
involvedObject:
  kind: HelmRelease
  name: web
  namespace: d08-image
kind: Event
lastTimestamp: "2026-12-29T17:58:07Z"
message: |-
  Helm install failed for release d08-image/web with chart web@1.0.0: client rate limiter Wait returned an error: rate: Wait(n=1) would exceed context deadline

  Last Helm logs:

  2026-12-29T17:57:52.04220145Z: creating resource(s): {"resources":1}
  2026-12-29T17:57:52.042215446Z: using server-side apply for resource creation: {"dryRun":false,"fieldValidationDirective":"Strict","forceConflicts":false}
  2026-12-29T17:57:52.05043567Z: Created resource via patch: {"gvk":"apps/v1, Kind=Deployment","name":"web","namespace":"d08-image"}
metadata:
  creationTimestamp: "2026-12-29T17:58:07Z"
  name: web.18f5cb3c9ab439d6
  namespace: d08-image
reason: InstallFailed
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
