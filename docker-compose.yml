# Run `sh deploy/setup.sh` once, then `docker compose up -d`. See docs/compose.md.
name: hermes-exporter

x-service: &service
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  logging:
    driver: json-file
    options: {max-size: 10m, max-file: "3"}

x-program: &program
  <<: *service
  build: {context: ., dockerfile: deploy/Dockerfile}
  # Hermes keeps its home private, so only its owner can read it.
  user: "${HERMES_UID:?run sh deploy/setup.sh first}:${HERMES_GID:?run sh deploy/setup.sh first}"
  init: true
  read_only: true
  tmpfs: [/tmp]
  # The name of this machine for a container, as in the URL of a proxy that runs here.
  extra_hosts: ["host.docker.internal:host-gateway"]

x-environment: &environment
  # Hermes logs local times with no zone.
  TZ: ${HOST_TIMEZONE:?run sh deploy/setup.sh first}
  HTTPS_PROXY: ${HTTPS_PROXY:-}
  ALL_PROXY: ${ALL_PROXY:-}
  NO_PROXY: exporter,prometheus,${NO_PROXY:-localhost}

x-home: &home
  type: bind
  source: ${HERMES_HOME:?run sh deploy/setup.sh first}
  target: /hermes
  read_only: true
  bind: {create_host_path: false}

x-healthcheck: &healthcheck
  interval: 15s
  timeout: 10s
  start_period: 1m

services:
  exporter:
    <<: *program
    command: [hermes-exporter, --config, /etc/hermes-exporter/config.yaml]
    environment: *environment
    volumes:
      - *home
      - ./deploy/hermes-exporter:/etc/hermes-exporter:ro
      - exporter-state:/var/lib/hermes-exporter
    secrets: [metrics-token]
    ports: ["127.0.0.1:${EXPORTER_PORT:-19119}:19119"]
    healthcheck:
      <<: *healthcheck
      test: [CMD, python, /opt/hermes-exporter/healthcheck.py, "127.0.0.1:19119"]

  bridge:
    <<: *program
    command: [hermes-bridge, run, --config, /etc/hermes-exporter/config.yaml]
    # The dead-man message names this machine.
    uts: host
    environment:
      <<: *environment
      TELEGRAM_PROXY: ${TELEGRAM_PROXY:-}
      HERMES_BRIDGE_TELEGRAM_PROXY_URL: ${HERMES_BRIDGE_TELEGRAM_PROXY_URL:-}
      HERMES_BRIDGE_TELEGRAM_TOKEN: ${HERMES_BRIDGE_TELEGRAM_TOKEN:-}
      HERMES_BRIDGE_TELEGRAM_USE_HERMES_BOT: ${HERMES_BRIDGE_TELEGRAM_USE_HERMES_BOT:-}
      HERMES_BRIDGE_TELEGRAM_CHAT_ID: ${HERMES_BRIDGE_TELEGRAM_CHAT_ID:-}
      HERMES_BRIDGE_HEARTBEAT_URL: ${HERMES_BRIDGE_HEARTBEAT_URL:-}
      HERMES_BRIDGE_CHANNELS: ${HERMES_BRIDGE_CHANNELS:-}
      HERMES_BRIDGE_DEAD_MAN_NTFY_URL_FILE: ${HERMES_BRIDGE_DEAD_MAN_NTFY_URL_FILE:-}
      HERMES_BRIDGE_ALERTS_ENABLED: &bridge-alerts ${HERMES_BRIDGE_ALERTS_ENABLED:-true}
    volumes:
      # For the home channel, and the agent's own bot if you chose it.
      - *home
      - ./deploy/hermes-exporter:/etc/hermes-exporter:ro
      - ./deploy/secrets/channels:/run/channels:ro
      - bridge-state:/var/lib/hermes-exporter
    secrets: [alertmanager-token, metrics-token]
    ports: ["127.0.0.1:${BRIDGE_PORT:-19120}:19120"]
    depends_on:
      # Waits, so that the first screen is not red; starts anyway, to report an exporter that never comes up.
      exporter: {condition: service_healthy, required: false}
    healthcheck:
      <<: *healthcheck
      test: [CMD, python, /opt/hermes-exporter/healthcheck.py, "127.0.0.1:19120"]

  prometheus:
    <<: *service
    image: prom/prometheus:v3.13.3
    command:
      - --config.file=/etc/prometheus/prometheus.yml
      - --storage.tsdb.path=/prometheus
      - --storage.tsdb.retention.time=90d
      - --web.listen-address=0.0.0.0:9090
    environment:
      HERMES_BRIDGE_ALERTS_ENABLED: *bridge-alerts
    volumes:
      - ./deploy/prometheus:/etc/prometheus:ro
      - prometheus-data:/prometheus
    secrets: [alertmanager-password, metrics-token]
    ports: ["127.0.0.1:${PROMETHEUS_PORT:-9090}:9090"]
    healthcheck:
      <<: *healthcheck
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:9090/-/ready"]

  alertmanager:
    <<: *service
    image: prom/alertmanager:v0.34.1
    command:
      - --config.file=/etc/alertmanager/alertmanager.yml
      - --storage.path=/alertmanager
      - --web.listen-address=0.0.0.0:9093
      # Whoever can post an alert here can make the phone ring.
      - --web.config.file=/run/secrets/alertmanager-login
      - --cluster.listen-address=
    volumes:
      - ./deploy/alertmanager:/etc/alertmanager:ro
      - alertmanager-data:/alertmanager
    secrets: [alertmanager-login, alertmanager-password, alertmanager-token]
    ports: ["127.0.0.1:${ALERTMANAGER_PORT:-9093}:9093"]
    healthcheck:
      <<: *healthcheck
      test:
        - CMD
        - amtool
        - --alertmanager.url=http://127.0.0.1:9093
        - --http.config.file=/etc/alertmanager/amtool.yml
        - config

  grafana:
    <<: *service
    image: grafana/grafana:13.2.3
    environment:
      GF_SECURITY_ADMIN_PASSWORD__FILE: /run/secrets/grafana-password
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/hermes-overview.json
      GF_ANALYTICS_REPORTING_ENABLED: "false"
    volumes:
      - ./grafana/provisioning/datasources:/etc/grafana/provisioning/datasources:ro
      - ./grafana/provisioning/dashboards:/etc/grafana/provisioning/dashboards:ro
      - ./grafana/json:/etc/grafana/dashboards:ro
      - grafana-data:/var/lib/grafana
    secrets: [grafana-password]
    # Not 3000: Hermes' WhatsApp bridge needs that port.
    ports: ["127.0.0.1:${GRAFANA_PORT:-19121}:3000"]
    healthcheck:
      <<: *healthcheck
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:3000/api/health"]

secrets:
  alertmanager-login: {file: ./deploy/secrets/alertmanager-login}
  alertmanager-password: {file: ./deploy/secrets/alertmanager-password}
  alertmanager-token: {file: ./deploy/secrets/alertmanager-token}
  grafana-password: {file: ./deploy/secrets/grafana-password}
  metrics-token: {file: ./deploy/secrets/metrics-token}

volumes:
  exporter-state:
  bridge-state:
  prometheus-data:
  alertmanager-data:
  grafana-data:
