# The operator without Helm: kubectl apply --server-side -k config
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: flux-system
resources:
  - ../crds
  - namespace.yaml
  - operator.yaml
