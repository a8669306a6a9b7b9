{{- if .Values.healthcheck.enabled }}
{{- $check := .Values.healthcheck }}
{{- $name := printf "%s-healthcheck" (.Release.Name | trunc 51 | trimSuffix "-") }}
{{- $account := $check.serviceAccount.name | default $name }}
{{- if $check.serviceAccount.create }}
{{- /* The default name is the operator's own account. */}}
{{- if eq $account "flux-operator" }}{{ $account = $name }}{{ end }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $account | quote }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "flux-instance.labels" . | nindent 4 }}
  {{- with .Values.commonAnnotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
automountServiceAccountToken: {{ $check.serviceAccount.automount }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "flux-instance.labels" . | nindent 4 }}
rules:
  - {apiGroups: [fluxcd.controlplane.io], resources: [fluxinstances], verbs: [get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "flux-instance.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $name }}}
subjects:
  - {kind: ServiceAccount, name: {{ $account | quote }}, namespace: {{ .Release.Namespace | quote }}}
---
{{- end }}
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "flux-instance.labels" . | nindent 4 }}
  annotations:
    helm.sh/hook: post-install,post-upgrade
    helm.sh/hook-weight: "-5"
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
spec:
  # The command does the waiting. A second try would only hide its answer for longer.
  backoffLimit: 0
  template:
    metadata:
      labels: {{- include "flux-instance.labels" . | nindent 8 }}
    spec:
      restartPolicy: Never
      serviceAccountName: {{ $account | quote }}
      {{- $pod := merge (dict "imagePullSecrets" $check.image.pullSecrets "securityContext" $check.podSecurityContext) (pick $check "hostNetwork" "affinity" "tolerations" "nodeSelector" "volumes") }}
      {{- range $field, $value := $pod }}
      {{- with $value }}
      {{- toYaml (dict $field .) | nindent 6 }}
      {{- end }}
      {{- end }}
      containers:
        - name: healthcheck
          {{- $repository := required "healthcheck.image.repository: this chart names no image, because it is not from a release. Pass the operator's, with --set healthcheck.image.repository=REGISTRY/flux-operator" $check.image.repository }}
          image: {{ printf "%s:%s" (toString $repository) ($check.image.tag | default .Chart.AppVersion | toString) | quote }}
          imagePullPolicy: {{ $check.image.imagePullPolicy | default "IfNotPresent" }}
          terminationMessagePolicy: FallbackToLogsOnError
          {{- $arguments := list "wait" "instance" "flux" (printf "--namespace=%s" .Release.Namespace) (printf "--timeout=%s" $check.timeout) }}
          args: {{- toYaml (concat $arguments ($check.extraArgs | default list)) | nindent 12 }}
          {{- range $field, $value := merge (dict "env" $check.envs) (pick $check "resources" "securityContext" "volumeMounts") }}
          {{- with $value }}
          {{- toYaml (dict $field .) | nindent 10 }}
          {{- end }}
          {{- end }}
{{- end }}
