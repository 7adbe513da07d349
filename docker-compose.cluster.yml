# API replicas and training workers that share only PostgreSQL, behind one proxy.
# Needs Compose 2.23.1 or later. Keep both secrets: every later command asks for them,
# and the database holds on to the password that it first started with.
#
#   export POSTGRES_PASSWORD=$(openssl rand -hex 24) STUMPBOOST_API_KEYS=$(openssl rand -hex 24)
#   docker compose -f docker-compose.cluster.yml up -d --build --scale api=3 --scale worker=2

name: stumpboost-cluster

x-service: &service
  restart: unless-stopped
  # Requests and jobs in hand get 25 s to finish.
  stop_grace_period: 35s
  logging:
    driver: json-file
    options: {max-size: 10m, max-file: "5"}

x-store: &store
  STUMPBOOST_DATABASE_URL: postgresql://stumpboost@postgres/stumpboost
  STUMPBOOST_ROOT_PATH: ${STUMPBOOST_ROOT_PATH:-}
  # Apart from the URL, where some characters would need escaping.
  PGPASSWORD: &password ${POSTGRES_PASSWORD:?choose a password for the database}

x-stumpboost: &stumpboost
  <<: *service
  build: .
  # Reaps the children of a training process that was killed.
  init: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  depends_on:
    postgres: {condition: service_healthy}
  deploy:
    replicas: 2

services:
  postgres:
    <<: *service
    image: postgres:17
    # Each replica and worker may hold 15 connections; the default allows 100 in all.
    command: [postgres, -c, max_connections=300]
    environment:
      POSTGRES_USER: stumpboost
      POSTGRES_PASSWORD: *password
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, since the server that sets up a new volume answers on its socket alone.
      test: [CMD, pg_isready, -q, -h, 127.0.0.1, -U, stumpboost]
      interval: 2s
      start_period: 60s

  api:
    <<: *stumpboost
    command: [serve, --no-worker]
    environment:
      <<: *store
      STUMPBOOST_API_KEYS: ${STUMPBOOST_API_KEYS:?choose a key for the replicas to share}
      STUMPBOOST_READ_KEYS: ${STUMPBOOST_READ_KEYS:-}
      STUMPBOOST_ALLOWED_ORIGINS: ${STUMPBOOST_ALLOWED_ORIGINS:-}

  worker:
    <<: *stumpboost
    command: [worker]
    environment: *store
    # The image's check asks over HTTP, which a worker does not speak.
    healthcheck:
      disable: true

  proxy:
    <<: *service
    image: caddy:2.11
    ports:
      - 127.0.0.1:${STUMPBOOST_PORT:-8000}:8000
    configs:
      - {source: caddyfile, target: /etc/caddy/Caddyfile}
    depends_on:
      api: {condition: service_healthy}

configs:
  caddyfile:
    # By default Caddy keeps Host with its port, which the origin check compares, sets
    # X-Forwarded-Proto, streams bodies of any size, and waits as long as training takes.
    content: |
      {
        admin off
      }
      :8000 {
        reverse_proxy {
          dynamic a api 8000 {
            refresh 2s
          }
          lb_policy round_robin
          # A request that finds its replica gone moves on to the next.
          lb_try_duration 10s
          transport http {
            dial_timeout 1s
            # Below the API's 75 s, so that no request goes down a connection that is closing.
            keepalive 60s
          }
        }
      }

volumes:
  postgres:
