# A production cluster: signed and encrypted releases from a registry, standby controllers, and tenants locked down.
# The three Secrets that it names must be in flux-system.
apiVersion: fluxcd.controlplane.io/v1
kind: FluxInstance
metadata:
  name: flux
  namespace: flux-system
spec:
  distribution:
    version: 2.x
    registry: ghcr.io/fluxcd
  cluster:
    size: medium
    multitenant: true
  controllers:
    "*":
      replicas: 2
      removeLimits: [cpu]
      podLabels: {example.com/team: platform}
      tolerations:
        - {key: CriticalAddonsOnly, operator: Exists}
  sync:
    kind: OCIRepository
    url: oci://registry.example.com/fleet
    semver: 1.x
    path: clusters/prod
    pullSecret: registry-auth
    verify:
      provider: cosign
      secretRef: {name: cosign-pub}
    decryption:
      provider: sops
      secretRef: {name: sops-age}
    postBuild:
      substitute: {cluster: prod}
    timeout: 5m
  rollback:
    enabled: true
  deletionPolicy: Orphan
