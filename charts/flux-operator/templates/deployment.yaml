{{- if (.Values.web).serverOnly }}
{{- fail "web.serverOnly: this operator has no web UI. Keep that release on ControlPlane's chart." }}
{{- end }}
{{- $servesMetrics := include "flux-operator.servesMetrics" . }}
{{- $workloadAPI := (.Values.spiffe).workloadAPI | default dict }}
{{- $brokerAPI := (.Values.spiffe).brokerAPI | default dict }}
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "flux-operator.namespacedMetadata" . | nindent 2 }}
spec:
  replicas: {{ .Values.replicas }}
  {{- if .Values.hostNetwork }}
  # The new pod needs the old one's ports.
  strategy:
    type: RollingUpdate
    rollingUpdate: {maxSurge: 0, maxUnavailable: 1}
  {{- end }}
  selector:
    matchLabels: {{- include "flux-operator.selector" . | nindent 6 }}
  template:
    metadata:
      labels: {{- include "flux-operator.labels" . | nindent 8 }}
      {{- $scrape := ternary (dict) (dict "prometheus.io/scrape" "true" "prometheus.io/port" "8080" "prometheus.io/path" "/metrics") (empty $servesMetrics) }}
      {{- with merge (dict) (.Values.commonAnnotations | default dict) $scrape }}
      annotations: {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: {{ include "flux-operator.account" . | quote }}
      {{- include "flux-operator.placement" . | nindent 6 }}
      {{- if gt (int .Values.replicas) 1 }}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- include "flux-operator.selector" . | nindent 14 }}
      {{- end }}
      containers:
        - name: manager
          {{- include "flux-operator.image" . | nindent 10 }}
          args:
            - {{ printf "--log-level=%s" .Values.logLevel | quote }}
            {{- if (.Values.multitenancy).enabled }}
            - {{ printf "--default-service-account=%s" (.Values.multitenancy.defaultServiceAccount | default "flux-operator") | quote }}
            {{- end }}
            {{- if .Values.hostNetwork }}
            - --health-addr=127.0.0.1:8081
            {{- end }}
            {{- if not $servesMetrics }}
            - --metrics-addr=127.0.0.1:8080
            {{- end }}
            {{- with $brokerAPI.endpoint }}
            - {{ printf "--spiffe-broker-endpoint=%s" . | quote }}
            {{- end }}
            {{- range $brokerAPI.ids }}
            - {{ printf "--spiffe-broker-id=%s" . | quote }}
            {{- end }}
            {{- with .Values.extraArgs }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          env:
            - name: RUNTIME_NAMESPACE
              valueFrom:
                fieldRef: {fieldPath: metadata.namespace}
            - name: REPORTING_INTERVAL
              value: {{ .Values.reporting.interval | quote }}
            {{- with .Values.apiServer.host }}
            - name: KUBERNETES_SERVICE_HOST
              value: {{ . | quote }}
            - name: KUBERNETES_SERVICE_PORT
              value: {{ $.Values.apiServer.port | quote }}
            {{- end }}
            {{- with $workloadAPI.endpoint }}
            - name: SPIFFE_ENDPOINT_SOCKET
              value: {{ . | quote }}
            {{- end }}
            {{- with .Values.extraEnvs }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          ports:
            - {name: http-metrics, containerPort: 8080, protocol: TCP}
            - {name: http, containerPort: 8081, protocol: TCP}
          {{- range $field := list "livenessProbe" "readinessProbe" }}
          {{- with get $.Values $field }}
          {{- $probe := deepCopy . }}
          {{- if and $.Values.hostNetwork $probe.httpGet }}
          {{- $_ := set $probe.httpGet "host" "127.0.0.1" }}
          {{- end }}
          {{- toYaml (dict $field $probe) | nindent 10 }}
          {{- end }}
          {{- end }}
          {{- with .Values.resources }}
          resources: {{- toYaml . | nindent 12 }}
          {{- end }}
          {{- with .Values.securityContext }}
          securityContext: {{- toYaml . | nindent 12 }}
          {{- end }}
          volumeMounts:
            - {name: temp, mountPath: /tmp}
            {{- if $workloadAPI.csiDriver }}
            - {name: spiffe-workload-api, mountPath: /spiffe-workload-api, readOnly: true}
            {{- end }}
            {{- with .Values.extraVolumeMounts }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
      volumes:
        - name: temp
          emptyDir: {}
        {{- with $workloadAPI.csiDriver }}
        - name: spiffe-workload-api
          csi: {driver: {{ . | quote }}, readOnly: true}
        {{- end }}
        {{- with .Values.extraVolumes }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
{{- if and .Values.podDisruptionBudget.enabled (gt (int .Values.replicas) 1) }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {{- include "flux-operator.namespacedMetadata" . | nindent 2 }}
spec:
  maxUnavailable: {{ .Values.podDisruptionBudget.maxUnavailable }}
  selector:
    matchLabels: {{- include "flux-operator.selector" . | nindent 6 }}
{{- end }}
