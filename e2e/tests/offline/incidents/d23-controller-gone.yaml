# Recorded from Flux's controllers, with simulated pods.
# Question: -n d23
# Answer: Deployment/flux-system/helm-controller ControllerMissing
apiVersion: source.toolkit.fluxcd.io/v1
kind: HelmRepository
metadata:
  creationTimestamp: "2026-12-29T17:57:03Z"
  finalizers:
  - finalizers.fluxcd.io
  generation: 1
  name: charts
  namespace: d23
spec:
  interval: 1h
  provider: generic
  url: http://127.0.0.1:39617/
status:
  artifact:
    digest: sha256:7e79cfb994059951e36852c211b016d7205a436c1445006cf186ada55999786b
    lastUpdateTime: "2026-12-29T17:57:05Z"
    path: helmrepository/d23/charts/index-5747ea0e0ab556a5fe48c5e71d9e27bc8a62a6a679bd7eb0580b8ae139e2ae23.yaml
    revision: sha256:5747ea0e0ab556a5fe48c5e71d9e27bc8a62a6a679bd7eb0580b8ae139e2ae23
    size: 400
    url: http://127.0.0.1:12724/helmrepository/d23/charts/index-5747ea0e0ab556a5fe48c5e71d9e27bc8a62a6a679bd7eb0580b8ae139e2ae23.yaml
  conditions:
  - lastTransitionTime: "2026-12-29T17:57:05Z"
    message: "stored artifact: revision 'sha256:5747ea0e0ab556a5fe48c5e71d9e27bc8a62a6a679bd7eb0580b8ae139e2ae23'"
    observedGeneration: 1
    reason: Succeeded
    status: "True"
    type: Ready
  - lastTransitionTime: "2026-12-29T17:57:05Z"
    message: "stored artifact: revision 'sha256:5747ea0e0ab556a5fe48c5e71d9e27bc8a62a6a679bd7eb0580b8ae139e2ae23'"
    observedGeneration: 1
    reason: Succeeded
    status: "True"
    type: ArtifactInStorage
  observedGeneration: 1
  url: http://127.0.0.1:12724/helmrepository/d23/charts/index.yaml
---
apiVersion: source.toolkit.fluxcd.io/v1
kind: HelmChart
metadata:
  creationTimestamp: "2026-12-29T17:57:04Z"
  finalizers:
  - finalizers.fluxcd.io
  generation: 1
  labels:
    helm.toolkit.fluxcd.io/name: web
    helm.toolkit.fluxcd.io/namespace: d23
  name: d23-web
  namespace: d23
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
    digest: sha256:e9572817ad9b4886917d6bcd58ef1fed6ce1ab61653a03ec6944975cdbd1efa0
    lastUpdateTime: "2026-12-29T17:57:05Z"
    path: helmchart/d23/d23-web/web-1.0.0.tgz
    revision: "1.0.0"
    size: 436
    url: http://127.0.0.1:12724/helmchart/d23/d23-web/web-1.0.0.tgz
  conditions:
  - lastTransitionTime: "2026-12-29T17:57:05Z"
    message: pulled 'web' chart with version '1.0.0'
    observedGeneration: 1
    reason: ChartPullSucceeded
    status: "True"
    type: Ready
  - lastTransitionTime: "2026-12-29T17:57:05Z"
    message: pulled 'web' chart with version '1.0.0'
    observedGeneration: 1
    reason: ChartPullSucceeded
    status: "True"
    type: ArtifactInStorage
  observedChartName: web
  observedGeneration: 1
  observedSourceArtifactRevision: sha256:5747ea0e0ab556a5fe48c5e71d9e27bc8a62a6a679bd7eb0580b8ae139e2ae23
  url: http://127.0.0.1:12724/helmchart/d23/d23-web/latest.tar.gz
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata:
  creationTimestamp: "2026-12-29T17:57:04Z"
  deletionTimestamp: "2026-12-29T17:57:11Z"
  finalizers:
  - finalizers.fluxcd.io
  generation: 2
  name: web
  namespace: d23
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
  - lastTransitionTime: "2026-12-29T17:57:11Z"
    message: Helm install succeeded for release d23/web.v1 with chart web@1.0.0
    observedGeneration: 1
    reason: InstallSucceeded
    status: "True"
    type: Ready
  - lastTransitionTime: "2026-12-29T17:57:11Z"
    message: Helm install succeeded for release d23/web.v1 with chart web@1.0.0
    observedGeneration: 1
    reason: InstallSucceeded
    status: "True"
    type: Released
  helmChart: d23/d23-web
  history:
  - action: install
    apiVersion: v2
    chartName: web
    chartVersion: "1.0.0"
    configDigest: sha256:e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855
    digest: sha256:e9470014dc9c263d63d0b89695a59bbd487e759533ed9c9a9f153cbbc9b3b447
    firstDeployed: "2026-12-29T17:57:05Z"
    lastDeployed: "2026-12-29T17:57:05Z"
    name: web
    namespace: d23
    status: deployed
    version: 1
  inventory:
    entries:
    - id: d23_web_apps_Deployment
      v: v1
  lastAttemptedConfigDigest: sha256:e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855
  lastAttemptedGeneration: 1
  lastAttemptedReleaseAction: install
  lastAttemptedReleaseActionDuration: 5.554356213s
  lastAttemptedRevision: "1.0.0"
  observedGeneration: 1
  storageNamespace: d23
---
apiVersion: apps/v1
kind: Deployment
metadata:
  creationTimestamp: "2026-12-29T17:57:05Z"
  generation: 1
  labels:
    app.kubernetes.io/managed-by: Helm
    helm.toolkit.fluxcd.io/name: web
    helm.toolkit.fluxcd.io/namespace: d23
  name: web
  namespace: d23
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
  - lastTransitionTime: "2026-12-29T17:57:06Z"
    lastUpdateTime: "2026-12-29T17:57:06Z"
    message: Deployment has minimum availability.
    reason: MinimumReplicasAvailable
    status: "True"
    type: Available
  - lastTransitionTime: "2026-12-29T17:57:06Z"
    lastUpdateTime: "2026-12-29T17:57:06Z"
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
  creationTimestamp: "2026-12-29T17:57:06Z"
  generation: 1
  labels:
    app: web
    pod-template-hash: 5b56d8f8b5
  name: web-5b56d8f8b5-ngvpm
  namespace: d23
spec:
  containers:
  - image: registry.test/web:1
    name: web
status:
  conditions:
  - lastProbeTime: null
    lastTransitionTime: "2026-12-29T17:56:06Z"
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
        startedAt: "2026-12-29T17:57:06Z"
  phase: Running
  qosClass: BestEffort
---
apiVersion: v1
kind: ConfigMap
metadata:
  creationTimestamp: "2026-12-29T17:57:03Z"
  name: kube-root-ca.crt
  namespace: d23
---
apiVersion: v1
kind: Secret
metadata:
  creationTimestamp: "2026-12-29T17:57:05Z"
  labels:
    modifiedAt: "1798567031"
    name: web
    owner: helm
    status: deployed
    version: "1"
  name: sh.helm.release.v1.web.v1
  namespace: d23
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
  generation: 5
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
