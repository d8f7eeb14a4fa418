# A lab's server on one machine. docs/operations.md explains it.
#
#   echo "DIRICHLENS_INITIAL_TOKEN=$(openssl rand -hex 24)" >> .env
#   echo "SERVICES_PASSWORD=$(openssl rand -hex 24)" >> .env
#   docker compose up --build --detach --scale worker=4
name: dirichlens

x-settings: &settings
  DIRICHLENS_DATABASE_URL: postgresql://dirichlens:${SERVICES_PASSWORD:?put letters and digits in .env}@postgres:5432/dirichlens
  DIRICHLENS_REDIS_URL: redis://:${SERVICES_PASSWORD}@redis:6379/0
  DIRICHLENS_STORAGE_URL: s3://dirichlens
  DIRICHLENS_STORAGE_OPTIONS: '{"endpoint_url": "http://s3:8333", "key": "dirichlens", "secret": "${SERVICES_PASSWORD}"}'
  DIRICHLENS_LOG_FORMAT: ${DIRICHLENS_LOG_FORMAT:-json}
  DIRICHLENS_LOG_LEVEL: ${DIRICHLENS_LOG_LEVEL:-info}

x-service: &service
  restart: unless-stopped
  logging:
    driver: local

x-dirichlens: &dirichlens
  <<: *service
  build: .
  init: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  # Any other DIRICHLENS_* setting can go in .env.
  env_file:
    - path: .env
      required: false
  environment: *settings
  depends_on:
    migrate:
      condition: service_completed_successfully

x-worker: &worker
  <<: *dirichlens
  # Only caches are kept here, and workers on one machine can share them.
  volumes: ["worker:/data"]
  healthcheck:
    test: [CMD, dirichlens, check, --worker]
    interval: 60s
    start_period: 60s

services:
  api:
    <<: *dirichlens
    command: [serve, --host, 0.0.0.0, --port, "8000", --workers, "0"]
    environment:
      <<: *settings
      DIRICHLENS_REQUIRE_TOKEN: "true"
      DIRICHLENS_INITIAL_TOKEN: ${DIRICHLENS_INITIAL_TOKEN:?put a secret of at least 32 characters in .env}
    # Plain HTTP carries tokens in the clear, and Docker's published ports bypass most firewalls.
    ports: ["${API_ADDRESS:-127.0.0.1:8000}:8000"]
    volumes: ["api:/data"]
    healthcheck:
      test: [CMD, python, -c, "import http.client as h; c = h.HTTPConnection('127.0.0.1:8000'); c.request('GET', '/api/v1/ready'); exit(c.getresponse().status != 200)"]
      interval: 10s
      start_period: 60s

  worker:
    <<: *worker
    # Without a GPU these train the networks too. With the gpu profile, set WORKER_QUEUES=cpu.
    command: [worker, --queues, "${WORKER_QUEUES:-cpu,gpu}"]

  gpu-worker:
    <<: *worker
    profiles: [gpu]
    # It starts one process for each GPU, so this service is never scaled.
    command: [worker, --queues, gpu]
    deploy:
      resources:
        reservations:
          devices:
            - driver: nvidia
              count: all
              capabilities: [gpu]

  migrate:
    <<: *dirichlens
    command: [migrate]
    restart: "no"
    volumes: ["api:/data"]
    depends_on:
      postgres:
        condition: service_healthy
      redis:
        condition: service_healthy
      s3:
        condition: service_healthy

  postgres:
    <<: *service
    image: postgres:15
    user: postgres
    environment:
      POSTGRES_USER: dirichlens
      POSTGRES_PASSWORD: ${SERVICES_PASSWORD}
    command: [postgres, -c, max_connections=300]
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      # Over TCP, because the server that initialises the database listens only on a socket.
      test: [CMD, pg_isready, --host=127.0.0.1, --port=5432, --username=dirichlens]
      interval: 5s
      start_period: 60s

  redis:
    <<: *service
    image: redis:7
    user: redis
    # It carries only wake-ups, so it keeps nothing.
    command: [redis-server, --save, "", --requirepass, "${SERVICES_PASSWORD}"]
    environment:
      REDISCLI_AUTH: ${SERVICES_PASSWORD}
    healthcheck:
      test: [CMD-SHELL, "redis-cli -p 6379 ping | grep -q PONG"]
      interval: 5s

  s3:
    <<: *service
    # The image drops root by itself. Only the S3 port, which checks keys, listens beyond the container.
    image: chrislusf/seaweedfs:4.18
    command:
      - server
      - -dir=/data
      - -ip=127.0.0.1
      - -ip.bind=127.0.0.1
      - -volume.max=0
      - -master.volumeSizeLimitMB=256
      - -master.volumePreallocate=false
      - -master.telemetry=false
      - -s3
      - -s3.ip.bind=0.0.0.0
      - -s3.port.iceberg=0
    environment:
      AWS_ACCESS_KEY_ID: dirichlens
      AWS_SECRET_ACCESS_KEY: ${SERVICES_PASSWORD}
    volumes: ["s3:/data"]
    stop_grace_period: 40s
    healthcheck:
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:8333/healthz"]
      interval: 5s
      start_period: 60s

volumes:
  api:
  worker:
  postgres:
  s3:
