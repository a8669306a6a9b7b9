# Prometheus rules. For the Prometheus Operator, put `groups` under a PrometheusRule's spec.
groups:
  - name: flux-operator
    rules:
      - alert: FluxInstanceNotReady
        expr: max by (exported_namespace) (flux_instance_info{ready!="True", suspended="False"})
        for: 15m
        labels: {severity: critical}
        annotations:
          summary: The FluxInstance in {{ $labels.exported_namespace }} is not ready; its conditions say why.
      - alert: FluxOperatorHasNoLeader
        expr: absent(flux_operator_leader == 1)
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: No replica of the operator leads, so Flux is neither repaired nor upgraded.
      - alert: FluxArtifactUnreachable
        expr: >-
          sum(increase(flux_operator_artifact_pulls_total{result="failed"}[1h])) > 0
          unless sum(increase(flux_operator_artifact_pulls_total{result!="failed"}[1h])) > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: Every poll of Flux's artifact has failed for an hour; new releases will not arrive.
      - alert: FluxKeepsDrifting
        expr: sum by (kind) (increase(flux_operator_drift_repairs_total[1h])) > 10
        labels: {severity: warning}
        annotations:
          summary: Something keeps changing a {{ $labels.kind }} of Flux; the instance's events say what.
      - alert: FluxObjectsStranded
        expr: sum(flux_operator_stranded_objects) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Some Flux objects are labelled for a shard that cannot reconcile them; `flux-operator get shards` names them.
      - alert: FluxObjectFailing
        expr: max by (kind, exported_namespace, name) (flux_resource_info{ready="False", suspended="False"})
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.kind }} {{ $labels.exported_namespace }}/{{ $labels.name }} is not ready."
      # Each reconciliation passes through Unknown, and a Helm action may stay there for its whole timeout.
      - alert: FluxObjectStuck
        expr: max by (kind, exported_namespace, name) (flux_resource_info{ready="Unknown", suspended="False"})
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.kind }} {{ $labels.exported_namespace }}/{{ $labels.name }} has been neither ready nor failed for 30 minutes."
      - alert: FluxInstanceSuspended
        expr: max by (exported_namespace) (flux_instance_info{suspended="True"})
        for: 2h
        labels: {severity: warning}
        annotations:
          summary: The FluxInstance in {{ $labels.exported_namespace }} has been suspended for two hours, so Flux is neither repaired nor upgraded.
