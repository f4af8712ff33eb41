# Two nodes on one PostgreSQL. See docs/operations.md.
x-node: &node
  build: .
  environment:
    AGENT_MEMORY_DATABASE_URL: postgresql://postgres@database/postgres
    PGPASSWORD: ${POSTGRES_PASSWORD:?set it to a password of your choice}
  depends_on:
    database: {condition: service_healthy}
  restart: unless-stopped
  stop_grace_period: 15s

services:
  node-a:
    <<: *node
    ports: ["127.0.0.1:9926:9926"]
  node-b:
    <<: *node
    ports: ["127.0.0.1:9927:9926"]
  database:
    # The Debian release is named, since another can sort text differently and spoil the indexes of a volume.
    image: postgres:18-bookworm
    command: [postgres, -c, shared_buffers=1GB]
    shm_size: 1gb
    environment:
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it to a password of your choice}
    volumes: ["database:/var/lib/postgresql"]
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=postgres]
      interval: 2s
      retries: 30
    restart: unless-stopped

volumes:
  database:
