# Generated from the Rust types; do not edit.
cluster:
  allowFrom:
    namespace: true
    podLabels:
      (any): true
  apiServer:
    host: true
    port: true
  domain: true
  hostNetwork:
    basePort: true
    enabled: true
    expose: true
    nodeSelector:
      (any): true
    tolerate: true
  multitenant: true
  multitenantObjectIdentity: true
  multitenantWorkloadIdentity: true
  networkPolicy: true
  objectIdentityRBAC: true
  objectLevelWorkloadIdentity: true
  proxy:
    http: true
    https: true
    noProxy: true
  serviceNames: true
  singlePod: true
  size: true
  sourceWatcher:
    namespaceManager: true
  tenantDefaultDecryptionServiceAccount: true
  tenantDefaultKubeConfigServiceAccount: true
  tenantDefaultServiceAccount: true
  trustBundle:
    configMapRef:
      name: true
  type: true
commonMetadata:
  annotations:
    (any): true
  labels:
    (any): true
components: true
controllers:
  (any):
    affinity: true
    args: true
    env: true
    nodeSelector:
      (any): true
    podAnnotations:
      (any): true
    podLabels:
      (any): true
    priorityClassName: true
    removeLimits: true
    replicas: true
    resources: true
    serviceAccountAnnotations:
      (any): true
    tolerations: true
deletionPolicy: true
distribution:
  artifact: true
  artifactProvider: true
  artifactPullSecret: true
  certSecretRef:
    name: true
  imagePullSecret: true
  insecure: true
  pinDigests: true
  registry: true
  variant: true
  verify:
    matchOIDCIdentity:
      issuer: true
      subject: true
    secretRef:
      name: true
    trustedRootSecretRef:
      name: true
  version: true
extraAlertKinds: true
kustomize:
  patches:
    patch: true
    target:
      annotationSelector: true
      group: true
      kind: true
      labelSelector: true
      name: true
      namespace: true
      version: true
    whileUnchanged: true
  patchesFrom:
    configMapRef:
      name: true
    optional: true
migrateResources: true
rollback:
  enabled: true
sharding:
  assignNamespaces: true
  key: true
  overrides:
    (any):
      components: true
      controllers:
        (any):
          affinity: true
          args: true
          env: true
          nodeSelector:
            (any): true
          podAnnotations:
            (any): true
          podLabels:
            (any): true
          priorityClassName: true
          removeLimits: true
          replicas: true
          resources: true
          serviceAccountAnnotations:
            (any): true
          tolerations: true
      namespaces: true
      size: true
      version: true
  shards: true
  storage: true
spiffe:
  brokerAPI:
    endpoint: true
    ids: true
  mtls:
    componentIDTemplate: true
    enabled: true
    extraArtifactClients: true
    extraArtifactServers: true
    extraNotifiers: true
    receivers: true
  workloadAPI:
    csiDriver: true
    endpoint: true
storage:
  class: true
  size: true
sync:
  certSecretRef:
    name: true
  decryption:
    provider: true
    secretRef:
      name: true
    serviceAccountName: true
  ignore: true
  insecure: true
  interval: true
  kind: true
  name: true
  path: true
  postBuild:
    substitute:
      (any): true
    substituteFrom:
      kind: true
      name: true
      optional: true
    substituteStrategy: true
  provider: true
  proxySecretRef:
    name: true
  prune: true
  pullSecret: true
  ref: true
  semver: true
  semverFilter: true
  serviceAccountName: true
  sparseCheckout: true
  timeout: true
  url: true
  verify:
    matchOIDCIdentity:
      issuer: true
      subject: true
    mode: true
    provider: true
    secretRef:
      name: true
    trustedRootSecretRef:
      name: true
  wait: true
wait: true
