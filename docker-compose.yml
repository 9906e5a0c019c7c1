# A team's server. docs/deployment.md says what to put in .env.
name: commonplace

x-service: &service
  restart: unless-stopped
  logging:
    driver: json-file
    options: { max-size: 10m, max-file: "5" }

x-app: &app
  <<: *service
  build: .
  init: true
  mem_limit: 1g
  env_file: .env
  environment:
    MEMORY_DATABASE_URL: postgresql://commonplace:${POSTGRES_PASSWORD:?Set it in .env}@postgres/commonplace
    MEMORY_BROKER_URL: redis://valkey
    MEMORY_SECRET_KEY: ${MEMORY_SECRET_KEY:?Set it in .env}
    # The host's proxy reaches the container from one of Docker's own networks.
    MEMORY_TRUSTED_PROXIES: ${MEMORY_TRUSTED_PROXIES:-172.16.0.0/12,192.168.0.0/16}
  volumes:
    - home:/data
  depends_on:
    migrate: { condition: service_completed_successfully }
    valkey: { condition: service_healthy }

services:
  postgres:
    <<: *service
    image: pgvector/pgvector:pg18
    command:
      - postgres
      - --shared_buffers=1GB
      - --maintenance_work_mem=512MB
      # Statements and the details of errors hold memory text.
      - --log_min_error_statement=panic
      - --log_error_verbosity=terse
    environment:
      POSTGRES_USER: commonplace
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set it in .env}
      POSTGRES_INITDB_ARGS: --encoding=UTF8 --locale=C --lc-ctype=C.UTF-8
    volumes:
      - postgres:/var/lib/postgresql
    mem_limit: 4g
    shm_size: 1g
    stop_grace_period: 1m
    healthcheck:
      # Over TCP, because the image's first start runs a temporary server on the socket.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=commonplace]
      interval: 5s
      start_period: 1m

  valkey:
    <<: *service
    image: valkey/valkey:8
    # Nothing is saved: the sweep makes up for lost messages.
    command: [valkey-server, --save, "", --maxmemory, 128mb]
    mem_limit: 256m
    healthcheck:
      test: [CMD, valkey-cli, ping]
      interval: 5s

  migrate:
    <<: *app
    command: [commonplace, migrate]
    restart: "no"
    depends_on:
      postgres: { condition: service_healthy }

  web:
    <<: *app
    ports:
      - 127.0.0.1:8000:8000
    healthcheck:
      test: [CMD, python, -c, "from urllib.request import urlopen; urlopen('http://127.0.0.1:8000/ready')"]
      interval: 10s
      start_period: 30s

  worker:
    <<: *app
    command: [celery, --app=memory_project, worker]
    stop_grace_period: 1m
    healthcheck:
      test: [CMD-SHELL, "celery --app=memory_project inspect ping --timeout=10 --destination=celery@$$(hostname)"]
      interval: 1m
      start_period: 30s

  sweep:
    <<: *app
    command: [celery, --app=memory_project, beat]
    mem_limit: 384m

volumes:
  home:
  postgres:
