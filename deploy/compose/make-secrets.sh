#!/bin/sh
# Writes random secrets to .env. It never overwrites one: stored data depends on them.
set -euC
umask 077

random() { od -An -N24 -tx1 /dev/urandom | tr -d ' \n'; }

cat > .env <<END
RAGMETER_PRIVACY__KEY=$(random)
RAGMETER_ACCESS__SEND_TOKEN=$(random)
RAGMETER_ACCESS__EVALUATOR_TOKEN=$(random)
RAGMETER_ACCESS__METRICS_TOKEN=$(random)
RAGMETER_ACCESS__REVIEWERS='{"admin": "$(random)"}'
RAGMETER_CORPUS__API_KEY=$(random)
POSTGRES_PASSWORD=$(random)
GRAFANA_PASSWORD=$(random)
END
