# One service on 127.0.0.1:8000:        docker compose up
# Two replicas on 127.0.0.1:8001-8002:  docker compose --profile replicas up replica worker

x-linclf: &linclf
  build: .
  init: true
  read_only: true
  cap_drop: [ALL]
  restart: unless-stopped
  # Requests drain first, then the worker hands back its jobs.
  stop_grace_period: 45s

x-shared: &shared
  <<: *linclf
  profiles: [replicas]
  depends_on:
    postgres: {condition: service_healthy}
    s3: {condition: service_healthy}
  environment:
    LINCLF_API_KEY: ${LINCLF_API_KEY:-}
    LINCLF_PREDICT_KEY: ${LINCLF_PREDICT_KEY:-}
    LINCLF_EMBEDDED_WORKER: "false"
    LINCLF_DATABASE_URL: postgresql://linclf@postgres/linclf
    # Apart from the URL, so that it may hold any character.
    PGPASSWORD: ${BACKING_PASSWORD:-linclf}
    LINCLF_STORAGE_URL: s3://linclf/files
    AWS_ENDPOINT_URL: http://s3:8333
    AWS_ACCESS_KEY_ID: linclf
    AWS_SECRET_ACCESS_KEY: ${BACKING_PASSWORD:-linclf}

services:
  linclf:
    <<: *linclf
    ports: ["127.0.0.1:8000:8000"]
    environment:
      LINCLF_API_KEY: ${LINCLF_API_KEY:-}
      LINCLF_PREDICT_KEY: ${LINCLF_PREDICT_KEY:-}
    volumes: ["data:/data"]

  replica:
    <<: *shared
    ports: ["127.0.0.1:8001-8002:8000"]
    deploy: {replicas: 2}

  worker:
    <<: *shared
    command: [worker]
    healthcheck: {disable: true}
    deploy: {replicas: 2}

  # These two publish no port, so only the services above can reach them.
  postgres:
    image: postgres:15
    profiles: [replicas]
    restart: unless-stopped
    environment:
      POSTGRES_USER: linclf
      POSTGRES_PASSWORD: ${BACKING_PASSWORD:-linclf}
    healthcheck:
      test: [CMD, pg_isready, -h, 127.0.0.1, -U, linclf]
      interval: 3s
      retries: 20
    volumes: ["postgres:/var/lib/postgresql/data"]

  s3:
    image: chrislusf/seaweedfs:4.18
    profiles: [replicas]
    restart: unless-stopped
    command: [server, -s3, -dir=/data, -master.telemetry=false]
    environment:
      AWS_ACCESS_KEY_ID: linclf
      AWS_SECRET_ACCESS_KEY: ${BACKING_PASSWORD:-linclf}
    healthcheck:
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:8333/healthz"]
      interval: 3s
      retries: 40
    volumes: ["s3:/data"]

volumes:
  data:
  postgres:
  s3:
