# The exporter's own verdicts. The bridge raises the same alerts without Prometheus.
# A dead exporter's series vanish, so each rule holds what it has fired until the exporter answers again.
groups:
  - name: hermes-verdicts
    rules:
      - alert: HermesIssueCritical
        expr: |
          hermes_issue{job="hermes", severity="critical"} == 1
          or
          max without (alertname, alertstate) (ALERTS{alertname="HermesIssueCritical", alertstate="firing"})
            and on (job, instance) up{job="hermes"} == 0
        for: 1m
        keep_firing_for: 1m
        labels:
          severity: critical
        annotations: &issue
          # The name and the reason can change while an issue stands. As labels, they would make it a new alert.
          summary: >-
            {{ $labels.kind }}
            {{- $about := $labels.subject }}{{ $reason := "" }}
            {{- range printf "hermes_issue_info{job=%q,instance=%q,profile=%q,kind=%q,subject=%q}"
              $labels.job $labels.instance $labels.profile $labels.kind $labels.subject | query }}
            {{- $about = or .Labels.name $about }}{{ $reason = .Labels.reason }}{{ end }}
            {{- with $about }}: {{ . }}{{ end }}{{ with $reason }} ({{ . }}){{ end }}

      - alert: HermesIssueWarning
        expr: |
          hermes_issue{job="hermes", severity="warning"} == 1
          or
          max without (alertname, alertstate) (ALERTS{alertname="HermesIssueWarning", alertstate="firing"})
            and on (job, instance) up{job="hermes"} == 0
        for: 1m
        keep_firing_for: 1m
        labels:
          severity: warning
        annotations: *issue

      # Advisory sources never grey the status.
      - alert: HermesSourceUnknown
        expr: |
          hermes_source_state{job="hermes", state="unknown"} == 1
            unless on (job, instance, profile, source) hermes_source_advisory
          or
          max without (alertname, alertstate, severity) (ALERTS{alertname="HermesSourceUnknown", alertstate="firing"})
            and on (job, instance) up{job="hermes"} == 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: The source {{ $labels.source }} cannot be read, so its faults go unseen.

      - alert: HermesExporterDown
        expr: up{job="hermes"} == 0
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: The exporter does not answer, so nothing is known about this installation.
