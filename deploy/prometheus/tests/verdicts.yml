rule_files: [../rules/verdicts.yml]
evaluation_interval: 1m
tests:
  - name: A critical issue fires after a minute and resolves once it is gone
    interval: 1m
    input_series:
      - series: hermes_issue{job="hermes", instance="a", profile="default", source="gateway", kind="gateway_down", severity="critical"}
        values: 1x5 stale
      - series: hermes_issue_info{job="hermes", instance="a", profile="default", kind="gateway_down", reason="killed"}
        values: 1x5 stale
      - series: up{job="hermes", instance="a"}
        values: 1x20
    alert_rule_test:
      - {eval_time: 0m, alertname: HermesIssueCritical, exp_alerts: []}
      - eval_time: 2m
        alertname: HermesIssueCritical
        exp_alerts:
          - exp_labels: {job: hermes, instance: a, profile: default, source: gateway, kind: gateway_down, severity: critical}
            exp_annotations:
              summary: "gateway_down (killed)"
      - {eval_time: 2m, alertname: HermesIssueWarning, exp_alerts: []}
      - {eval_time: 9m, alertname: HermesIssueCritical, exp_alerts: []}

  - name: A warning stays one alert through a new name and a new reason
    interval: 1m
    input_series:
      - series: hermes_issue{job="hermes", instance="a", profile="default", source="cron", kind="cron_failed", severity="warning", subject="3f9a"}
        values: 1x10
      - series: hermes_issue_info{job="hermes", instance="a", profile="default", kind="cron_failed", subject="3f9a", name="sync", reason="timeout"}
        values: 1x4 stale
      - series: hermes_issue_info{job="hermes", instance="a", profile="default", kind="cron_failed", subject="3f9a", name="stock-sync", reason="auth"}
        values: _x5 1x5
    alert_rule_test:
      - eval_time: 3m
        alertname: HermesIssueWarning
        exp_alerts:
          - exp_labels: {job: hermes, instance: a, profile: default, source: cron, kind: cron_failed, severity: warning, subject: 3f9a}
            exp_annotations:
              summary: "cron_failed: sync (timeout)"
      - eval_time: 5m
        alertname: HermesIssueWarning
        exp_alerts:
          - exp_labels: {job: hermes, instance: a, profile: default, source: cron, kind: cron_failed, severity: warning, subject: 3f9a}
            exp_annotations:
              summary: "cron_failed: stock-sync (auth)"
      - {eval_time: 5m, alertname: HermesIssueCritical, exp_alerts: []}

  - name: A quick restart, an info issue and another job raise nothing
    interval: 1m
    input_series:
      - series: hermes_issue{job="hermes", instance="a", profile="default", source="gateway", kind="gateway_down", severity="critical"}
        values: 1 stale
      - series: hermes_issue{job="hermes", instance="a", profile="default", source="cron", kind="cron_failed", severity="info", subject="3f9a"}
        values: 1x5
      - series: hermes_issue{job="otlp", instance="a", profile="default", source="gateway", kind="gateway_down", severity="critical"}
        values: 1x5
    alert_rule_test:
      - {eval_time: 1m, alertname: HermesIssueCritical, exp_alerts: []}
      - {eval_time: 3m, alertname: HermesIssueCritical, exp_alerts: []}
      - {eval_time: 3m, alertname: HermesIssueWarning, exp_alerts: []}

  - name: A dead exporter fires, and resolves nothing until it is back
    interval: 1m
    input_series:
      - series: hermes_issue{job="hermes", instance="a", profile="default", source="gateway", kind="gateway_down", severity="critical"}
        values: 1x20 stale
      - series: hermes_issue{job="hermes", instance="a", profile="default", source="cron", kind="cron_failed", severity="warning", subject="3f9a"}
        values: 1x20 stale
      - series: hermes_source_state{job="hermes", instance="a", profile="default", source="cron", state="unknown"}
        values: 1x20 stale
      - series: up{job="hermes", instance="a"}
        values: 1x20 0x20 1x10
    alert_rule_test:
      - {eval_time: 22m, alertname: HermesExporterDown, exp_alerts: []}
      - eval_time: 40m
        alertname: HermesExporterDown
        exp_alerts:
          - exp_labels: {job: hermes, instance: a, severity: critical}
            exp_annotations:
              summary: "The exporter does not answer, so nothing is known about this installation."
      - eval_time: 40m
        alertname: HermesIssueCritical
        exp_alerts:
          - exp_labels: {job: hermes, instance: a, profile: default, source: gateway, kind: gateway_down, severity: critical}
            exp_annotations:
              summary: "gateway_down"
      - eval_time: 40m
        alertname: HermesIssueWarning
        exp_alerts:
          - exp_labels: {job: hermes, instance: a, profile: default, source: cron, kind: cron_failed, severity: warning, subject: 3f9a}
            exp_annotations:
              summary: "cron_failed: 3f9a"
      - eval_time: 40m
        alertname: HermesSourceUnknown
        exp_alerts:
          - exp_labels: {job: hermes, instance: a, profile: default, source: cron, state: unknown, severity: warning}
            exp_annotations:
              summary: "The source cron cannot be read, so its faults go unseen."
      - {eval_time: 45m, alertname: HermesExporterDown, exp_alerts: []}
      - {eval_time: 45m, alertname: HermesIssueCritical, exp_alerts: []}
      - {eval_time: 45m, alertname: HermesIssueWarning, exp_alerts: []}
      - {eval_time: 45m, alertname: HermesSourceUnknown, exp_alerts: []}

  - name: A dead exporter brings back no issue that had ended
    interval: 1m
    input_series:
      - series: hermes_issue{job="hermes", instance="a", profile="default", source="gateway", kind="gateway_down", severity="critical"}
        values: 1x3 stale
      - series: up{job="hermes", instance="a"}
        values: 1x10 0x10
    alert_rule_test:
      - {eval_time: 15m, alertname: HermesIssueCritical, exp_alerts: []}

  - name: An unknown source fires after 15 minutes, unless it is advisory
    interval: 1m
    input_series:
      - series: hermes_source_state{job="hermes", instance="a", profile="default", source="cron", state="unknown"}
        values: 1x20
      - series: hermes_source_state{job="hermes", instance="a", profile="default", source="limits", state="unknown"}
        values: 1x20
      - series: hermes_source_advisory{job="hermes", instance="a", profile="default", source="limits"}
        values: 1x20
      - series: hermes_source_state{job="hermes", instance="a", profile="default", source="disk", state="unknown"}
        values: 0x20
    alert_rule_test:
      - {eval_time: 14m, alertname: HermesSourceUnknown, exp_alerts: []}
      - eval_time: 16m
        alertname: HermesSourceUnknown
        exp_alerts:
          - exp_labels: {job: hermes, instance: a, profile: default, source: cron, state: unknown, severity: warning}
            exp_annotations:
              summary: "The source cron cannot be read, so its faults go unseen."
