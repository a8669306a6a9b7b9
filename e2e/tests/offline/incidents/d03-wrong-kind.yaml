# Recorded from Flux's controllers, with simulated pods.
# Question: -n d03
# Answer: HelmRelease/d03/web MissingReference
apiVersion: source.toolkit.fluxcd.io/v1
kind: GitRepository
metadata:
  creationTimestamp: "2026-12-29T17:57:59Z"
  finalizers:
  - finalizers.fluxcd.io
  generation: 1
  name: fleet
  namespace: d03
spec:
  interval: 1h
  ref:
    branch: d03
  timeout: 60s
  url: http://127.0.0.1:33651/fleet.git
status:
  artifact:
    digest: sha256:b0fbffe216d4fb3304c63d9d19229562b5f7da40b0f90384772b326b9ec7664c
    lastUpdateTime: "2026-12-29T17:58:01Z"
    path: gitrepository/d03/fleet/11f785ff0fd0462e41ccc246529145d6f67de5aa.tar.gz
    revision: d03@sha1:11f785ff0fd0462e41ccc246529145d6f67de5aa
    size: 215
    url: http://127.0.0.1:12745/gitrepository/d03/fleet/11f785ff0fd0462e41ccc246529145d6f67de5aa.tar.gz
  conditions:
  - lastTransitionTime: "2026-12-29T17:58:01Z"
    message: stored artifact for revision 'd03@sha1:11f785ff0fd0462e41ccc246529145d6f67de5aa'
    observedGeneration: 1
    reason: Succeeded
    status: "True"
    type: Ready
  - lastTransitionTime: "2026-12-29T17:58:01Z"
    message: stored artifact for revision 'd03@sha1:11f785ff0fd0462e41ccc246529145d6f67de5aa'
    observedGeneration: 1
    reason: Succeeded
    status: "True"
    type: ArtifactInStorage
  observedGeneration: 1
---
apiVersion: source.toolkit.fluxcd.io/v1
kind: HelmRepository
metadata:
  creationTimestamp: "2026-12-29T17:58:01Z"
  finalizers:
  - finalizers.fluxcd.io
  generation: 1
  name: charts
  namespace: d03
spec:
  interval: 1h
  provider: generic
  url: http://127.0.0.1:35099/
status:
  artifact:
    digest: sha256:f4e5ccdce3f74323f69bbfbf3fa15807549504a716f23e71c54ef582cc9f66cf
    lastUpdateTime: "2026-12-29T17:58:02Z"
    path: helmrepository/d03/charts/index-b7e886b340c6a5a6301cf283fd890ffa66e9498e2d2691d98e090792cb194085.yaml
    revision: sha256:b7e886b340c6a5a6301cf283fd890ffa66e9498e2d2691d98e090792cb194085
    size: 400
    url: http://127.0.0.1:12745/helmrepository/d03/charts/index-b7e886b340c6a5a6301cf283fd890ffa66e9498e2d2691d98e090792cb194085.yaml
  conditions:
  - lastTransitionTime: "2026-12-29T17:58:02Z"
    message: "stored artifact: revision 'sha256:b7e886b340c6a5a6301cf283fd890ffa66e9498e2d2691d98e090792cb194085'"
    observedGeneration: 1
    reason: Succeeded
    status: "True"
    type: Ready
  - lastTransitionTime: "2026-12-29T17:58:02Z"
    message: "stored artifact: revision 'sha256:b7e886b340c6a5a6301cf283fd890ffa66e9498e2d2691d98e090792cb194085'"
    observedGeneration: 1
    reason: Succeeded
    status: "True"
    type: ArtifactInStorage
  observedGeneration: 1
  url: http://127.0.0.1:12745/helmrepository/d03/charts/index.yaml
---
apiVersion: source.toolkit.fluxcd.io/v1
kind: HelmChart
metadata:
  creationTimestamp: "2026-12-29T17:58:02Z"
  finalizers:
  - finalizers.fluxcd.io
  generation: 1
  labels:
    helm.toolkit.fluxcd.io/name: web
    helm.toolkit.fluxcd.io/namespace: d03
  name: d03-web
  namespace: d03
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
    lastUpdateTime: "2026-12-29T17:58:02Z"
    path: helmchart/d03/d03-web/web-1.0.0.tgz
    revision: "1.0.0"
    size: 436
    url: http://127.0.0.1:12745/helmchart/d03/d03-web/web-1.0.0.tgz
  conditions:
  - lastTransitionTime: "2026-12-29T17:58:02Z"
    message: pulled 'web' chart with version '1.0.0'
    observedGeneration: 1
    reason: ChartPullSucceeded
    status: "True"
    type: Ready
  - lastTransitionTime: "2026-12-29T17:58:02Z"
    message: pulled 'web' chart with version '1.0.0'
    observedGeneration: 1
    reason: ChartPullSucceeded
    status: "True"
    type: ArtifactInStorage
  observedChartName: web
  observedGeneration: 1
  observedSourceArtifactRevision: sha256:b7e886b340c6a5a6301cf283fd890ffa66e9498e2d2691d98e090792cb194085
  url: http://127.0.0.1:12745/helmchart/d03/d03-web/latest.tar.gz
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  creationTimestamp: "2026-12-29T17:58:01Z"
  finalizers:
  - finalizers.fluxcd.io
  generation: 1
  name: database
  namespace: d03
spec:
  force: false
  interval: 1h
  path: ./database
  prune: true
  sourceRef:
    kind: GitRepository
    name: fleet
status:
  conditions:
  - lastTransitionTime: "2026-12-29T17:58:04Z"
    message: "Applied revision: d03@sha1:11f785ff0fd0462e41ccc246529145d6f67de5aa"
    observedGeneration: 1
    reason: ReconciliationSucceeded
    status: "True"
    type: Ready
  history:
  - digest: sha256:857ca9fa37e9d4b8031647756ec87f69b474931ff8ba5f72de034cad8a7732c2
    firstReconciled: "2026-12-29T17:58:04Z"
    lastReconciled: "2026-12-29T17:58:04Z"
    lastReconciledDuration: 2.52992276s
    lastReconciledStatus: ReconciliationSucceeded
    metadata:
      revision: d03@sha1:11f785ff0fd0462e41ccc246529145d6f67de5aa
    totalReconciliations: 1
  inventory:
    entries:
    - id: d03_database__ConfigMap
      v: v1
  lastAppliedRevision: d03@sha1:11f785ff0fd0462e41ccc246529145d6f67de5aa
  lastAttemptedRevision: d03@sha1:11f785ff0fd0462e41ccc246529145d6f67de5aa
  observedGeneration: 1
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata:
  creationTimestamp: "2026-12-29T17:58:01Z"
  finalizers:
  - finalizers.fluxcd.io
  generation: 1
  name: web
  namespace: d03
spec:
  chart:
    spec:
      chart: web
      reconcileStrategy: ChartVersion
      sourceRef:
        kind: HelmRepository
        name: charts
      version: "1.0.0"
  dependsOn:
  - name: database
  interval: 1h
status:
  conditions:
  - lastTransitionTime: "2026-12-29T17:58:02Z"
    message: Fulfilling prerequisites
    observedGeneration: 1
    reason: Progressing
    status: "True"
    type: Reconciling
  - lastTransitionTime: "2026-12-29T17:58:02Z"
    message: "unable to get 'd03/database' dependency: helmreleases.helm.toolkit.fluxcd.io \"database\" not found"
    observedGeneration: 1
    reason: DependencyNotReady
    status: "False"
    type: Ready
  helmChart: d03/d03-web
  observedGeneration: -1
---
apiVersion: v1
kind: ConfigMap
metadata:
  creationTimestamp: "2026-12-29T17:58:04Z"
  labels:
    kustomize.toolkit.fluxcd.io/name: database
    kustomize.toolkit.fluxcd.io/namespace: d03
  name: database
  namespace: d03
---
apiVersion: v1
kind: ConfigMap
metadata:
  creationTimestamp: "2026-12-29T17:57:59Z"
  name: kube-root-ca.crt
  namespace: d03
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
