# The instance of `hack/demo --ui`. All else comes from the folder beside it, through the root sync.
apiVersion: fluxcd.controlplane.io/v1
kind: FluxInstance
metadata: {name: flux, namespace: flux-system}
spec:
  distribution: {version: 2.x, registry: ghcr.io/fluxcd}
  sharding: {shards: [tenants]}
  sync:
    kind: GitRepository
    url: https://git.example.com/platform/fleet.git
    ref: refs/heads/main
    path: clusters/production
