{{- /* Templates, so that upgrades reach them. Kept, because deleting one would uninstall Flux. */}}
{{- if .Values.installCRDs }}
{{- range $path, $_ := .Files.Glob "definitions/*.yaml" }}
{{- if or ($.Values.helmfile).enabled (not (contains "helmfiles" $path)) }}
{{- $crd := $.Files.Get $path | fromYaml }}
{{- $_ := set $crd.metadata "labels" (include "flux-operator.labels" $ | fromYaml) }}
{{- $_ := set $crd.metadata "annotations" (merge (dict "helm.sh/resource-policy" "keep") ($.Values.commonAnnotations | default dict)) }}
---
{{ toYaml $crd }}
{{- end }}
{{- end }}
{{- end }}
