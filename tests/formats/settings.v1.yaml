# Keys that exclude each other are left empty here; each must still be known.
version: 1
timezone: Europe/Berlin
exporter:
  home: ~/.hermes
  profiles: [default, studio]
  log_timezone: UTC
  listen: 127.0.0.1:19119
  state_dir: state
  token_file: token
  offline: true
  disabled: [release]
  required: [disk]
  severity: {cron_failed: critical, "cron_failed:012345670123": info}
  gateway: {frozen_after: 3m, platform_grace: 120s}
  telegram: {quiet_min: 6h, quiet_max: 48h}
  cron: {labels: {012345670123: Stock}, overdue_after: 15m, stuck_after: 2h}
  memory: {stuck_after: 3d}
  disk: {low_percent: 10, low_gb: 2}
  database: {wal_large_mb: 512}
  backup: {status_file: backup.json, directory: null, max_age: 26h}
  drift: {report_file: null, command: [python3, check.py], every: 15m, ignore: [display.*]}
  limits:
    providers: [anthropic]
    every: 5m
    sources: [{url: "http://127.0.0.1:8000/limits", key_env: LIMITS_KEY, timeout: 30s}]
    api_urls: {anthropic: "http://127.0.0.1:8001"}
  budget: {daily_usd: 5, monthly_usd: 100, near_percent: 80}
  usage: {runaway_tokens: 3000000}
  kanban: {show_titles: true, ready_after: 30m, gate_after: 24h}
  agent: {waiting_after: 10s, hung_after: 30m}
  release: {api_url: "https://api.github.com"}
bridge:
  exporters: ["http://127.0.0.1:19119/metrics", {url: "http://127.0.0.1:19121/metrics", name: shop, token_file: token}]
  prometheus: {url: null, job: hermes, token_file: null, username: bridge, password_file: password}
  period: 60s
  listen: 127.0.0.1:19120
  state_dir: state
  heartbeat_url: http://127.0.0.1:8002/ping
  telegram: {chat_id: -1001, thread_id: 7, token_file: bot, use_hermes_bot: false, api_url: "https://api.telegram.org"}
  screen: {jobs: true}
  alerts: {enabled: true, chat_id: 1001, thread_id: 8, after: 45s, remind_every: 1h, quiet_hours: 22:00-07:00}
  alertmanager: {token_file: token}
  discord:
    webhook_url_file: webhook
    turn_cards: true
    use_hermes_bot: true
    card: {title: Hermes, fields: [status, step, tools, elapsed, model, tokens], colours: {done: "#2ecc71"}}
    api_url: https://discord.com/api/v10
  notify: {method: both, states: [attention, error, degraded], command: [logger]}
