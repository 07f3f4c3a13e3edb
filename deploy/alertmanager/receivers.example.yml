# Replaces `receivers` in alertmanager.yml.
receivers:
  - name: page
    webhook_configs:
      - url: https://pager.example.org/ragmeter
        send_resolved: true
    slack_configs:
      - &slack
        api_url_file: /etc/alertmanager/slack-webhook-url
        channel: "#rag-alerts"
        send_resolved: true
        title: "[{{ .Status | toUpper }}] {{ .GroupLabels.alertname }}"
        # Callers name apps and types, and Slack would read <!channel> in one as a command.
        text: |-
          {{ range .Alerts -}}
          {{ if eq .Status "resolved" }}Resolved: {{ end }}{{ reReplaceAll "[<>&]" " " .Annotations.summary }}
          {{ with .Annotations.description }}{{ . }} {{ end }}{{ with .Annotations.console_url }}<{{ . }}|See the answers> {{ end }}Runbook: {{ .Annotations.runbook }}
          {{ end }}
  - name: notify
    slack_configs:
      - *slack
