{{- $web := include "flux-operator.web" . | fromYaml }}
{{- $metadata := include "flux-operator.metadata" . }}
{{- $groups := list "fluxcd.controlplane.io" "source.toolkit.fluxcd.io" "source.extensions.fluxcd.io" "kustomize.toolkit.fluxcd.io" "helm.toolkit.fluxcd.io" "image.toolkit.fluxcd.io" "notification.toolkit.fluxcd.io" "flux.maibornwolff.de" }}
{{- $workloads := list "deployments" "statefulsets" "daemonsets" }}
{{- $reading := list (dict "apiGroups" (list "*") "resources" (list "*") "verbs" (list "get" "list" "watch")) }}
{{- /* The verbs that only the UI asks about. They allow nothing at the API server. */}}
{{- $actions := list
  (dict "apiGroups" $groups "resources" (list "*") "verbs" (list "reconcile" "suspend" "resume" "download"))
  (dict "apiGroups" (list "apps") "resources" $workloads "verbs" (list "restart"))
  (dict "apiGroups" (list "batch") "resources" (list "cronjobs") "verbs" (list "restart")) }}
{{- /* The writes that carry those actions out. */}}
{{- $writes := list
  (dict "apiGroups" $groups "resources" (list "*") "verbs" (list "patch"))
  (dict "apiGroups" (list "apps") "resources" $workloads "verbs" (list "patch"))
  (dict "apiGroups" (list "batch") "resources" (list "jobs") "verbs" (list "create"))
  (dict "apiGroups" (list "") "resources" (list "pods") "verbs" (list "delete")) }}
{{- $roles := dict }}
{{- if and $web.isEnabled (ne (toString ((.Values.web).rbac).createRoles) "false") }}
{{- $_ := set $roles "flux-web-user" $reading }}
{{- $_ := set $roles "flux-web-admin" (concat $reading $actions $writes) }}
{{- end }}
{{- if and $web.isEnabled ((.Values.web).rbac).createAggregation }}
{{- $_ := set $roles "flux-web-edit" $actions }}
{{- end }}
{{- if and $web.isServerOnly .Values.rbac.create }}
{{- /* A binding's role cannot change, so this one does not share its name with the binding to cluster-admin. */}}
{{- $name := printf "%s-web-server" (include "flux-operator.fullname" .) }}
{{- $serving := list
  (dict "apiGroups" (list "") "resources" (list "events") "verbs" (list "create"))
  (dict "apiGroups" (list "") "resources" (list "users" "groups") "verbs" (list "impersonate")) }}
{{- $_ := set $roles $name (concat $reading $serving (ternary $writes list $web.isFineGrained)) }}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {{- merge (dict "name" $name) (fromYaml $metadata) | toYaml | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $name | quote }}}
subjects:
  - {kind: ServiceAccount, name: {{ include "flux-operator.account" . | quote }}, namespace: {{ .Release.Namespace | quote }}}
{{- end }}
{{- range $name, $rules := $roles }}
{{- $labels := ternary (dict "rbac.authorization.k8s.io/aggregate-to-edit" "true") dict (eq $name "flux-web-edit") }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {{- merge (dict "name" $name "labels" $labels) (fromYaml $metadata) | toYaml | nindent 2 }}
rules: {{- toYaml $rules | nindent 2 }}
{{- end }}
