# README.md describes each value.
nameOverride: ""
fullnameOverride: ""
commonLabels: {}
commonAnnotations: {}
installCRDs: true
uninstallHook:
  enabled: true

image:
  # A published chart names its own image. In a clone, give yours.
  repository: ""
  tag: ""
  imagePullPolicy: IfNotPresent
  pullSecrets: []

replicas: 1
podDisruptionBudget:
  enabled: true
  maxUnavailable: 1

logLevel: info
reporting:
  interval: 5m
extraArgs: []
extraEnvs: []
extraVolumes: []
extraVolumeMounts: []

resources:
  requests: {cpu: 10m, memory: 32Mi}
  limits: {memory: 1Gi}
livenessProbe:
  httpGet: {path: /healthz, port: 8081}
  periodSeconds: 20
  timeoutSeconds: 5
readinessProbe:
  httpGet: {path: /readyz, port: 8081}
  periodSeconds: 10
  timeoutSeconds: 5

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
priorityClassName: ""

hostNetwork: false
exposeMetrics: false
apiServer:
  host: ""
  port: 6443

serviceAccount:
  create: true
  automount: true
  name: ""
rbac:
  create: true
  # cluster-admin, or minimal for only the rules that an instance needs. The next three apply to minimal.
  scope: cluster-admin
  # In place of minimal-rules.yaml, as `flux-operator build rbac -o values` prints them.
  rules: {cluster: [], namespace: []}
  # Beside those, such as for reading a pull Secret.
  extraRules: {cluster: [], namespace: []}
  # Where ResourceSets and input providers may act as a ServiceAccount, and read Secrets.
  tenantNamespaces: []
  # Adds ResourceSets and input providers to the role view, and with multitenancy to edit and admin.
  createAggregation: true
multitenancy:
  # A ResourceSet that names no ServiceAccount acts as this one of its own namespace, and not as the operator.
  enabled: false
  defaultServiceAccount: flux-operator
  # An input provider that names no ServiceAccount has the cloud identity of this one of its own namespace.
  enabledForWorkloadIdentity: false
  defaultWorkloadIdentityServiceAccount: flux-operator
apiPriority:
  enabled: false
  level: workload-high
  extraServiceAccounts: []

service:
  ipFamilyPolicy: ""
serviceMonitor:
  create: false
  interval: 60s
  scrapeTimeout: 30s
  labels: {}

web:
  enabled: true
  # The spec of the UI's Config. With none there is no login, and the UI shows only Flux objects and their status.
  config: {}
  configSecretName: ""
  exposeOnHost: false
  networkPolicy:
    create: true
  rbac:
    createRoles: true
    createAggregation: false
  serverOnly: false
  serverReplicas: 1
  userActions:
    access: Impersonated
  ingress:
    enabled: false
    className: ""
    annotations: {}
    hosts: []
    tls: []
  httpRoute:
    enabled: false
    annotations: {}
    parentRefs: []
    hostnames: []

helmfile:
  enabled: false
  image:
    # If empty, image.repository with -helmfile at its end.
    repository: ""
    tag: ""
  defaultServiceAccount: default
  maxConcurrentRuns: 20
  allowSourceHosts: []
  extraArgs: []
  resources:
    requests: {cpu: 10m, memory: 32Mi}
    limits: {memory: 512Mi}
  runnerResources:
    requests: {cpu: 100m, memory: 128Mi}
    limits: {cpu: "2", memory: 1Gi, ephemeral-storage: 2Gi}
