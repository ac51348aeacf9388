# Its settings come from docker/.env, which docs/deployment.md shows how to write.
name: conceptlearner

x-app: &app
  build:
    context: ..
    dockerfile: docker/Dockerfile
    target: cpu
    args:
      TORCH_INDEX: ${CPU_TORCH_INDEX:-}
  environment: &environment
    CL_DATABASE_URL: postgresql://conceptlearner:${POSTGRES_PASSWORD:?set it in docker/.env}@postgres:5432/conceptlearner
    CL_BROKER_URL: redis://:${BROKER_PASSWORD:?set it in docker/.env}@broker:6379/0
  volumes:
    - data:/data
    - type: bind
      source: ${PHOTOS:?set it in docker/.env to the folder of your photos}
      target: /photos
      read_only: true
  depends_on:
    migrate:
      condition: service_completed_successfully
    broker:
      condition: service_healthy
  init: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-worker: &worker
  <<: *app
  restart: unless-stopped
  shm_size: 1gb
  # Time to finish the task in hand. One that is cut off is done again by another worker.
  stop_grace_period: 2m
  healthcheck:
    test: [CMD, conceptlearner, worker, --check]
    interval: 30s
    timeout: 20s
    start_period: 1m

services:
  postgres:
    image: pgvector/pgvector:pg17
    command:
      - postgres
      - --shared_buffers=2GB
      - --effective_cache_size=${POSTGRES_CACHE:-4GB}
      - --max_wal_size=4GB
      - --work_mem=64MB
      - --random_page_cost=1.1
      - --jit=off
    environment:
      POSTGRES_USER: conceptlearner
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in docker/.env}
    # A parallel index build keeps its graph here, and takes up to effective_cache_size for it.
    shm_size: ${POSTGRES_SHM:-5gb}
    volumes:
      - postgres:/var/lib/postgresql/data
    restart: unless-stopped
    healthcheck:
      # Over TCP, which stays closed while the image sets up a new database.
      test: [CMD, pg_isready, --host=127.0.0.1, --port=5432, --username=conceptlearner]
      interval: 5s
      start_period: 2m

  broker:
    image: valkey/valkey:8
    # It saves nothing: the database knows what is left to do.
    command: [valkey-server, --save, "", --requirepass, "${BROKER_PASSWORD:?set it in docker/.env}"]
    environment:
      REDISCLI_AUTH: ${BROKER_PASSWORD:?set it in docker/.env}
    restart: unless-stopped
    healthcheck:
      test: [CMD, valkey-cli, -e, -p, "6379", ping]
      interval: 5s

  migrate:
    <<: *app
    command: [db, upgrade]
    depends_on:
      postgres:
        condition: service_healthy

  # Beside GPU workers, set WORKER_QUEUE=cpu, so that all images are left to them.
  worker:
    <<: *worker
    command: [worker, --queue, cpu, --queue, "${WORKER_QUEUE:-gpu}"]

  gpu-worker:
    <<: *worker
    profiles: [gpu]
    build:
      context: ..
      dockerfile: docker/Dockerfile
      target: cuda
    command: [worker, --queue, gpu]
    deploy:
      resources:
        reservations:
          devices:
            - driver: nvidia
              count: 1
              capabilities: [gpu]

  web:
    <<: *app
    command: [serve, --host, 0.0.0.0, --port, "8765", --allow-host, localhost, --allow-host, 127.0.0.1]
    environment:
      <<: *environment
      CL_WEB_TOKEN: ${CL_WEB_TOKEN:?set it in docker/.env}
    ports:
      - 127.0.0.1:8765:8765
    restart: unless-stopped
    healthcheck:
      test:
        - CMD
        - python
        - -c
        - import urllib.request as web; web.urlopen('http://127.0.0.1:8765/healthz')
      interval: 30s
      start_period: 1m

  # For one-off commands: docker compose run --rm cli learn /photos
  cli:
    <<: *app
    profiles: [cli]

volumes:
  postgres:
  # Downloaded models, and caches that can be deleted.
  data:
