# Recorded from Flux's controllers, with simulated pods.
# Question: -n d09
# Answer: HelmRelease/d09/web RetriesExceeded
apiVersion: source.toolkit.fluxcd.io/v1
kind: HelmRepository
metadata:
  creationTimestamp: "2026-12-29T17:57:47Z"
  finalizers:
  - finalizers.fluxcd.io
  generation: 1
  name: charts
  namespace: d09
spec:
  interval: 1h
  provider: generic
  url: http://127.0.0.1:35099/
status:
  artifact:
    digest: sha256:f4e5ccdce3f74323f69bbfbf3fa15807549504a716f23e71c54ef582cc9f66cf
    lastUpdateTime: "2026-12-29T17:57:48Z"
    path: helmrepository/d09/charts/index-b7e886b340c6a5a6301cf283fd890ffa66e9498e2d2691d98e090792cb194085.yaml
    revision: sha256:b7e886b340c6a5a6301cf283fd890ffa66e9498e2d2691d98e090792cb194085
    size: 400
    url: http://127.0.0.1:12745/helmrepository/d09/charts/index-b7e886b340c6a5a6301cf283fd890ffa66e9498e2d2691d98e090792cb194085.yaml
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
  url: http://127.0.0.1:12745/helmrepository/d09/charts/index.yaml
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
    helm.toolkit.fluxcd.io/namespace: d09
  name: d09-web
  namespace: d09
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
    path: helmchart/d09/d09-web/web-1.0.0.tgz
    revision: "1.0.0"
    size: 436
    url: http://127.0.0.1:12745/helmchart/d09/d09-web/web-1.0.0.tgz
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
  url: http://127.0.0.1:12745/helmchart/d09/d09-web/latest.tar.gz
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata:
  creationTimestamp: "2026-12-29T17:57:47Z"
  finalizers:
  - finalizers.fluxcd.io
  generation: 2
  name: web
  namespace: d09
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
  upgrade:
    remediation:
      remediateLastFailure: true
    timeout: 15s
  values:
    account: late
status:
  conditions:
  - lastTransitionTime: "2026-12-29T17:58:16Z"
    message: Failed to upgrade after 1 attempt(s)
    observedGeneration: 2
    reason: RetriesExceeded
    status: "True"
    type: Stalled
  - lastTransitionTime: "2026-12-29T17:58:16Z"
    message: Helm rollback to previous release d09/web.v1 with chart web@1.0.0 succeeded
    observedGeneration: 2
    reason: RollbackSucceeded
    status: "False"
    type: Ready
  - lastTransitionTime: "2026-12-29T17:58:10Z"
    message: "Helm upgrade failed for release d09/web with chart web@1.0.0: timeout waiting for: [Deployment/d09/web status: 'InProgress']"
    observedGeneration: 2
    reason: UpgradeFailed
    status: "False"
    type: Released
  - lastTransitionTime: "2026-12-29T17:58:16Z"
    message: Helm rollback to previous release d09/web.v1 with chart web@1.0.0 succeeded
    observedGeneration: 2
    reason: RollbackSucceeded
    status: "True"
    type: Remediated
  failures: 1
  helmChart: d09/d09-web
  history:
  - action: rollback
    apiVersion: v2
    chartName: web
    chartVersion: "1.0.0"
    configDigest: sha256:e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855
    digest: sha256:bf0320618c32eae74aed33de540de296968adae8d52c2dc56e82982bfaab858a
    firstDeployed: "2026-12-29T17:57:49Z"
    lastDeployed: "2026-12-29T17:58:11Z"
    name: web
    namespace: d09
    status: deployed
    version: 3
  - action: upgrade
    apiVersion: v2
    chartName: web
    chartVersion: "1.0.0"
    configDigest: sha256:21ecc3a779459226f690761102f2b9d14ed5c34194812ab2668bfbbb131dd7e2
    digest: sha256:0d9f75869682961329b69df5c14777721181d10686793451ece8f6bec88d6033
    firstDeployed: "2026-12-29T17:57:49Z"
    lastDeployed: "2026-12-29T17:57:55Z"
    name: web
    namespace: d09
    status: failed
    version: 2
  - action: rollback
    apiVersion: v2
    chartName: web
    chartVersion: "1.0.0"
    configDigest: sha256:e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855
    digest: sha256:f4fbe170cd8805824a7d6d10064b366ec0c5912c24a04bfa002c0a3948cf5ed0
    firstDeployed: "2026-12-29T17:57:49Z"
    lastDeployed: "2026-12-29T17:57:49Z"
    name: web
    namespace: d09
    status: superseded
    version: 1
  inventory:
    entries:
    - id: d09_web_apps_Deployment
      v: v1
  lastAttemptedConfigDigest: sha256:21ecc3a779459226f690761102f2b9d14ed5c34194812ab2668bfbbb131dd7e2
  lastAttemptedGeneration: 2
  lastAttemptedReleaseAction: upgrade
  lastAttemptedReleaseActionDuration: 15.283139688s
  lastAttemptedRevision: "1.0.0"
  observedGeneration: 2
  storageNamespace: d09
  upgradeFailures: 1
---
apiVersion: apps/v1
kind: Deployment
metadata:
  creationTimestamp: "2026-12-29T17:57:50Z"
  generation: 3
  labels:
    app.kubernetes.io/managed-by: Helm
    helm.toolkit.fluxcd.io/name: web
    helm.toolkit.fluxcd.io/namespace: d09
  name: web
  namespace: d09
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
  availableReplicas: 1
  conditions:
  - lastTransitionTime: "2026-12-29T17:57:50Z"
    lastUpdateTime: "2026-12-29T17:57:50Z"
    message: Deployment has minimum availability.
    reason: MinimumReplicasAvailable
    status: "True"
    type: Available
  - lastTransitionTime: "2026-12-29T17:57:50Z"
    lastUpdateTime: "2026-12-29T17:58:11Z"
    message: ReplicaSet "web-5b56d8f8b5" has successfully progressed.
    reason: NewReplicaSetAvailable
    status: "True"
    type: Progressing
  observedGeneration: 3
  readyReplicas: 1
  replicas: 1
  updatedReplicas: 1
---
apiVersion: v1
kind: Pod
metadata:
  creationTimestamp: "2026-12-29T17:57:50Z"
  generation: 1
  labels:
    app: web
    pod-template-hash: 5b56d8f8b5
  name: web-5b56d8f8b5-m8f5g
  namespace: d09
spec:
  containers:
  - image: registry.test/web:1
    name: web
status:
  conditions:
  - lastProbeTime: null
    lastTransitionTime: "2026-12-29T17:56:50Z"
    status: "True"
    type: Ready
  containerStatuses:
  - image: registry.test/web:1
    imageID: ""
    lastState: {}
    name: web
    ready: true
    restartCount: 0
    state:
      running:
        startedAt: "2026-12-29T17:57:50Z"
  phase: Running
  qosClass: BestEffort
---
apiVersion: v1
kind: ConfigMap
metadata:
  creationTimestamp: "2026-12-29T17:57:47Z"
  name: kube-root-ca.crt
  namespace: d09
---
apiVersion: v1
kind: Secret
metadata:
  creationTimestamp: "2026-12-29T17:57:50Z"
  labels:
    modifiedAt: "1798567075"
    name: web
    owner: helm
    status: superseded
    version: "1"
  name: sh.helm.release.v1.web.v1
  namespace: d09
---
apiVersion: v1
kind: Secret
metadata:
  creationTimestamp: "2026-12-29T17:57:55Z"
  labels:
    modifiedAt: "1798567075"
    name: web
    owner: helm
    status: failed
    version: "2"
  name: sh.helm.release.v1.web.v2
  namespace: d09
---
apiVersion: v1
kind: Secret
metadata:
  creationTimestamp: "2026-12-29T17:58:11Z"
  labels:
    modifiedAt: "1798567096"
    name: web
    owner: helm
    status: deployed
    version: "3"
  name: sh.helm.release.v1.web.v3
  namespace: d09
---
apiVersion: v1
involvedObject:
  kind: ReplicaSet
  name: web-84b6d55d69
  namespace: d09
kind: Event
lastTimestamp: "2026-12-29T17:58:06Z"
message: "Error creating: pods \"web-84b6d55d69-\" is forbidden: error looking up service account d09/late: serviceaccount \"late\" not found"
metadata:
  creationTimestamp: "2026-12-29T17:57:55Z"
  name: web-84b6d55d69.18f5cb39e598dec4
  namespace: d09
reason: FailedCreate
type: Warning
---
apiVersion: v1
involvedObject:
  kind: HelmRelease
  name: web
  namespace: d09
kind: Event
lastTimestamp: "2026-12-29T17:58:10Z"
message: |-
  Helm upgrade failed for release d09/web with chart web@1.0.0: timeout waiting for: [Deployment/d09/web status: 'InProgress']

  Last Helm logs:

  2026-12-29T17:57:55.545701075Z: preparing upgrade: {"name":"web"}
  2026-12-29T17:57:55.555165662Z: resetting values to the chart's original version: {}
  2026-12-29T17:57:55.571304765Z: determined release apply method: {"previous_release_apply_method":"ssa","server_side_apply":true}
  2026-12-29T17:57:55.62704719Z: performing update: {"name":"web"}
  2026-12-29T17:57:55.661749251Z: creating upgraded release: {"name":"web"}
  2026-12-29T17:57:55.684823608Z: using server-side apply for resource creation: {"dryRun":false,"fieldValidationDirective":"Strict","forceConflicts":true}
  2026-12-29T17:57:55.684832735Z: using server-side apply for resource update: {"dryRun":false,"fieldValidationDirective":"Strict","forceConflicts":true,"upgradeClientSideFieldManager":false}
  2026-12-29T17:57:55.684838296Z: checking resources for changes: {"resources":1}
  2026-12-29T17:57:55.704249434Z: Patched resource: {"gvk":"apps/v1, Kind=Deployment","name":"web","namespace":"d09"}
  2026-12-29T17:58:10.766865992Z: warning: upgrade failed: {"error":{},"name":"web"}
metadata:
  creationTimestamp: "2026-12-29T17:58:10Z"
  name: web.18f5cb3d6954ad61
  namespace: d09
reason: UpgradeFailed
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
