# One machine, with the store in a volume:
#
#   docker compose up --build --wait
#   docker compose exec stumpboost stumpboost key

services:
  stumpboost:
    build: .
    ports:
      - 127.0.0.1:${STUMPBOOST_PORT:-8000}:8000
    environment:
      # Empty counts as unset, and with no keys the server makes one.
      STUMPBOOST_API_KEYS: ${STUMPBOOST_API_KEYS:-}
      STUMPBOOST_READ_KEYS: ${STUMPBOOST_READ_KEYS:-}
      STUMPBOOST_ROOT_PATH: ${STUMPBOOST_ROOT_PATH:-}
      STUMPBOOST_ALLOWED_ORIGINS: ${STUMPBOOST_ALLOWED_ORIGINS:-}
    volumes:
      - data:/data
    # Reaps the children of a training process that was killed.
    init: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    restart: unless-stopped
    # The API drains for up to 25 s, and then the job in hand for as long.
    stop_grace_period: 60s
    logging:
      driver: json-file
      options: {max-size: 10m, max-file: "5"}

volumes:
  data:
