# Recorded from Flux's controllers, with simulated pods.
# Question: deployment/web -n d11
# Answer: HelmRelease/d11/web ChartVersionUnchanged
apiVersion: source.toolkit.fluxcd.io/v1
kind: GitRepository
metadata:
  creationTimestamp: "2026-12-29T17:57:48Z"
  finalizers:
  - finalizers.fluxcd.io
  generation: 1
  name: fleet
  namespace: d11
spec:
  interval: 1h
  ref:
    branch: d11
  timeout: 60s
  url: http://127.0.0.1:33651/fleet.git
status:
  artifact:
    digest: sha256:1e4514a1af0ace71b2db3738dafb8154a28f3aae734b4e671aa3d22a02ae31ba
    lastUpdateTime: "2026-12-29T17:58:00Z"
    path: gitrepository/d11/fleet/6cd6415b475f798ad29dbdb722f0227320152c6f.tar.gz
    revision: d11@sha1:6cd6415b475f798ad29dbdb722f0227320152c6f
    size: 467
    url: http://127.0.0.1:12745/gitrepository/d11/fleet/6cd6415b475f798ad29dbdb722f0227320152c6f.tar.gz
  conditions:
  - lastTransitionTime: "2026-12-29T17:58:00Z"
    message: stored artifact for revision 'd11@sha1:6cd6415b475f798ad29dbdb722f0227320152c6f'
    observedGeneration: 1
    reason: Succeeded
    status: "True"
    type: Ready
  - lastTransitionTime: "2026-12-29T17:58:00Z"
    message: stored artifact for revision 'd11@sha1:6cd6415b475f798ad29dbdb722f0227320152c6f'
    observedGeneration: 1
    reason: Succeeded
    status: "True"
    type: ArtifactInStorage
  lastHandledReconcileAt: "2026-12-29T17:57:59.643671972Z"
  observedGeneration: 1
---
apiVersion: source.toolkit.fluxcd.io/v1
kind: HelmChart
metadata:
  creationTimestamp: "2026-12-29T17:57:50Z"
  finalizers:
  - finalizers.fluxcd.io
  generation: 1
  labels:
    helm.toolkit.fluxcd.io/name: web
    helm.toolkit.fluxcd.io/namespace: d11
  name: d11-web
  namespace: d11
spec:
  chart: ./chart
  interval: 1h0m0s
  reconcileStrategy: ChartVersion
  sourceRef:
    kind: GitRepository
    name: fleet
  version: "*"
status:
  artifact:
    digest: sha256:5bc0430bd133fe9bc3635a4f4334c7b341b44881cfa2a8fd95a0d223cc0eb39f
    lastUpdateTime: "2026-12-29T17:57:52Z"
    path: helmchart/d11/d11-web/web-1.0.0.tgz
    revision: "1.0.0"
    size: 436
    url: http://127.0.0.1:12745/helmchart/d11/d11-web/web-1.0.0.tgz
  conditions:
  - lastTransitionTime: "2026-12-29T17:57:52Z"
    message: packaged 'web' chart with version '1.0.0'
    observedGeneration: 1
    reason: ChartPackageSucceeded
    status: "True"
    type: Ready
  - lastTransitionTime: "2026-12-29T17:57:52Z"
    message: packaged 'web' chart with version '1.0.0'
    observedGeneration: 1
    reason: ChartPackageSucceeded
    status: "True"
    type: ArtifactInStorage
  observedChartName: web
  observedGeneration: 1
  observedSourceArtifactRevision: d11@sha1:6cd6415b475f798ad29dbdb722f0227320152c6f
  url: http://127.0.0.1:12745/helmchart/d11/d11-web/latest.tar.gz
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata:
  creationTimestamp: "2026-12-29T17:57:49Z"
  finalizers:
  - finalizers.fluxcd.io
  generation: 1
  name: web
  namespace: d11
spec:
  chart:
    spec:
      chart: ./chart
      reconcileStrategy: ChartVersion
      sourceRef:
        kind: GitRepository
        name: fleet
      version: "*"
  interval: 1h
status:
  conditions:
  - lastTransitionTime: "2026-12-29T17:57:58Z"
    message: Helm install succeeded for release d11/web.v1 with chart web@1.0.0
    observedGeneration: 1
    reason: InstallSucceeded
    status: "True"
    type: Ready
  - lastTransitionTime: "2026-12-29T17:57:58Z"
    message: Helm install succeeded for release d11/web.v1 with chart web@1.0.0
    observedGeneration: 1
    reason: InstallSucceeded
    status: "True"
    type: Released
  helmChart: d11/d11-web
  history:
  - action: install
    apiVersion: v2
    chartName: web
    chartVersion: "1.0.0"
    configDigest: sha256:e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855
    digest: sha256:b8ff41614693c818670029c03eca0cb0177c2347d1c0cd1d7be49936b22b5a65
    firstDeployed: "2026-12-29T17:57:52Z"
    lastDeployed: "2026-12-29T17:57:52Z"
    name: web
    namespace: d11
    status: deployed
    version: 1
  inventory:
    entries:
    - id: d11_web_apps_Deployment
      v: v1
  lastAttemptedConfigDigest: sha256:e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855
  lastAttemptedGeneration: 1
  lastAttemptedReleaseAction: install
  lastAttemptedReleaseActionDuration: 5.472489521s
  lastAttemptedRevision: "1.0.0"
  observedGeneration: 1
  storageNamespace: d11
---
apiVersion: apps/v1
kind: Deployment
metadata:
  creationTimestamp: "2026-12-29T17:57:53Z"
  generation: 1
  labels:
    app.kubernetes.io/managed-by: Helm
    helm.toolkit.fluxcd.io/name: web
    helm.toolkit.fluxcd.io/namespace: d11
  name: web
  namespace: d11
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
  - lastTransitionTime: "2026-12-29T17:57:53Z"
    lastUpdateTime: "2026-12-29T17:57:53Z"
    message: Deployment has minimum availability.
    reason: MinimumReplicasAvailable
    status: "True"
    type: Available
  - lastTransitionTime: "2026-12-29T17:57:53Z"
    lastUpdateTime: "2026-12-29T17:57:53Z"
    message: ReplicaSet "web-5b56d8f8b5" has successfully progressed.
    reason: NewReplicaSetAvailable
    status: "True"
    type: Progressing
  observedGeneration: 1
  readyReplicas: 1
  replicas: 1
  updatedReplicas: 1
---
apiVersion: v1
kind: Pod
metadata:
  creationTimestamp: "2026-12-29T17:57:53Z"
  generation: 1
  labels:
    app: web
    pod-template-hash: 5b56d8f8b5
  name: web-5b56d8f8b5-d8snq
  namespace: d11
spec:
  containers:
  - image: registry.test/web:1
    name: web
status:
  conditions:
  - lastProbeTime: null
    lastTransitionTime: "2026-12-29T17:56:53Z"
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
        startedAt: "2026-12-29T17:57:53Z"
  phase: Running
  qosClass: BestEffort
---
apiVersion: v1
kind: ConfigMap
metadata:
  creationTimestamp: "2026-12-29T17:57:47Z"
  name: kube-root-ca.crt
  namespace: d11
---
apiVersion: v1
kind: Secret
metadata:
  creationTimestamp: "2026-12-29T17:57:53Z"
  labels:
    modifiedAt: "1798567078"
    name: web
    owner: helm
    status: deployed
    version: "1"
  name: sh.helm.release.v1.web.v1
  namespace: d11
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
