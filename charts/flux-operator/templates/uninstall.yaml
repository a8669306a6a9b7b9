{{- /*
With the operator gone, nothing would take its finalizer off the instance, and deleting the namespace would hang.
The hook runs after the operator's own account is deleted, and so brings one.
A release that only serves the web UI has no say over the instance.
*/}}
{{- $hasOwnAccount := .Values.rbac.create }}
{{- $isWanted := and (ne (toString (.Values.uninstallHook).enabled) "false") (not (contains "controlplaneio" (toString .Values.image.repository))) }}
{{- if and $isWanted (not (.Values.web).serverOnly) (or $hasOwnAccount (not .Values.serviceAccount.create)) }}
{{- $name := printf "%s-detach" (include "flux-operator.fullname" . | trunc 56 | trimSuffix "-") }}
{{- $hook := dict "helm.sh/hook" "post-delete" "helm.sh/hook-delete-policy" "before-hook-creation,hook-succeeded,hook-failed" }}
{{- $metadata := merge (dict "name" $name "annotations" $hook) (include "flux-operator.namespacedMetadata" . | fromYaml) }}
{{- if $hasOwnAccount }}
apiVersion: v1
kind: ServiceAccount
metadata: {{- toYaml $metadata | nindent 2 }}
{{- if eq (toString .Values.rbac.scope) "minimal" }}
{{- include "flux-operator.minimalRoles" (dict "root" . "account" $name "metadata" $metadata) }}
{{- else }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {{- omit $metadata "namespace" | toYaml | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin}
subjects:
  - {kind: ServiceAccount, name: {{ $name | quote }}, namespace: {{ .Release.Namespace | quote }}}
{{- end }}
---
{{- end }}
apiVersion: batch/v1
kind: Job
metadata: {{- merge (dict "annotations" (dict "helm.sh/hook-weight" "1")) $metadata | toYaml | nindent 2 }}
spec:
  # A Job that cannot start must fail before Helm gives up, so that Helm deletes the binding.
  activeDeadlineSeconds: 240
  backoffLimit: 1
  template:
    spec:
      restartPolicy: Never
      serviceAccountName: {{ ternary $name (include "flux-operator.account" .) $hasOwnAccount | quote }}
      {{- include "flux-operator.placement" . | nindent 6 }}
      containers:
        - name: detach
          {{- include "flux-operator.image" . | nindent 10 }}
          args: [detach, instance, flux, {{ printf "--namespace=%s" .Release.Namespace | quote }}, --timeout=3m]
          terminationMessagePolicy: FallbackToLogsOnError
          {{- with .Values.apiServer.host }}
          env:
            - {name: KUBERNETES_SERVICE_HOST, value: {{ . | quote }}}
            - {name: KUBERNETES_SERVICE_PORT, value: {{ $.Values.apiServer.port | quote }}}
          {{- end }}
          {{- range $field, $value := pick .Values "resources" "securityContext" }}
          {{- with $value }}
          {{- toYaml (dict $field .) | nindent 10 }}
          {{- end }}
          {{- end }}
{{- end }}
