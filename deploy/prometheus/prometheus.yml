global:
  scrape_interval: 30s
  scrape_timeout: 20s
  evaluation_interval: 30s
  external_labels:
    # Tells Alertmanager whether the bridge sends its own alerts.
    bridge_alerts: ${HERMES_BRIDGE_ALERTS_ENABLED}

rule_files:
  - rules/*.yml

alerting:
  alertmanagers:
    - static_configs:
        - targets: ["alertmanager:9093"]
      basic_auth: {username: admin, password_file: /run/secrets/alertmanager-password}

# The rules select on these two job names.
scrape_configs:
  - job_name: hermes
    authorization: {credentials_file: /run/secrets/metrics-token}
    static_configs:
      - targets: ["exporter:19119"]
        labels: {instance: hermes}
  - job_name: hermes-bridge
    authorization: {credentials_file: /run/secrets/metrics-token}
    static_configs:
      - targets: ["bridge:19120"]
        labels: {instance: bridge}
