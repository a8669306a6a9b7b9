# promtool test rules alerts.test.yaml
rule_files: [alerts.yaml]
tests:
  - interval: 1m
    input_series:
      - {series: 'flux_instance_info{exported_namespace="a", ready="False", suspended="False"}', values: 1x20}
      - {series: 'flux_instance_info{exported_namespace="b", ready="False", suspended="True"}', values: 1x20}
      - {series: 'flux_instance_info{exported_namespace="c", ready="True", suspended="False"}', values: 1x20}
      - {series: 'flux_operator_leader{pod="one"}', values: 0x20}
      - {series: 'flux_operator_leader{pod="two"}', values: 1x20}
    alert_rule_test:
      - {eval_time: 10m, alertname: FluxInstanceNotReady}
      - {eval_time: 20m, alertname: FluxOperatorHasNoLeader}
      - eval_time: 20m
        alertname: FluxInstanceNotReady
        exp_alerts:
          - exp_labels: {severity: critical, exported_namespace: a}
            exp_annotations:
              summary: The FluxInstance in a is not ready; its conditions say why.
  - interval: 1m
    input_series:
      - {series: 'flux_instance_info{exported_namespace="a", ready="True", suspended="True"}', values: 1x150}
      - {series: 'flux_resource_info{kind="HelmRelease", exported_namespace="a", name="stuck", ready="Unknown", suspended="False"}', values: 1x150}
      - {series: 'flux_resource_info{kind="HelmRelease", exported_namespace="a", name="paused", ready="Unknown", suspended="True"}', values: 1x150}
    alert_rule_test:
      - {eval_time: 20m, alertname: FluxObjectStuck}
      - {eval_time: 1h, alertname: FluxInstanceSuspended}
      - eval_time: 40m
        alertname: FluxObjectStuck
        exp_alerts:
          - exp_labels: {severity: warning, kind: HelmRelease, exported_namespace: a, name: stuck}
            exp_annotations:
              summary: HelmRelease a/stuck has been neither ready nor failed for 30 minutes.
      - eval_time: 130m
        alertname: FluxInstanceSuspended
        exp_alerts:
          - exp_labels: {severity: warning, exported_namespace: a}
            exp_annotations:
              summary: The FluxInstance in a has been suspended for two hours, so Flux is neither repaired nor upgraded.
