version: 1.1.0
title: PostgreSQL
description: A relational database, as one server with its data on one node
tags: [database, sql]
image: ${{ image }}
options:
  image: {default: "postgres:17", description: Another major version cannot read this one's data}
  database: {default: app, pattern: "[a-z_][a-z0-9_]*", once: true}
  user: {default: app, pattern: "[a-z_][a-z0-9_]*", once: true}
  password: {type: password, pattern: "[A-Za-z0-9._~-]+", once: true}
  volume: {type: volume, description: Where the data is kept}
env:
  POSTGRES_DB: ${{ database }}
  POSTGRES_USER: ${{ user }}
  POSTGRES_PASSWORD: ${{ password }}
  PGDATA: /var/lib/postgresql/data/pgdata
ports: [5432]
volumes:
  /var/lib/postgresql/data: ${{ volume }}
container:
  # While it sets itself up it listens only on its socket.
  readinessProbe: {exec: {command: [pg_isready, --host=127.0.0.1]}, timeoutSeconds: 5}
workload:
  stop: {timeout: 1m}
  backup:
    # Uncompressed, so that restic can store only what has changed.
    dump: [sh, -c, 'exec pg_dumpall --username="$POSTGRES_USER" --clean --if-exists']
    # A role cannot drop or make itself, so those two lines are left out. Any other error fails the restore.
    load:
    - sh
    - -c
    - >-
      awk -v me="$POSTGRES_USER" 'past {print; next} /^-- Databases$/ {past = 1} {bare = $0; gsub(/"/, "", bare)}
      bare != "DROP ROLE IF EXISTS " me ";" && bare != "CREATE ROLE " me ";"' |
      psql --username="$POSTGRES_USER" --dbname=postgres --no-psqlrc --quiet --set=ON_ERROR_STOP=1 >/dev/null
provides:
  database: ${{ database }}
  user: ${{ user }}
  password: ${{ password }}
  url: postgres://${{ user }}:${{ password }}@${{ self.host }}:5432/${{ database }}?sslmode=disable
