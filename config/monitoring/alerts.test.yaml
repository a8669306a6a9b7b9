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
