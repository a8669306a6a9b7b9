{{- $web := include "flux-operator.web" . | fromYaml }}
{{- $servesMetrics := include "flux-operator.servesMetrics" . }}
{{- if or $servesMetrics $web.isReachable }}
apiVersion: v1
kind: Service
metadata: {{- include "flux-operator.namespacedMetadata" . | nindent 2 }}
spec:
  {{- with .Values.service.ipFamilyPolicy }}
  ipFamilyPolicy: {{ . }}
  {{- end }}
  selector: {{- include "flux-operator.selector" . | nindent 4 }}
  ports:
    {{- if $servesMetrics }}
    - {name: http, port: 8080, targetPort: http-metrics, protocol: TCP}
    {{- end }}
    {{- if $web.isReachable }}
    - {name: http-web, port: 9080, targetPort: http-web, protocol: TCP}
    {{- end }}
{{- end }}
{{- if .Values.serviceMonitor.create }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata: {{- merge (dict "labels" (deepCopy (.Values.serviceMonitor.labels | default dict))) (include "flux-operator.namespacedMetadata" . | fromYaml) | toYaml | nindent 2 }}
spec:
  namespaceSelector:
    matchNames: [{{ .Release.Namespace | quote }}]
  selector:
    matchLabels: {{- include "flux-operator.selector" . | nindent 6 }}
  endpoints:
    - port: http
      path: /metrics
      interval: {{ .Values.serviceMonitor.interval }}
      scrapeTimeout: {{ .Values.serviceMonitor.scrapeTimeout }}
{{- end }}
