apiVersion: v2
name: flux-operator
description: Installs, configures, upgrades and removes Flux CD from one FluxInstance
type: application
version: 0.1.0
appVersion: v0.1.0
kubeVersion: ">=1.22.0-0"
keywords: [flux, gitops, operator]
annotations:
  artifacthub.io/license: Apache-2.0
