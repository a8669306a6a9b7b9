{{/* The names are fixed, not the chart's own: a Deployment's selector cannot change in an upgrade. */}}
{{- define "flux-operator.name" -}}
{{ .Values.nameOverride | default "flux-operator" | trunc 63 | trimSuffix "-" }}
{{- end }}

{{- define "flux-operator.fullname" -}}
{{- $name := include "flux-operator.name" . }}
{{- $derived := ternary .Release.Name (printf "%s-%s" .Release.Name $name) (contains $name .Release.Name) }}
{{- .Values.fullnameOverride | default $derived | trunc 63 | trimSuffix "-" }}
{{- end }}

{{- define "flux-operator.account" -}}
{{ .Values.serviceAccount.name | default (include "flux-operator.fullname" .) }}
{{- end }}

{{- define "flux-operator.selector" -}}
app.kubernetes.io/name: {{ include "flux-operator.name" . | quote }}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "flux-operator.labels" -}}
{{- $chart := printf "%s-%s" .Chart.Name .Chart.Version | replace "+" "_" | trunc 63 | trimSuffix "-" }}
{{- $standard := dict "helm.sh/chart" $chart "app.kubernetes.io/version" .Chart.AppVersion "app.kubernetes.io/managed-by" .Release.Service }}
{{- toYaml (merge (include "flux-operator.selector" . | fromYaml) (.Values.commonLabels | default dict) $standard) }}
{{- end }}

{{/* The name, labels and annotations of every object. */}}
{{- define "flux-operator.metadata" -}}
name: {{ include "flux-operator.fullname" . | quote }}
labels: {{- include "flux-operator.labels" . | nindent 2 }}
{{- with .Values.commonAnnotations }}
annotations: {{- toYaml . | nindent 2 }}
{{- end }}
{{- end }}

{{- define "flux-operator.namespacedMetadata" -}}
namespace: {{ .Release.Namespace | quote }}
{{ include "flux-operator.metadata" . }}
{{- end }}

{{/* Not empty if other pods can reach the metrics. On a node's address that must be asked for. */}}
{{- define "flux-operator.servesMetrics" -}}
{{ if or (not .Values.hostNetwork) .Values.exposeMetrics .Values.serviceMonitor.create }}true{{ end }}
{{- end }}

{{/* The fields of a pod that say where and as whom it runs. */}}
{{- define "flux-operator.placement" -}}
{{- $tolerations := .Values.tolerations | default list }}
{{- if .Values.hostNetwork }}
{{- range list "node.kubernetes.io/not-ready" "node.kubernetes.io/network-unavailable" "node.cilium.io/agent-not-ready" "node.cloudprovider.kubernetes.io/uninitialized" "node-role.kubernetes.io/control-plane" }}
{{- $tolerations = append $tolerations (dict "key" . "operator" "Exists") }}
{{- end }}
{{- end }}
{{- $optional := dict "imagePullSecrets" .Values.image.pullSecrets "securityContext" .Values.podSecurityContext "hostNetwork" .Values.hostNetwork }}
{{- $placement := dict "affinity" .Values.affinity "tolerations" (uniq $tolerations) "nodeSelector" .Values.nodeSelector "priorityClassName" .Values.priorityClassName }}
{{- $fields := list }}
{{- range $field, $value := merge $optional $placement }}
{{- with $value }}{{ $fields = append $fields (toYaml (dict $field .)) }}{{ end }}
{{- end }}
{{- join "\n" $fields }}
{{- end }}

{{- define "flux-operator.repository" -}}
{{ required "image.repository: this chart names no image, because it is not from a release. Build one with hack/image, and pass --set image.repository=REGISTRY/flux-operator" .Values.image.repository }}
{{- end }}

{{- define "flux-operator.image" -}}
image: {{ printf "%s:%s" (include "flux-operator.repository" .) (.Values.image.tag | default .Chart.AppVersion | toString) | quote }}
imagePullPolicy: {{ .Values.image.imagePullPolicy | default "IfNotPresent" }}
{{- end }}

{{/*
What the web values come to, as YAML. Any of them may be missing, because --reuse-values leaves out the defaults
that an older chart did not have.
*/}}
{{- define "flux-operator.web" -}}
{{- $web := .Values.web | default dict }}
{{- $isEnabled := ne (toString $web.enabled) "false" }}
{{- if and $web.serverOnly (not $isEnabled) }}
{{- fail "web.serverOnly: with web.enabled false there would be nothing to run; remove one" }}
{{- end }}
{{- if and $isEnabled $web.config $web.configSecretName }}
{{- fail "web.config cannot stand beside web.configSecretName; remove one" }}
{{- end }}
{{- /* No NetworkPolicy guards a node's address, so the UI must be asked for there. */}}
{{- $isReachable := and $isEnabled (or (not .Values.hostNetwork) $web.exposeOnHost ($web.ingress).enabled ($web.httpRoute).enabled) }}
isEnabled: {{ $isEnabled }}
isReachable: {{ not (empty $isReachable) }}
isServerOnly: {{ not (empty $web.serverOnly) }}
isFineGrained: {{ has "FineGrained" (list ($web.userActions).access (($web.config).userActions).access) }}
hasPolicy: {{ and $isEnabled (not .Values.hostNetwork) (ne (toString ($web.networkPolicy).create) "false") }}
{{- if and $isEnabled $web.config }}
file: {{ dict "apiVersion" "web.fluxcd.controlplane.io/v1" "kind" "Config" "spec" $web.config | toYaml | toJson }}
{{- end }}
{{- end }}
