# A Lakana instance for a team. `docker compose up --detach` starts it, and its secrets are in .env.
# Lakana's docs/operating/team.md covers set-up and upgrades, and backup.md there covers backups.

x-lakana: &lakana
  image: lakana:@VERSION@
  init: true
  restart: unless-stopped
  stop_grace_period: 40s # More than LAKANA_RUN__DRAIN_GRACE_SECONDS.
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  depends_on:
    postgres: {condition: service_healthy}
    s3: {condition: service_healthy}
  # The server and the workers share all settings. Add yours here.
  environment:
    LAKANA_DATA_DIR: /var/lib/lakana/instance
    XDG_CACHE_HOME: /var/lib/lakana/cache
    LAKANA_DATABASE__URL: postgresql://lakana:${BUNDLE_DATABASE_PASSWORD:?set it in .env}@postgres:5432/lakana
    LAKANA_STORAGE__ROOT: s3://lakana/warehouse
    LAKANA_SECRETS__MASTER_KEY: ${BUNDLE_MASTER_KEY:?set it in .env}
    LAKANA_SOURCES__ROOTS: s3://lakana/sources
    LAKANA_EXPORTS__ROOTS: s3://lakana/exports/{environment}
    LAKANA_QUERY_LIMITS__MEMORY_LIMIT: 2GiB # Of `mem_limit`; Python tasks have the rest.
    LAKANA_RUN__SERVER_URL: http://server:8765
    # Through Docker, even this machine's own clients don't come from loopback.
    LAKANA_SERVER__SQL_WITHOUT_TLS: "true"
    AWS_ENDPOINT_URL: http://s3:8333
    AWS_ACCESS_KEY_ID: ${BUNDLE_STORAGE_KEY_ID:?set it in .env}
    AWS_SECRET_ACCESS_KEY: ${BUNDLE_STORAGE_SECRET:?set it in .env}

services:
  server:
    <<: *lakana
    command: [lakana, server, start, --host, 0.0.0.0, --port, "8765", --sql-port, "5433", --no-worker]
    # Put a proxy with TLS in front before you widen either of these.
    ports: ["127.0.0.1:8765:8765", "127.0.0.1:5433:5433"]
    mem_limit: 3g
    volumes: ["server:/var/lib/lakana"]
    healthcheck:
      test: [CMD, curl, --fail, --silent, "http://127.0.0.1:8765/readyz"]
      interval: 10s
      retries: 12

  worker-1:
    <<: *lakana
    command: [lakana, worker, start, --jobs, "2"]
    mem_limit: 4g
    volumes: ["worker-1:/var/lib/lakana"]

  worker-2:
    <<: *lakana
    command: [lakana, worker, start, --jobs, "2"]
    mem_limit: 4g
    volumes: ["worker-2:/var/lib/lakana"]

  postgres:
    image: postgres:15
    restart: unless-stopped
    mem_limit: 1g
    environment:
      POSTGRES_USER: lakana
      POSTGRES_DB: lakana
      POSTGRES_PASSWORD: ${BUNDLE_DATABASE_PASSWORD:?set it in .env}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --port, "5432", --username, lakana]
      interval: 5s
      retries: 24

  # SeaweedFS asks for credentials on its S3 port alone, and Python tasks have the network. So it
  # gets no network, and `s3` relays that one port.
  storage:
    image: chrislusf/seaweedfs:4.18
    init: true
    restart: unless-stopped
    network_mode: none
    mem_limit: 2g
    entrypoint: [weed]
    command:
      - server
      - -dir=/data
      - -ip=127.0.0.1
      - -master.peers=none
      - -master.telemetry=false
      - -master.volumeSizeLimitMB=1024
      - -volume.max=0
      - -s3
      - -s3.localSocket=/run/storage/s3.sock
      - -s3.port.iceberg=0
    environment:
      AWS_ACCESS_KEY_ID: ${BUNDLE_STORAGE_KEY_ID:?set it in .env}
      AWS_SECRET_ACCESS_KEY: ${BUNDLE_STORAGE_SECRET:?set it in .env}
    volumes: ["storage:/data", "storage-socket:/run/storage"]

  # It also has rclone, which knows the store as `store:`.
  s3:
    image: lakana:@VERSION@
    build: @SOURCE@
    user: root # The socket is root's.
    init: true
    restart: unless-stopped
    mem_limit: 512m
    command:
      - socat
      - -b131072
      - TCP-LISTEN:8333,bind=0.0.0.0,fork,reuseaddr,nodelay,backlog=256
      - UNIX-CONNECT:/run/storage/s3.sock
    environment:
      RCLONE_CONFIG: /dev/null
      RCLONE_CONFIG_STORE_TYPE: s3
      RCLONE_CONFIG_STORE_PROVIDER: SeaweedFS
      RCLONE_CONFIG_STORE_ENDPOINT: http://s3:8333
      RCLONE_CONFIG_STORE_ACCESS_KEY_ID: ${BUNDLE_STORAGE_KEY_ID:?set it in .env}
      RCLONE_CONFIG_STORE_SECRET_ACCESS_KEY: ${BUNDLE_STORAGE_SECRET:?set it in .env}
    volumes: ["storage-socket:/run/storage", "./backup:/backup"]
    depends_on: [storage]
    healthcheck:
      # The first success makes the bucket.
      test: [CMD, rclone, mkdir, --retries=1, --low-level-retries=1, "store:lakana"]
      interval: 10s
      retries: 12

volumes:
  server:
  worker-1:
  worker-2:
  postgres:
  storage:
  storage-socket:
