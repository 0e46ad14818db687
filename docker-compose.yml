# docs/operating/deploying.md explains this file. Your own settings go in .env, beside it.
name: psychlab

x-app: &app
  build: { context: ., target: web }
  restart: unless-stopped
  init: true
  environment:
    PSYCHLAB_HOME: /data
    DATABASE_URL: postgres://psychlab@postgres:5432/postgres
    DATABASE_PASSWORD_FILE: /secrets/postgres
    REDIS_URL: redis://redis:6379/0
    REDIS_PASSWORD_FILE: /secrets/redis
  env_file: [{ path: .env, required: false }]
  volumes: [home:/data, secrets:/secrets:ro]
  depends_on:
    migrate: { condition: service_completed_successfully }
    redis: { condition: service_healthy }

x-celery: &celery
  <<: *app
  healthcheck:
    test: celery --app psychlab inspect ping --timeout 20 --destination "celery@$$(hostname)"
    interval: 2m
    timeout: 1m
    start_period: 1m

services:
  secrets:
    image: postgres:15-bookworm
    command:
      - sh
      - -c
      - >-
        for name in postgres redis; do
        [ -s /secrets/$$name ] || od -An -N24 -tx1 /dev/urandom | tr -d ' \n' > /secrets/$$name;
        done
    volumes: [secrets:/secrets]

  postgres:
    image: postgres:15-bookworm
    restart: unless-stopped
    command: [postgres, -c, max_connections=200, -c, shared_buffers=512MB]
    shm_size: 256m
    environment:
      POSTGRES_USER: psychlab
      POSTGRES_DB: postgres
      POSTGRES_PASSWORD_FILE: /secrets/postgres
    volumes: [database:/var/lib/postgresql/data, secrets:/secrets:ro]
    depends_on:
      secrets: { condition: service_completed_successfully }
    healthcheck:
      test: pg_isready --host 127.0.0.1 --port 5432 --username psychlab --dbname postgres
      interval: 5s
      start_period: 5m

  # It carries only job ids, which beat sends again, so it keeps nothing.
  redis:
    image: redis:7
    restart: unless-stopped
    user: redis
    command:
      - sh
      - -c
      - exec redis-server --bind 0.0.0.0 --port 6379 --save '' --requirepass "$$(cat /secrets/redis)"
    volumes: [secrets:/secrets:ro]
    depends_on:
      secrets: { condition: service_completed_successfully }
    healthcheck:
      test: REDISCLI_AUTH="$$(cat /secrets/redis)" redis-cli -p 6379 ping | grep PONG
      interval: 5s

  migrate:
    <<: *app
    restart: "no"
    command: psychlab migrate
    depends_on:
      postgres: { condition: service_healthy }

  web:
    <<: *app
    command: psychlab serve --host 0.0.0.0 --port 8000
    ports: ["127.0.0.1:8000:8000"]
    healthcheck:
      test: curl --fail --silent http://127.0.0.1:8000/healthz
      interval: 10s
      start_period: 1m

  beat:
    <<: *app
    command: celery --app psychlab beat
    healthcheck:
      test: curl --fail --silent --header Host:localhost http://web:8000/healthz/jobs
      start_period: 2m

  payer:
    <<: *celery
    command: celery --app psychlab worker --queues default --concurrency 1

  renderer:
    <<: *celery
    build: { context: ., target: worker }
    command: celery --app psychlab worker --queues render --concurrency 2

  simulator: &simulator
    <<: *celery
    build: { context: ., target: worker }
    command: celery --app psychlab worker --queues gpu --concurrency 1

  gpu:
    <<: *simulator
    profiles: [gpu]
    deploy:
      resources:
        reservations:
          devices: [{ driver: nvidia, count: 1, capabilities: [gpu] }]

  # It fails `up` if Caddy would listen on a port that is not published.
  address:
    image: caddy:2
    profiles: [https]
    command:
      - sh
      - -c
      - >-
        echo "$$PSYCHLAB_URL" | grep -Eiqx ' *(https://[^:/]+(:443)?|http://[^:/]+(:80)?)/* *' || {
        echo "PSYCHLAB_URL is $$PSYCHLAB_URL. With the profile https it must be like
        https://lab.example.org, with no port or path." >&2; exit 1; }
    environment:
      PSYCHLAB_URL: &address ${PSYCHLAB_URL:-https://localhost}

  caddy:
    image: caddy:2
    profiles: [https]
    restart: unless-stopped
    # Caddy would take a final slash for the one path to serve.
    command:
      - sh
      - -c
      - >-
        export PSYCHLAB_URL="$$(echo $$PSYCHLAB_URL | tr '[:upper:]' '[:lower:]' | sed 's:/*$$::')";
        exec caddy run --config /etc/caddy/Caddyfile
    environment:
      PSYCHLAB_URL: *address
      UPSTREAM: web:8000
      XDG_DATA_HOME: /certificates
    ports: ["80:80", "443:443"]
    volumes: [./Caddyfile:/etc/caddy/Caddyfile:ro, certificates:/certificates]
    depends_on:
      address: { condition: service_completed_successfully }
      web: { condition: service_healthy }
    healthcheck:
      test: wget --quiet -O - http://127.0.0.1:2020/

volumes:
  home:
  database:
  secrets:
  certificates:
