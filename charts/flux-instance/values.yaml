# README.md describes each value.
nameOverride: ""
fullnameOverride: flux
commonLabels: {}
commonAnnotations: {}

# The FluxInstance's spec. Empty values are left out.
instance:
  distribution:
    version: 2.x
    registry: ghcr.io/fluxcd
  components:
    - source-controller
    - kustomize-controller
    - helm-controller
    - notification-controller
  cluster:
    type: kubernetes
    domain: cluster.local
    networkPolicy: true
    multitenant: false
    tenantDefaultServiceAccount: default
  sharding:
    key: sharding.fluxcd.io/key
    shards: []
  storage:
    class: ""
    size: ""
  sync:
    kind: GitRepository
    interval: 1m
    url: ""
    ref: ""
    path: ""
  kustomize:
    patches: []

healthcheck:
  enabled: false
  timeout: 5m
  image:
    # A published chart names its own image. In a clone, give the operator's.
    repository: ""
    tag: ""
    imagePullPolicy: IfNotPresent
    pullSecrets: []
  serviceAccount:
    create: false
    automount: true
    name: flux-operator
  resources:
    requests: {cpu: 10m, memory: 32Mi}
    limits: {memory: 256Mi}
  podSecurityContext: {}
  securityContext:
    runAsNonRoot: true
    readOnlyRootFilesystem: true
    allowPrivilegeEscalation: false
    capabilities:
      drop: [ALL]
    seccompProfile:
      type: RuntimeDefault
  affinity:
    nodeAffinity:
      requiredDuringSchedulingIgnoredDuringExecution:
        nodeSelectorTerms:
          - matchExpressions:
              - {key: kubernetes.io/os, operator: In, values: [linux]}
  tolerations: []
  nodeSelector: {}
  hostNetwork: false
  extraArgs: []
  envs: []
  volumes: []
  volumeMounts: []
