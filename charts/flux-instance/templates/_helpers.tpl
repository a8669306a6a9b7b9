{{- define "flux-instance.labels" -}}
{{- $chart := printf "%s-%s" .Chart.Name .Chart.Version | replace "+" "_" | trunc 63 | trimSuffix "-" }}
{{- $identity := dict "app.kubernetes.io/name" (.Values.nameOverride | default "flux-instance") "app.kubernetes.io/instance" .Release.Name }}
{{- $standard := dict "helm.sh/chart" $chart "app.kubernetes.io/version" .Chart.AppVersion "app.kubernetes.io/managed-by" .Release.Service }}
{{- toYaml (merge (dict) (.Values.commonLabels | default dict) $identity $standard) }}
{{- end }}

{{/*
Removes nulls, empty strings, empty lists and empty maps from a map, in place. False and zero stay.
In labels and annotations an empty string is a value, so there only nulls go.
*/}}
{{- define "flux-instance.prune" -}}
{{- $map := . }}
{{- range $key, $value := . }}
  {{- if kindIs "map" $value }}
    {{- if has $key (list "labels" "annotations" "nodeSelector" "matchLabels" "podLabels" "podAnnotations" "substitute" "serviceAccountAnnotations") }}
      {{- range $name, $text := $value }}{{ if kindIs "invalid" $text }}{{ $_ := unset $value $name }}{{ end }}{{ end }}
    {{- else }}
      {{- include "flux-instance.prune" $value }}
    {{- end }}
  {{- else if kindIs "slice" $value }}
    {{- range $value }}{{ if kindIs "map" . }}{{ include "flux-instance.dropNulls" . }}{{ end }}{{ end }}
  {{- end }}
  {{- if and (empty $value) (has (kindOf $value) (list "invalid" "string" "slice" "map")) }}
    {{- $_ := unset $map $key }}
  {{- end }}
{{- end }}
{{- end }}

{{/* For the items of lists, where `target: {}` and no target are different things. */}}
{{- define "flux-instance.dropNulls" -}}
{{- $map := . }}
{{- range $key, $value := . }}
  {{- if kindIs "invalid" $value }}{{ $_ := unset $map $key }}
  {{- else if kindIs "map" $value }}{{ include "flux-instance.dropNulls" $value }}
  {{- end }}
{{- end }}
{{- end }}

{{/*
Prints the paths of the keys in .value that .fields lacks. A key that differs only in case is refused,
because it may be the one that protects against deletion. In the sections from which ControlPlane's chart
drops unknown keys, they are removed in place. The others are left for the API server to refuse.
*/}}
{{- define "flux-instance.unknown" -}}
{{- $map := .value }}
{{- $fields := .fields }}
{{- $parent := .path }}
{{- if kindIs "slice" $map }}
  {{- range $index, $item := $map }}
    {{- include "flux-instance.unknown" (dict "value" $item "fields" $fields "path" (printf "%s[%d]" $parent $index)) }}
  {{- end }}
{{- else if and (kindIs "map" $map) (kindIs "map" $fields) }}
  {{- range $key, $value := $map }}
    {{- $path := printf "%s.%s" $parent $key }}
    {{- $known := get $fields $key | default (get $fields "(any)") }}
    {{- if $known }}
      {{- include "flux-instance.unknown" (dict "value" $value "fields" $known "path" $path) }}
    {{- else if not (kindIs "invalid" $value) }}
      {{- range keys $fields }}{{ if eq (lower .) (lower $key) }}{{ fail (printf "%s: write it as %s" $path .) }}{{ end }}{{ end }}
      {{- if regexMatch "^instance(\\.(distribution|commonMetadata|sharding|storage|kustomize|sync))?$" $parent }}
        {{- $_ := unset $map $key }}
      {{- end }} {{ $path | replace " " "_" }}
    {{- end }}
  {{- end }}
{{- end }}
{{- end }}

{{/* The unknown keys of .spec, for the chart in .chart. */}}
{{- define "flux-instance.unknownInSpec" -}}
{{- include "flux-instance.unknown" (dict "value" .spec "fields" (.chart.Files.Get "fields.yaml" | fromYaml) "path" "instance") }}
{{- end }}
