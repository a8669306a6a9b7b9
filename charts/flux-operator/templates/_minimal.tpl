{{/* A role and its binding. It takes kind, metadata, rules, account and the account's namespace. */}}
{{- define "flux-operator.grant" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ .kind }}
metadata: {{- toYaml .metadata | nindent 2 }}
rules: {{- toYaml .rules | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ .kind }}Binding
metadata: {{- toYaml .metadata | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ .kind }}, name: {{ .metadata.name | quote }}}
subjects:
  - {kind: ServiceAccount, name: {{ .account | quote }}, namespace: {{ .namespace | quote }}}
{{- end }}

{{/* The roles of rbac.scope: minimal. It takes root, account, and metadata with a name and a namespace. */}}
{{- define "flux-operator.minimalRoles" }}
{{- $namespace := .root.Release.Namespace }}
{{- $defaults := .root.Files.Get "minimal-rules.yaml" | fromYaml | toJson | replace "NAMESPACE" $namespace | fromJson }}
{{- $given := .root.Values.rbac.rules | default dict }}
{{- $extra := .root.Values.rbac.extraRules | default dict }}
{{- range $scope, $kind := dict "cluster" "ClusterRole" "namespace" "Role" }}
{{- $rules := concat (get $given $scope | default (get $defaults $scope)) (get $extra $scope | default list) }}
{{- $metadata := ternary (omit $.metadata "namespace") $.metadata (eq $scope "cluster") }}
{{- include "flux-operator.grant" (dict "kind" $kind "metadata" $metadata "rules" $rules "account" $.account "namespace" $namespace) }}
{{- end }}
{{- end }}
