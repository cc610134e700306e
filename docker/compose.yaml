# A public site. Copy env.example to .env and fill it in; docs/operators/operating.md has the steps.
name: editrank

x-service: &service
  restart: unless-stopped
  security_opt: ["no-new-privileges:true"]
  logging: {driver: local}

x-site: &site
  EDITRANK_URL: https://${DOMAIN:?name the site's domain in .env}
  DATABASE_URL: postgres://editrank:${POSTGRES_PASSWORD:?set it in .env}@${SERVER:-postgres}:5432/editrank
  CELERY_BROKER_URL: redis://:${REDIS_PASSWORD:?set it in .env}@${SERVER:-redis}:6379/0
  EDITRANK_S3_URL: http://${SERVER:-s3}:8333
  EDITRANK_S3_BUCKET: editrank
  AWS_ACCESS_KEY_ID: editrank
  AWS_SECRET_ACCESS_KEY: ${S3_PASSWORD:?set it in .env}

x-worker: &worker
  <<: *service
  build: {context: .., dockerfile: docker/Dockerfile, target: worker}
  init: true
  env_file: [{path: .env, required: false}]
  environment: *site
  volumes: ["worker:/data"]
  stop_grace_period: 1m

services:
  proxy:
    <<: *service
    image: caddy:2.11-alpine
    user: "1000:1000"
    environment: {DOMAIN: "${DOMAIN}"}
    ports: ["80:80", "443:443"]
    volumes: ["./Caddyfile:/etc/caddy/Caddyfile:ro", "proxy:/data"]
    healthcheck:
      test: [CMD, wget, -qO/dev/null, "http://127.0.0.1:2019/config/"]

  web:
    <<: *service
    build: {context: .., dockerfile: docker/Dockerfile, target: web}
    init: true
    env_file: [{path: .env, required: false}]
    environment:
      <<: *site
      EDITRANK_SECRET_KEY: ${EDITRANK_SECRET_KEY:?set it in .env}
      EDITRANK_WORKER_JUDGES: none
    volumes: ["web:/data"]
    stop_grace_period: 15s
    depends_on:
      postgres: {condition: service_healthy}
      redis: {condition: service_healthy}
      s3: {condition: service_healthy}

  cpu-worker:
    <<: *worker
    profiles: [cpu]

  gpu-worker:
    <<: *worker
    profiles: [gpu]
    deploy:
      resources:
        reservations:
          devices: [{driver: nvidia, device_ids: ["${GPU:-0}"], capabilities: [gpu]}]

  postgres:
    <<: *service
    image: postgres:17-alpine
    user: postgres
    environment: {POSTGRES_USER: editrank, POSTGRES_PASSWORD: "${POSTGRES_PASSWORD}"}
    ports: ["${PRIVATE_ADDRESS:-127.0.0.1}:5432:5432"]
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=editrank]
      interval: 5s
      start_period: 60s

  redis: # it holds nothing that must be kept
    <<: *service
    image: redis:8-alpine
    user: redis
    command: [redis-server, --save, "", --requirepass, "${REDIS_PASSWORD}"]
    environment: {REDISCLI_AUTH: "${REDIS_PASSWORD}"}
    ports: ["${PRIVATE_ADDRESS:-127.0.0.1}:6379:6379"]
    healthcheck:
      test: [CMD-SHELL, "redis-cli ping | grep -q PONG"]
      interval: 5s

  s3: # its entry point hands the volume to the user seaweed, and becomes that user
    <<: *service
    image: chrislusf/seaweedfs:4.18
    command:
      - server
      - -dir=/data
      - -ip=127.0.0.1
      - -ip.bind=127.0.0.1
      - -master.volumePreallocate=false
      - -master.volumeSizeLimitMB=1024
      - -volume.max=10000
      - -s3
      - -s3.ip.bind=0.0.0.0
      - -s3.port.iceberg=0
    environment: {AWS_ACCESS_KEY_ID: editrank, AWS_SECRET_ACCESS_KEY: "${S3_PASSWORD}"}
    ports: ["${PRIVATE_ADDRESS:-127.0.0.1}:8333:8333"]
    volumes: ["s3:/data"]
    healthcheck:
      test: [CMD, wget, -qO/dev/null, "http://127.0.0.1:8333/healthz"]
      interval: 5s
      start_period: 60s

volumes: {postgres: {}, proxy: {}, s3: {}, web: {}, worker: {}}
