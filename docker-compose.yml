# Run deploy/compose/make-secrets.sh once, then `docker compose up`. See docs/deployment.md.
name: ragmeter

x-container: &container
  restart: unless-stopped
  security_opt: ["no-new-privileges:true"]
  logging:
    driver: local

x-checks: &checks
  interval: 30s
  timeout: 10s
  # The first start fetches and compiles the models.
  start_period: 20m
  start_interval: 5s

x-is-healthy: &is-healthy >-
  import sys;
  from ragmeter.local.services import is_healthy;
  from ragmeter.settings import load_settings;
  sys.exit(not is_healthy(load_settings(), sys.argv[1]))

x-environment: &environment
  RAGMETER_HOST: 0.0.0.0
  RAGMETER_KAFKA__ADDRESS: kafka:9092
  RAGMETER_EVALUATOR__ADDRESS: evaluator:7420
  RAGMETER_DATABASE: postgresql://ragmeter@postgres:5432/ragmeter
  PGPASSWORD: &postgres-password ${POSTGRES_PASSWORD:?run deploy/compose/make-secrets.sh}
  RAGMETER_PRIVACY__KEY: ${RAGMETER_PRIVACY__KEY:?run deploy/compose/make-secrets.sh}
  RAGMETER_ACCESS__EVALUATOR_TOKEN: ${RAGMETER_ACCESS__EVALUATOR_TOKEN:?run deploy/compose/make-secrets.sh}
  RAGMETER_ACCESS__METRICS_TOKEN: ${RAGMETER_ACCESS__METRICS_TOKEN:?run deploy/compose/make-secrets.sh}

x-ragmeter: &ragmeter
  <<: *container
  image: ragmeter:0.1.0
  # The logger's `build` makes it, and no registry has it.
  pull_policy: never
  init: true
  read_only: true
  cap_drop: [ALL]
  tmpfs: [/tmp]
  volumes: ["models:/home/ragmeter"]
  env_file: [deploy/compose/settings.env]
  environment: *environment
  depends_on:
    kafka: { condition: service_healthy }
    postgres: { condition: service_healthy }

services:
  logger:
    <<: *ragmeter
    build: { context: ., dockerfile: deploy/Dockerfile }
    command: [serve, logger]
    environment:
      <<: *environment
      RAGMETER_ACCESS__SEND_TOKEN: &send-token ${RAGMETER_ACCESS__SEND_TOKEN:?run deploy/compose/make-secrets.sh}
    ports: ["127.0.0.1:7410:7410", "127.0.0.1:7411:7411"]
    healthcheck: { <<: *checks, test: [CMD, python, -c, *is-healthy, logger] }

  assembler:
    <<: *ragmeter
    command: [serve, assembler]
    healthcheck: { <<: *checks, test: [CMD, python, -c, *is-healthy, assembler] }

  evaluator:
    <<: *ragmeter
    command: [serve, evaluator]
    env_file: [deploy/compose/settings.env, deploy/compose/corpus.env]
    healthcheck: { <<: *checks, test: [CMD, python, -c, *is-healthy, evaluator] }

  worker:
    <<: *ragmeter
    command: [serve, worker]
    depends_on:
      kafka: { condition: service_healthy }
      postgres: { condition: service_healthy }
      evaluator: { condition: service_healthy }
    healthcheck: { <<: *checks, test: [CMD, python, -c, *is-healthy, worker] }

  monitor:
    <<: *ragmeter
    command: [serve, monitor]
    healthcheck: { <<: *checks, test: [CMD, python, -c, *is-healthy, monitor] }

  sampler:
    <<: *ragmeter
    command: [serve, sampler]
    healthcheck: { <<: *checks, test: [CMD, python, -c, *is-healthy, sampler] }

  console:
    <<: *ragmeter
    command: [serve, console]
    environment:
      <<: *environment
      RAGMETER_ACCESS__REVIEWERS: ${RAGMETER_ACCESS__REVIEWERS:?run deploy/compose/make-secrets.sh}
    ports: ["127.0.0.1:7400:7400"]
    healthcheck: { <<: *checks, test: [CMD, python, -c, *is-healthy, console] }

  # Any command, with the stack's settings: docker compose run --rm cli dataset validate
  cli:
    <<: *ragmeter
    profiles: [cli]
    restart: "no"
    env_file: [deploy/compose/settings.env, deploy/compose/corpus.env]
    environment:
      <<: *environment
      RAGMETER_URL: http://logger:7410
      RAGMETER_ACCESS__SEND_TOKEN: *send-token

  kafka:
    <<: *container
    image: apache/kafka:4.1.1
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: PLAINTEXT://:9092,CONTROLLER://127.0.0.1:9093
      KAFKA_ADVERTISED_LISTENERS: PLAINTEXT://kafka:9092
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@127.0.0.1:9093
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      # A consumer that is away for longer than this would start from the beginning.
      KAFKA_OFFSETS_RETENTION_MINUTES: 525600
    volumes: ["kafka:/var/lib/kafka/data"]
    healthcheck: { <<: *checks, test: [CMD, bash, -c, ": > /dev/tcp/127.0.0.1/9092"] }

  postgres:
    <<: *container
    image: postgres:17.6-alpine
    environment:
      POSTGRES_USER: ragmeter
      POSTGRES_PASSWORD: *postgres-password
    shm_size: 256m
    volumes: ["postgres:/var/lib/postgresql/data"]
    # Over TCP, since the server that sets up a new database listens on its socket alone.
    healthcheck: { <<: *checks, test: [CMD, pg_isready, -h, 127.0.0.1, -U, ragmeter] }

  qdrant:
    <<: *container
    image: qdrant/qdrant:v1.20.0
    environment:
      QDRANT__SERVICE__API_KEY: ${RAGMETER_CORPUS__API_KEY:?run deploy/compose/make-secrets.sh}
      QDRANT__TELEMETRY_DISABLED: "true"
    volumes: ["qdrant:/qdrant/storage"]
    healthcheck: { <<: *checks, test: [CMD, bash, -c, ": > /dev/tcp/127.0.0.1/6333"] }

  prometheus:
    <<: *container
    image: prom/prometheus:v3.5.0
    command:
      - --config.file=/etc/prometheus/prometheus.yml
      - --storage.tsdb.path=/prometheus
      - --storage.tsdb.retention.time=30d
      - --enable-feature=exemplar-storage
      - --web.external-url=http://127.0.0.1:9090
    secrets: [metrics_token]
    volumes:
      - ./deploy/compose/prometheus.yml:/etc/prometheus/prometheus.yml:ro
      - ./deploy/prometheus/rules.yml:/etc/prometheus/rules.yml:ro
      - prometheus:/prometheus
    ports: ["127.0.0.1:9090:9090"]
    healthcheck: { <<: *checks, test: [CMD, wget, -qO-, "http://127.0.0.1:9090/-/ready"] }

  alertmanager:
    <<: *container
    image: prom/alertmanager:v0.28.1
    command:
      - --config.file=/etc/alertmanager/alertmanager.yml
      - --storage.path=/alertmanager
      - --cluster.listen-address=
      - --web.external-url=http://127.0.0.1:9093
    volumes:
      - ./deploy/alertmanager:/etc/alertmanager:ro
      - alertmanager:/alertmanager
    ports: ["127.0.0.1:9093:9093"]
    healthcheck: { <<: *checks, test: [CMD, wget, -qO-, "http://127.0.0.1:9093/-/ready"] }

  grafana:
    <<: *container
    image: grafana/grafana:12.1.1
    environment:
      PROMETHEUS_URL: http://prometheus:9090
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?run deploy/compose/make-secrets.sh}
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_ANALYTICS_CHECK_FOR_UPDATES: "false"
      GF_ANALYTICS_CHECK_FOR_PLUGIN_UPDATES: "false"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /var/lib/grafana/dashboards/ragmeter.json
    volumes:
      - ./deploy/grafana/provisioning:/etc/grafana/provisioning:ro
      - ./deploy/grafana/dashboards:/var/lib/grafana/dashboards:ro
      - grafana:/var/lib/grafana
    ports: ["127.0.0.1:3000:3000"]
    healthcheck: { <<: *checks, test: [CMD, wget, -qO-, "http://127.0.0.1:3000/api/health"] }

secrets:
  metrics_token:
    environment: RAGMETER_ACCESS__METRICS_TOKEN

volumes:
  alertmanager:
  grafana:
  kafka:
  models:
  postgres:
  prometheus:
  qdrant:
