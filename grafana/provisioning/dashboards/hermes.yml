apiVersion: 1
providers:
  - name: hermes
    type: file
    folder: Hermes
    options:
      path: /etc/grafana/dashboards
