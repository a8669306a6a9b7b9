# The operator without Helm: kubectl apply --server-side -k config
# Never delete with -k: the namespace would go, and Flux would prune what it has deployed.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: flux-system
resources:
  - ../crds
  - namespace.yaml
  - operator.yaml
