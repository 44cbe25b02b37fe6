rule_files: [../rules/monitor.yml]
evaluation_interval: 1m
tests:
  - name: A job with no target fires
    interval: 1m
    input_series:
      - series: up{job="hermes", instance="a"}
        values: 1x10 stale
    alert_rule_test:
      - {eval_time: 10m, alertname: HermesNotScraped, exp_alerts: []}
      - eval_time: 17m
        alertname: HermesNotScraped
        exp_alerts:
          - exp_labels: {job: hermes, severity: critical}
            exp_annotations:
              summary: "Prometheus has no target in the job hermes, so no other rule can fire."

  - name: A dead bridge fires once, and a restart does not
    interval: 1m
    input_series:
      - series: up{job="hermes-bridge", instance="b"}
        values: 1 0 0 1 0x20
    alert_rule_test:
      - {eval_time: 3m, alertname: HermesBridgeDown, exp_alerts: []}
      - eval_time: 15m
        alertname: HermesBridgeDown
        exp_alerts:
          - exp_labels: {job: hermes-bridge, instance: b, severity: critical}
            exp_annotations:
              summary: "The bridge does not answer. The pinned message is frozen and no alert reaches Telegram."
      - {eval_time: 15m, alertname: HermesPinnedMessageStale, exp_alerts: []}

  - name: The message is stale once confirmations stop
    interval: 1m
    input_series:
      - series: up{job="hermes-bridge", instance="b"}
        values: 1x40
      - series: hermes_bridge_period_seconds{job="hermes-bridge", instance="b"}
        values: 60x40
      - series: hermes_bridge_last_confirmed_timestamp_seconds{job="hermes-bridge", instance="b"}
        values: 0+60x20 1200x20
    alert_rule_test:
      - {eval_time: 20m, alertname: HermesPinnedMessageStale, exp_alerts: []}
      - {eval_time: 30m, alertname: HermesPinnedMessageStale, exp_alerts: []}
      - eval_time: 34m
        alertname: HermesPinnedMessageStale
        exp_alerts:
          - exp_labels: {job: hermes-bridge, instance: b, severity: warning}
            exp_annotations:
              summary: "The bridge runs but cannot update the pinned message. Run hermes-bridge doctor."

  - name: A long period is not staleness
    interval: 1m
    input_series:
      - series: up{job="hermes-bridge", instance="b"}
        values: 1x40
      - series: hermes_bridge_period_seconds{job="hermes-bridge", instance="b"}
        values: 1800x40
      - series: hermes_bridge_last_confirmed_timestamp_seconds{job="hermes-bridge", instance="b"}
        values: 0x29 1800x10
    alert_rule_test:
      - {eval_time: 29m, alertname: HermesPinnedMessageStale, exp_alerts: []}

  - name: A message that was never confirmed is stale
    interval: 1m
    input_series:
      - series: up{job="hermes-bridge", instance="b"}
        values: 1x15
      - series: hermes_bridge_period_seconds{job="hermes-bridge", instance="b"}
        values: 60x15
    alert_rule_test:
      - {eval_time: 3m, alertname: HermesPinnedMessageStale, exp_alerts: []}
      - eval_time: 11m
        alertname: HermesPinnedMessageStale
        exp_alerts:
          - exp_labels: {job: hermes-bridge, instance: b, severity: warning}
            exp_annotations:
              summary: "The bridge runs but cannot update the pinned message. Run hermes-bridge doctor."
