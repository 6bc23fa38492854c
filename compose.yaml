# Two web processes behind a proxy, two workers, PostgreSQL and Redis. See docs/scaling.md.
name: stilltrue

x-stilltrue: &stilltrue
  build: .
  init: true
  restart: unless-stopped
  read_only: true
  tmpfs: [/tmp, "/var/lib/stilltrue:uid=10001,mode=0700"]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  # Any other STILLTRUE_ variable, and the checkers' secrets.
  env_file: [{ path: .env, required: false }]
  environment:
    DATABASE_URL: postgres://stilltrue:${POSTGRES_PASSWORD:?see docs/scaling.md}@postgres:5432/stilltrue
    REDIS_URL: redis://:${REDIS_PASSWORD:?see docs/scaling.md}@redis:6379/0
    STILLTRUE_SECRET_KEY: ${STILLTRUE_SECRET_KEY:?see docs/scaling.md}
    STILLTRUE_URL: ${STILLTRUE_URL:-http://localhost:${PORT:-8000}}
    STILLTRUE_PROXIES: &subnet ${SUBNET:-172.30.83.0/24}
  depends_on:
    postgres: { condition: service_healthy }

services:
  proxy:
    image: nginx:stable-alpine
    restart: unless-stopped
    ports: ["127.0.0.1:${PORT:-8000}:8080"]
    volumes: ["./deploy/proxy.conf:/etc/nginx/conf.d/default.conf:ro"]
    depends_on:
      web: { condition: service_healthy }

  web:
    <<: *stilltrue
    command: [serve, --host, 0.0.0.0, --no-demo]
    deploy: { replicas: 2 }
    stop_grace_period: 15s

  worker:
    <<: *stilltrue
    command: [worker]
    deploy: { replicas: 2 }
    healthcheck: { disable: true } # It has no port. `doctor` says whether any is running.
    stop_grace_period: 30s # It finishes the checks that it has begun.

  postgres:
    image: postgres:17
    restart: unless-stopped
    command: [postgres, --max_connections=350]
    environment:
      POSTGRES_USER: stilltrue
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?see docs/scaling.md}
    volumes: ["postgres:/var/lib/postgresql/data"]
    shm_size: 256mb
    healthcheck:
      # Over TCP, since the server that sets up a new volume listens only on its socket.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=stilltrue]
      interval: 2s
      start_period: 2m
    stop_grace_period: 1m

  redis:
    image: redis:7-alpine
    restart: unless-stopped
    # It holds nothing that matters, so it saves nothing.
    command: [redis-server, --save, "", --requirepass, "${REDIS_PASSWORD:?see docs/scaling.md}"]

networks:
  default:
    ipam: { config: [{ subnet: *subnet }] }

volumes:
  postgres:
