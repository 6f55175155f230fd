# Three nodes on one PostgreSQL, on ports 7071 to 7073 of this machine. See docs/deployment.md.
services:
  postgres:
    image: postgres:18
    environment:
      POSTGRES_USER: millrace
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?choose a password for the database}
    command: [postgres, -c, max_wal_size=8GB, -c, shared_buffers=1GB]
    volumes: [postgres:/var/lib/postgresql]
    healthcheck:
      test: [CMD, pg_isready, -h, 127.0.0.1, -U, millrace]
      interval: 2s
      retries: 30
    restart: unless-stopped

  millrace:
    build: .
    environment:
      MILLRACE_DB: postgres://millrace@postgres/millrace
      PGPASSWORD: ${POSTGRES_PASSWORD}
    volumes:
      - { type: bind, source: ./millrace.yaml, target: /config/millrace.yaml, read_only: true }
    ports: ["127.0.0.1:7071-7073:7070"]
    deploy: { replicas: 3 }
    depends_on:
      postgres: { condition: service_healthy }
    stop_grace_period: 30s
    restart: unless-stopped

volumes:
  postgres:
