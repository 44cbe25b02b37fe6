# The settings of both programs in the Compose stack; docs/reference/settings.md lists the rest.
# Paths are those inside the containers, where the Hermes home is /hermes.
exporter:
  listen: 0.0.0.0:19119
  token_file: /run/secrets/metrics-token
  state_dir: /var/lib/hermes-exporter/exporter
bridge:
  exporters:
    - {url: "http://exporter:19119/metrics", name: hermes, token_file: /run/secrets/metrics-token}
  listen: 0.0.0.0:19120
  token_file: /run/secrets/metrics-token
  state_dir: /var/lib/hermes-exporter/bridge
  alertmanager:
    token_file: /run/secrets/alertmanager-token
