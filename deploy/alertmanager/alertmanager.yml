route:
  receiver: bridge
  # One notification for all that changed, however many installations it concerns.
  group_by: [job]
  group_wait: 30s
  group_interval: 1m
  repeat_interval: 12h
  routes:
    # The bridge raises these itself, unless HERMES_BRIDGE_ALERTS_ENABLED is off.
    - receiver: nobody
      matchers:
        - alertname =~ "HermesIssueCritical|HermesIssueWarning|HermesSourceUnknown|HermesExporterDown"
        - bridge_alerts !~ "(?i)false|no|n|off|0"
    - receiver: without-bridge
      matchers:
        - alertname =~ "HermesBridgeDown|HermesPinnedMessageStale"
      continue: true
    - receiver: bridge
      matchers:
        - alertname != "HermesBridgeDown"

inhibit_rules:
  # A warning that turns critical has not recovered.
  - source_matchers: ['alertname = "HermesIssueCritical"']
    target_matchers: ['alertname = "HermesIssueWarning"']
    equal: [instance, profile, kind, subject]
  # Nor has a trend whose data stopped coming.
  - source_matchers: ['alertname = "HermesExporterDown"']
    target_matchers:
      - alertname =~ "HermesDiskFillingUp|HermesGatewayMemoryGrowing|HermesSpendUnusual|HermesLimitRunningOut"
    equal: [instance]

receivers:
  - name: bridge
    webhook_configs:
      - url: http://bridge:19120/alertmanager
        # The bridge takes a body of up to 1 MB.
        max_alerts: 500
        http_config:
          authorization:
            credentials_file: /run/secrets/alertmanager-token
  - name: nobody
  # A dead bridge cannot tell you so. Give this receiver a way of its own; see docs/compose.md.
  - name: without-bridge
