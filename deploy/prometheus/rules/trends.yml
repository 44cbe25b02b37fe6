# What only history can tell. Each rule stays silent until Prometheus holds the history that it compares with.
groups:
  - name: hermes-trends
    rules:
      # Two periods in a row must each have taken over a quarter of what is left. A fitted line would
      # take one large download for a trend.
      - alert: HermesDiskFillingUp
        expr: |
          (
            hermes_disk_free_bytes{job="hermes"} offset 1d - hermes_disk_free_bytes{job="hermes"}
              > hermes_disk_free_bytes{job="hermes"} / 4
            and
            hermes_disk_free_bytes{job="hermes"} offset 2d - hermes_disk_free_bytes{job="hermes"} offset 1d
              > hermes_disk_free_bytes{job="hermes"} / 4
          ) or (
            hermes_disk_free_bytes{job="hermes"} offset 3h - hermes_disk_free_bytes{job="hermes"}
              > hermes_disk_free_bytes{job="hermes"} / 4
            and
            hermes_disk_free_bytes{job="hermes"} offset 6h - hermes_disk_free_bytes{job="hermes"} offset 3h
              > hermes_disk_free_bytes{job="hermes"} / 4
          )
        for: 30m
        keep_firing_for: 1h
        labels:
          severity: warning
        annotations:
          summary: At this rate the disk of the Hermes home is full within four days.

      # Busy hours raise the peaks; only a leak keeps raising the floor.
      - alert: HermesGatewayMemoryGrowing
        expr: |
          min_over_time(hermes_gateway_resident_memory_bytes{job="hermes"}[8h])
            > min_over_time(hermes_gateway_resident_memory_bytes{job="hermes"}[8h] offset 8h) + 100e6
          and
          min_over_time(hermes_gateway_resident_memory_bytes{job="hermes"}[8h] offset 8h)
            > min_over_time(hermes_gateway_resident_memory_bytes{job="hermes"}[8h] offset 16h) + 100e6
          and
          time() - hermes_gateway_start_time_seconds{job="hermes"} > 25 * 3600
        for: 1h
        keep_firing_for: 1h
        labels:
          severity: warning
        annotations:
          summary: The gateway's memory has grown all day, at its lowest points too.

      # An agent spends in bursts, so the usual rate is its dearest hour and not its average one.
      - alert: HermesSpendUnusual
        expr: |
          hermes_usage_cost_usd{job="hermes", period="hour"} > 2
            > 3 * max_over_time(hermes_usage_cost_usd{job="hermes", period="hour"}[7d] offset 6h)
          and
          last_over_time(hermes_usage_cost_usd{job="hermes", period="hour"}[6d] offset 1d)
        for: 10m
        keep_firing_for: 30m
        labels:
          severity: warning
        annotations:
          summary: The last hour cost ${{ $value | printf "%.2f" }}, over three times the dearest hour of the past week.

      # The last hour's pace says little about a reset that is days away; that takes the last day's.
      - alert: HermesLimitRunningOut
        expr: |
          hermes_limit_used_ratio{job="hermes"} >= 0.5
          and (
            (hermes_limit_used_ratio{job="hermes"} - hermes_limit_used_ratio{job="hermes"} offset 1h) / 3600
              * (hermes_limit_reset_timestamp_seconds{job="hermes"} - time() > 0 <= 5 * 3600)
              >= 1 - hermes_limit_used_ratio{job="hermes"}
            or
            (hermes_limit_used_ratio{job="hermes"} - hermes_limit_used_ratio{job="hermes"} offset 1d) / 86400
              * (hermes_limit_reset_timestamp_seconds{job="hermes"} - time() > 5 * 3600)
              >= 1 - hermes_limit_used_ratio{job="hermes"}
          )
        for: 10m
        keep_firing_for: 15m
        labels:
          severity: warning
        annotations:
          summary: >-
            The {{ $labels.window }} limit of {{ $labels.provider }} is {{ $value | humanizePercentage }} spent,
            and at this pace runs out before its reset.
