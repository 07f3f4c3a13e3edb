apiVersion: 1
providers:
  - name: ragmeter
    type: file
    options:
      path: /var/lib/grafana/dashboards
