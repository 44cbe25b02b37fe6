rule_files: [../rules/trends.yml]
evaluation_interval: 5m
tests:
  - name: A disk that loses 10 GB a day fires under 40 GB
    interval: 5m
    input_series:
      - series: hermes_disk_free_bytes{job="hermes", instance="a", profile="default"}
        values: 70e9-34722222x1152
    alert_rule_test:
      - {eval_time: 60h, alertname: HermesDiskFillingUp, exp_alerts: []}
      - eval_time: 74h
        alertname: HermesDiskFillingUp
        exp_alerts:
          - exp_labels: {job: hermes, instance: a, profile: default, severity: warning}
            exp_annotations:
              summary: "At this rate the disk of the Hermes home is full within four days."

  - name: A disk that fills within hours fires on its first day
    interval: 5m
    input_series:
      - series: hermes_disk_free_bytes{job="hermes", instance="a", profile="default"}
        values: 50e9-300e6x100
    alert_rule_test:
      - {eval_time: 5h, alertname: HermesDiskFillingUp, exp_alerts: []}
      - eval_time: 7h
        alertname: HermesDiskFillingUp
        exp_alerts:
          - exp_labels: {job: hermes, instance: a, profile: default, severity: warning}
            exp_annotations:
              summary: "At this rate the disk of the Hermes home is full within four days."

  - name: One large download is no trend
    interval: 5m
    input_series:
      - series: hermes_disk_free_bytes{job="hermes", instance="a", profile="default"}
        values: 50e9x600 10e9x600
    alert_rule_test:
      - {eval_time: 51h, alertname: HermesDiskFillingUp, exp_alerts: []}
      - {eval_time: 55h, alertname: HermesDiskFillingUp, exp_alerts: []}
      - {eval_time: 76h, alertname: HermesDiskFillingUp, exp_alerts: []}

  - name: A rising floor of memory fires
    interval: 5m
    input_series:
      - series: hermes_gateway_resident_memory_bytes{job="hermes", instance="a", profile="default"}
        values: 300e6+2e6x400
      - series: hermes_gateway_start_time_seconds{job="hermes", instance="a", profile="default"}
        values: 0x400
    alert_rule_test:
      - {eval_time: 20h, alertname: HermesGatewayMemoryGrowing, exp_alerts: []}
      - eval_time: 28h
        alertname: HermesGatewayMemoryGrowing
        exp_alerts:
          - exp_labels: {job: hermes, instance: a, profile: default, severity: warning}
            exp_annotations:
              summary: "The gateway's memory has grown all day, at its lowest points too."

  - name: Peaks of memory and a single step do not
    interval: 5m
    input_series:
      - series: hermes_gateway_resident_memory_bytes{job="hermes", instance="a", profile="default"}
        values: 300e6x100 900e6x20 300e6x100 700e6x200
      - series: hermes_gateway_start_time_seconds{job="hermes", instance="a", profile="default"}
        values: 0x420
    alert_rule_test:
      - {eval_time: 27h, alertname: HermesGatewayMemoryGrowing, exp_alerts: []}
      - {eval_time: 34h, alertname: HermesGatewayMemoryGrowing, exp_alerts: []}

  - name: An hour far above the dearest of the week fires
    interval: 5m
    input_series:
      - series: hermes_usage_cost_usd{job="hermes", instance="a", profile="default", period="hour"}
        values: 0x100 3x12 0x200 12x12
    alert_rule_test:
      - {eval_time: 26h, alertname: HermesSpendUnusual, exp_alerts: []}
      - eval_time: 27h
        alertname: HermesSpendUnusual
        exp_alerts:
          - exp_labels: {job: hermes, instance: a, profile: default, severity: warning, period: hour}
            exp_annotations:
              summary: "The last hour cost $12.00, over three times the dearest hour of the past week."

  - name: The same burst every day does not, nor does the first day
    interval: 5m
    input_series:
      - series: hermes_usage_cost_usd{job="hermes", instance="a", profile="default", period="hour"}
        values: 0x100 12x12 0x274 12x12
    alert_rule_test:
      - {eval_time: 9h, alertname: HermesSpendUnusual, exp_alerts: []}
      - {eval_time: 33h, alertname: HermesSpendUnusual, exp_alerts: []}

  - name: Small change does not, however unusual
    interval: 5m
    input_series:
      - series: hermes_usage_cost_usd{job="hermes", instance="a", profile="default", period="hour"}
        values: 0x300 1.5x24
    alert_rule_test:
      - {eval_time: 26h, alertname: HermesSpendUnusual, exp_alerts: []}

  - name: A short limit fires when its pace would outrun the reset
    interval: 5m
    input_series:
      - series: hermes_limit_used_ratio{job="hermes", instance="a", profile="default", provider="anthropic", window="5h"}
        values: 0+0.025x36
      - series: hermes_limit_reset_timestamp_seconds{job="hermes", instance="a", profile="default", provider="anthropic", window="5h"}
        values: 18000x36
    alert_rule_test:
      - {eval_time: 90m, alertname: HermesLimitRunningOut, exp_alerts: []}
      - eval_time: 2h
        alertname: HermesLimitRunningOut
        exp_alerts:
          - exp_labels: {job: hermes, instance: a, profile: default, provider: anthropic, window: 5h, severity: warning}
            exp_annotations:
              summary: "The 5h limit of anthropic is 60% spent, and at this pace runs out before its reset."

  - name: A short limit that will last does not
    interval: 5m
    input_series:
      - series: hermes_limit_used_ratio{job="hermes", instance="a", profile="default", provider="anthropic", window="5h"}
        values: 0+0.015x58
      - series: hermes_limit_reset_timestamp_seconds{job="hermes", instance="a", profile="default", provider="anthropic", window="5h"}
        values: 18000x58
    alert_rule_test:
      - {eval_time: 4h, alertname: HermesLimitRunningOut, exp_alerts: []}

  - name: A weekly limit fires on the pace of a day
    interval: 5m
    input_series:
      - series: hermes_limit_used_ratio{job="hermes", instance="a", profile="default", provider="anthropic", window="7d"}
        values: 0+0.001x600
      - series: hermes_limit_reset_timestamp_seconds{job="hermes", instance="a", profile="default", provider="anthropic", window="7d"}
        values: 604800x600
    alert_rule_test:
      - {eval_time: 40h, alertname: HermesLimitRunningOut, exp_alerts: []}
      - eval_time: 50h
        alertname: HermesLimitRunningOut
        exp_alerts:
          - exp_labels: {job: hermes, instance: a, profile: default, provider: anthropic, window: 7d, severity: warning}
            exp_annotations:
              summary: "The 7d limit of anthropic is 60% spent, and at this pace runs out before its reset."

  - name: One busy hour does not doom a weekly limit
    interval: 5m
    input_series:
      - series: hermes_limit_used_ratio{job="hermes", instance="a", profile="default", provider="anthropic", window="7d"}
        values: 0.5x300 0.5+0.004x12
      - series: hermes_limit_reset_timestamp_seconds{job="hermes", instance="a", profile="default", provider="anthropic", window="7d"}
        values: 604800x313
    alert_rule_test:
      - {eval_time: 26h, alertname: HermesLimitRunningOut, exp_alerts: []}
