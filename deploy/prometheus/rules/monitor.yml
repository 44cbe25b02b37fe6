# Whether the watching itself works.
groups:
  - name: hermes-monitor
    rules:
      - alert: HermesNotScraped
        expr: absent(up{job="hermes"})
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: Prometheus has no target in the job hermes, so no other rule can fire.

      - alert: HermesBridgeDown
        expr: up{job="hermes-bridge"} == 0
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: The bridge does not answer. The pinned message is frozen and no alert reaches Telegram.

      # Written with `unless`, so that a message that was never confirmed counts too.
      - alert: HermesPinnedMessageStale
        expr: |
          up{job="hermes-bridge"} == 1
          unless on (job, instance)
          time() - hermes_bridge_last_confirmed_timestamp_seconds{job="hermes-bridge"}
            < 2 * hermes_bridge_period_seconds{job="hermes-bridge"} + 60
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: The bridge runs but cannot update the pinned message. Run hermes-bridge doctor.
