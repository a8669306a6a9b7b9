# Deploys the cluster from a private Git repository, with secrets that SOPS has encrypted.
apiVersion: fluxcd.controlplane.io/v1
kind: FluxInstance
metadata:
  name: flux
  namespace: flux-system
spec:
  distribution:
    version: 2.x
    registry: ghcr.io/fluxcd
  sync:
    kind: GitRepository
    url: https://git.example.com/platform/fleet.git
    ref: refs/heads/main
    path: clusters/prod
    pullSecret: git-auth
    decryption:
      provider: sops
      secretRef: {name: sops-age}
