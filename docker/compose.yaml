# docker/make-env writes the passwords. docs/operations.md has the rest.
name: filingloop

x-filingloop: &filingloop
  image: filingloop:cpu
  build: &build { context: .., dockerfile: docker/Dockerfile, target: cpu }
  init: true
  restart: unless-stopped
  environment:
    FILINGLOOP_BROKER: redis://:${BROKER_PASSWORD:?run docker/make-env}@broker:6379/0
    FILINGLOOP_DATABASE: postgresql://filingloop:${DATABASE_PASSWORD:?run docker/make-env}@database:5432/filingloop
    FILINGLOOP_STORE: /store
    FILINGLOOP_LABEL_STUDIO_URL: http://label-studio:8080
    FILINGLOOP_LABEL_STUDIO_TOKEN: ${LABEL_STUDIO_TOKEN:?run docker/make-env}
    FILINGLOOP_LOG_FORMAT: json
    FILINGLOOP_CORES: ${CORES:-}
  volumes: [store:/store, cache:/cache]
  depends_on:
    broker: { condition: service_healthy }
    database: { condition: service_healthy }
  healthcheck:
    test: [CMD, filingloop, health]
    interval: 30s
    timeout: 20s
    start_period: 60s

services:
  worker:
    <<: *filingloop
    command: [worker, --queues, "${QUEUES:-cpu,gpu,train}"]

  # With it, set QUEUES=cpu, so that the other worker only parses.
  gpu-worker:
    <<: *filingloop
    profiles: [gpu]
    image: filingloop:cuda
    build: { <<: *build, target: cuda }
    command: [worker, --queues, "gpu,train"]
    deploy:
      resources:
        reservations:
          devices: [{ driver: nvidia, count: all, capabilities: [gpu] }]

  scheduler:
    <<: *filingloop
    command: [scheduler, --queue-size, "${QUEUE_SIZE:-0}", --timezone, "${TIMEZONE:-UTC}"]

  # Its messages only wake workers, so it keeps nothing.
  broker:
    image: redis:7.4-alpine
    restart: unless-stopped
    user: redis
    environment:
      REDISCLI_AUTH: ${BROKER_PASSWORD:?run docker/make-env}
    command:
      - sh
      - -c
      - |
        exec redis-server - <<END
        requirepass $$REDISCLI_AUTH
        save ""
        END
    ports: ["127.0.0.1:6379:6379"]
    healthcheck:
      test: [CMD-SHELL, redis-cli ping | grep -q PONG]
      interval: 5s

  database:
    image: postgres:17-bookworm
    restart: unless-stopped
    shm_size: 256m
    command: [postgres, -c, max_connections=500]
    environment:
      POSTGRES_USER: filingloop
      POSTGRES_PASSWORD: ${DATABASE_PASSWORD:?run docker/make-env}
    ports: ["127.0.0.1:5432:5432"]
    volumes: [database:/var/lib/postgresql/data]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, filingloop]
      interval: 5s

  label-studio:
    image: heartexlabs/label-studio:1.23.2
    restart: unless-stopped
    command: [label-studio, start, --no-browser, --enable-legacy-api-token]
    environment:
      LABEL_STUDIO_USERNAME: admin@example.com
      LABEL_STUDIO_PASSWORD: ${LABEL_STUDIO_PASSWORD:?run docker/make-env}
      LABEL_STUDIO_USER_TOKEN: ${LABEL_STUDIO_TOKEN:?run docker/make-env}
      LABEL_STUDIO_DISABLE_SIGNUP_WITHOUT_LINK: "true"
      LABEL_STUDIO_COLLECT_ANALYTICS: "false"
      LABEL_STUDIO_LATEST_VERSION_CHECK: "false"
      LABEL_STUDIO_SENTRY_DSN: ""
      LABEL_STUDIO_FRONTEND_SENTRY_DSN: ""
      LABEL_STUDIO_ALLOWED_HOSTS: 127.0.0.1,localhost,label-studio
    ports: ["127.0.0.1:8080:8080"]
    volumes: [label-studio:/label-studio/data]
    healthcheck:
      test: [CMD, python3, -c, "import urllib.request; urllib.request.urlopen('http://127.0.0.1:8080/health')"]
      interval: 15s
      start_period: 120s

volumes:
  cache:
  database:
  label-studio:
  store:
