# The monitor alone, with no Prometheus or Grafana. Run `sh deploy/setup.sh --single` first. See docs/docker.md.
name: hermes-monitor

services:
  monitor:
    build: {context: ., dockerfile: deploy/Dockerfile}
    command: [hermes-bridge, run]
    # Hermes keeps its home private, so only its owner can read it.
    user: "${HERMES_UID:?run sh deploy/setup.sh --single first}:${HERMES_GID:?run sh deploy/setup.sh --single first}"
    environment:
      TZ: ${HOST_TIMEZONE:?run sh deploy/setup.sh --single first}
      HERMES_SUPERVISED: "1"
      HERMES_BRIDGE_TELEGRAM_PROXY_URL: ${HERMES_BRIDGE_TELEGRAM_PROXY_URL:-}
    volumes:
      - type: bind
        source: ${HERMES_HOME:?run sh deploy/setup.sh --single first}
        target: /hermes
        read_only: true
        bind: {create_host_path: false}
      # The settings too, which `hermes-bridge setup` writes.
      - state:/var/lib/hermes-exporter
    # Its ports stay on this machine's loopback, and its messages name this machine.
    network_mode: host
    uts: host
    restart: unless-stopped
    init: true
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    logging:
      driver: json-file
      options: {max-size: 10m, max-file: "3"}

volumes:
  state:
