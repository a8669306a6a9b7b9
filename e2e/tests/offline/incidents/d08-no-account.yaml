# Recorded from Flux's controllers, with simulated pods.
# Question: -n d08-account
# Answer: Deployment/d08-account/web FailedCreate
apiVersion: source.toolkit.fluxcd.io/v1
kind: HelmRepository
metadata:
  creationTimestamp: "2026-12-29T17:57:47Z"
  finalizers:
  - finalizers.fluxcd.io
  generation: 1
  name: charts
  namespace: d08-account
spec:
  interval: 1h
  provider: generic
  url: http://127.0.0.1:35099/
status:
  artifact:
    digest: sha256:f4e5ccdce3f74323f69bbfbf3fa15807549504a716f23e71c54ef582cc9f66cf
    lastUpdateTime: "2026-12-29T17:57:48Z"
    path: helmrepository/d08-account/charts/index-b7e886b340c6a5a6301cf283fd890ffa66e9498e2d2691d98e090792cb194085.yaml
    revision: sha256:b7e886b340c6a5a6301cf283fd890ffa66e9498e2d2691d98e090792cb194085
    size: 400
    url: http://127.0.0.1:12745/helmrepository/d08-account/charts/index-b7e886b340c6a5a6301cf283fd890ffa66e9498e2d2691d98e090792cb194085.yaml
  conditions:
  - lastTransitionTime: "2026-12-29T17:57:48Z"
    message: "stored artifact: revision 'sha256:b7e886b340c6a5a6301cf283fd890ffa66e9498e2d2691d98e090792cb194085'"
    observedGeneration: 1
    reason: Succeeded
    status: "True"
    type: Ready
  - lastTransitionTime: "2026-12-29T17:57:48Z"
    message: "stored artifact: revision 'sha256:b7e886b340c6a5a6301cf283fd890ffa66e9498e2d2691d98e090792cb194085'"
    observedGeneration: 1
    reason: Succeeded
    status: "True"
    type: ArtifactInStorage
  observedGeneration: 1
  url: http://127.0.0.1:12745/helmrepository/d08-account/charts/index.yaml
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
    helm.toolkit.fluxcd.io/namespace: d08-account
  name: d08-account-web
  namespace: d08-account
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
    lastUpdateTime: "2026-12-29T17:57:49Z"
    path: helmchart/d08-account/d08-account-web/web-1.0.0.tgz
    revision: "1.0.0"
    size: 436
    url: http://127.0.0.1:12745/helmchart/d08-account/d08-account-web/web-1.0.0.tgz
  conditions:
  - lastTransitionTime: "2026-12-29T17:57:49Z"
    message: pulled 'web' chart with version '1.0.0'
    observedGeneration: 1
    reason: ChartPullSucceeded
    status: "True"
    type: Ready
  - lastTransitionTime: "2026-12-29T17:57:49Z"
    message: pulled 'web' chart with version '1.0.0'
    observedGeneration: 1
    reason: ChartPullSucceeded
    status: "True"
    type: ArtifactInStorage
  observedChartName: web
  observedGeneration: 1
  observedSourceArtifactRevision: sha256:b7e886b340c6a5a6301cf283fd890ffa66e9498e2d2691d98e090792cb194085
  url: http://127.0.0.1:12745/helmchart/d08-account/d08-account-web/latest.tar.gz
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata:
  creationTimestamp: "2026-12-29T17:57:47Z"
  finalizers:
  - finalizers.fluxcd.io
  generation: 1
  name: web
  namespace: d08-account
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
    account: web
status:
  conditions:
  - lastTransitionTime: "2026-12-29T17:58:05Z"
    message: Failed to install after 1 attempt(s)
    observedGeneration: 1
    reason: RetriesExceeded
    status: "True"
    type: Stalled
  - lastTransitionTime: "2026-12-29T17:58:05Z"
    message: "Helm install failed for release d08-account/web with chart web@1.0.0: client rate limiter Wait returned an error: rate: Wait(n=1) would exceed context deadline"
    observedGeneration: 1
    reason: InstallFailed
    status: "False"
    type: Ready
  - lastTransitionTime: "2026-12-29T17:58:05Z"
    message: "Helm install failed for release d08-account/web with chart web@1.0.0: client rate limiter Wait returned an error: rate: Wait(n=1) would exceed context deadline"
    observedGeneration: 1
    reason: InstallFailed
    status: "False"
    type: Released
  failures: 1
  helmChart: d08-account/d08-account-web
  history:
  - action: install
    apiVersion: v2
    chartName: web
    chartVersion: "1.0.0"
    configDigest: sha256:2ef9f960902c7156384ca1ab9e3205da02702a69c4cbee4b7d7cc852040597cc
    digest: sha256:3127b6b836c0f26e6f9c9fd8f0bc796662ce4db9289d7a1eeb9fad0e01959656
    firstDeployed: "2026-12-29T17:57:50Z"
    lastDeployed: "2026-12-29T17:57:50Z"
    name: web
    namespace: d08-account
    status: failed
    version: 1
  installFailures: 1
  inventory:
    entries:
    - id: d08-account_web_apps_Deployment
      v: v1
  lastAttemptedConfigDigest: sha256:2ef9f960902c7156384ca1ab9e3205da02702a69c4cbee4b7d7cc852040597cc
  lastAttemptedGeneration: 1
  lastAttemptedReleaseAction: install
  lastAttemptedReleaseActionDuration: 15.927633689s
  lastAttemptedRevision: "1.0.0"
  observedGeneration: 1
  storageNamespace: d08-account
---
apiVersion: apps/v1
kind: Deployment
metadata:
  creationTimestamp: "2026-12-29T17:57:50Z"
  generation: 1
  labels:
    app.kubernetes.io/managed-by: Helm
    helm.toolkit.fluxcd.io/name: web
    helm.toolkit.fluxcd.io/namespace: d08-account
  name: web
  namespace: d08-account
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
      - image: registry.test/web:1
        name: web
status:
  conditions:
  - lastTransitionTime: "2026-12-29T17:57:50Z"
    lastUpdateTime: "2026-12-29T17:57:50Z"
    message: Created new replica set "web-5fc99fd7"
    reason: NewReplicaSetCreated
    status: "True"
    type: Progressing
  - lastTransitionTime: "2026-12-29T17:57:50Z"
    lastUpdateTime: "2026-12-29T17:57:50Z"
    message: Deployment does not have minimum availability.
    reason: MinimumReplicasUnavailable
    status: "False"
    type: Available
  - lastTransitionTime: "2026-12-29T17:57:50Z"
    lastUpdateTime: "2026-12-29T17:57:50Z"
    message: "pods \"web-5fc99fd7-\" is forbidden: error looking up service account d08-account/web: serviceaccount \"web\" not found"
    reason: FailedCreate
    status: "True"
    type: ReplicaFailure
  observedGeneration: 1
  unavailableReplicas: 1
---
apiVersion: v1
kind: ConfigMap
metadata:
  creationTimestamp: "2026-12-29T17:57:47Z"
  name: kube-root-ca.crt
  namespace: d08-account
---
apiVersion: v1
kind: Secret
metadata:
  creationTimestamp: "2026-12-29T17:57:50Z"
  labels:
    modifiedAt: "1798567085"
    name: web
    owner: helm
    status: failed
    version: "1"
  name: sh.helm.release.v1.web.v1
  namespace: d08-account
---
apiVersion: v1
involvedObject:
  kind: ReplicaSet
  name: web-5fc99fd7
  namespace: d08-account
kind: Event
lastTimestamp: "2026-12-29T17:58:01Z"
message: "Error creating: pods \"web-5fc99fd7-\" is forbidden: error looking up service account d08-account/web: serviceaccount \"web\" not found"
metadata:
  creationTimestamp: "2026-12-29T17:57:50Z"
  name: web-5fc99fd7.18f5cb38c5a4208c
  namespace: d08-account
reason: FailedCreate
type: Warning
---
apiVersion: v1
involvedObject:
  kind: HelmRelease
  name: web
  namespace: d08-account
kind: Event
lastTimestamp: "2026-12-29T17:58:05Z"
message: |-
  Helm install failed for release d08-account/web with chart web@1.0.0: client rate limiter Wait returned an error: rate: Wait(n=1) would exceed context deadline

  Last Helm logs:

  2026-12-29T17:57:50.646858477Z: creating resource(s): {"resources":1}
  2026-12-29T17:57:50.646872103Z: using server-side apply for resource creation: {"dryRun":false,"fieldValidationDirective":"Strict","forceConflicts":false}
  2026-12-29T17:57:50.810031699Z: Created resource via patch: {"gvk":"apps/v1, Kind=Deployment","name":"web","namespace":"d08-account"}
metadata:
  creationTimestamp: "2026-12-29T17:58:05Z"
  name: web.18f5cb3c436e3405
  namespace: d08-account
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
