{{- $account := include "flux-operator.account" . }}
{{- if .Values.serviceAccount.create }}
apiVersion: v1
kind: ServiceAccount
metadata: {{- merge (dict "name" $account) (include "flux-operator.namespacedMetadata" . | fromYaml) | toYaml | nindent 2 }}
automountServiceAccountToken: {{ .Values.serviceAccount.automount }}
{{- end }}
{{- $isBound := and .Values.rbac.create (not (.Values.web).serverOnly) }}
{{- if and $isBound (eq (toString .Values.rbac.scope) "minimal") }}
{{- /* A binding's role cannot be changed, so these have a name of their own. */}}
{{- $name := printf "%s-minimal" (include "flux-operator.fullname" .) }}
{{- $metadata := merge (dict "name" $name) (include "flux-operator.namespacedMetadata" . | fromYaml) }}
{{- include "flux-operator.minimalRoles" (dict "root" . "account" $account "metadata" $metadata) }}
{{- $rules := list
  (dict "apiGroups" (list "") "resources" (list "serviceaccounts") "verbs" (list "get" "impersonate"))
  (dict "apiGroups" (list "") "resources" (list "serviceaccounts/token" "events") "verbs" (list "create"))
  (dict "apiGroups" (list "") "resources" (list "secrets") "verbs" (list "get"))
}}
{{- range .Values.rbac.tenantNamespaces | default list | uniq }}
{{- $metadata := merge (dict "name" (printf "%s-sets" $name) "namespace" .) $metadata }}
{{- include "flux-operator.grant" (dict "kind" "Role" "metadata" $metadata "rules" $rules "account" $account "namespace" $.Release.Namespace) }}
{{- end }}
{{- else if $isBound }}
---
# The operator grants Flux cluster-admin, and can only grant what it has.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {{- include "flux-operator.metadata" . | nindent 2 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: cluster-admin
subjects:
  - kind: ServiceAccount
    name: {{ $account | quote }}
    namespace: {{ .Release.Namespace | quote }}
{{- end }}
{{- if and .Values.rbac.create (ne (toString .Values.rbac.createAggregation) "false") }}
{{- $roles := dict "view" (list "get" "list" "watch") }}
{{- /* Without a default ServiceAccount, whoever can write a set has the operator's rights. */}}
{{- if (.Values.multitenancy).enabled }}
{{- $_ := set $roles "edit" (list "create" "delete" "deletecollection" "patch" "update") }}
{{- end }}
{{- range $role, $verbs := $roles }}
{{- $labels := dict (printf "rbac.authorization.k8s.io/aggregate-to-%s" $role) "true" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {{- merge (dict "name" (printf "%s-%s" (include "flux-operator.fullname" $) $role) "labels" $labels) (include "flux-operator.metadata" $ | fromYaml) | toYaml | nindent 2 }}
rules:
  - apiGroups: [fluxcd.controlplane.io]
    resources: [resourcesets, resourcesetinputproviders]
    verbs: {{ toJson $verbs }}
{{- end }}
{{- end }}
{{- if .Values.apiPriority.enabled }}
---
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: FlowSchema
metadata: {{- include "flux-operator.metadata" . | nindent 2 }}
spec:
  matchingPrecedence: 950
  distinguisherMethod: {type: ByUser}
  priorityLevelConfiguration:
    name: {{ .Values.apiPriority.level | quote }}
  rules:
    - subjects:
        {{- range prepend (.Values.apiPriority.extraServiceAccounts | default list) (dict "name" $account "namespace" .Release.Namespace) }}
        - kind: ServiceAccount
          serviceAccount: {name: {{ .name | quote }}, namespace: {{ .namespace | quote }}}
        {{- end }}
      resourceRules:
        - {apiGroups: ["*"], resources: ["*"], verbs: ["*"], namespaces: ["*"], clusterScope: true}
      nonResourceRules:
        - {nonResourceURLs: ["*"], verbs: ["*"]}
{{- end }}
