version: 1.0.0
title: MariaDB
description: A relational database that speaks MySQL's protocol, as one server with its data on one node
homepage: https://mariadb.org
tags: [database, sql, mysql]
image: ${{ image }}
options:
  image: mariadb:11.8
  database: {default: app, pattern: "[a-z_][a-z0-9_]*", once: true}
  user: {default: app, pattern: "[a-z_][a-z0-9_]*", once: true}
  password: {type: password, pattern: "[A-Za-z0-9._~-]+", once: true}
  rootPassword: {type: password, once: true}
  volume: {type: volume, description: Where the data is kept}
env:
  MARIADB_DATABASE: ${{ database }}
  MARIADB_USER: ${{ user }}
  MARIADB_PASSWORD: ${{ password }}
  MARIADB_ROOT_PASSWORD: ${{ rootPassword }}
  MARIADB_AUTO_UPGRADE: "1"
ports: [3306]
volumes:
  /var/lib/mysql: ${{ volume }}
container:
  # While it sets itself up it listens only on its socket. A bare connection would count toward max_connect_errors.
  readinessProbe:
    exec: {command: [sh, -c, 'MYSQL_PWD="$MARIADB_ROOT_PASSWORD" mariadb-admin --host=127.0.0.1 --user=root ping']}
    timeoutSeconds: 5
workload:
  stop: {timeout: 1m}
  backup:
    dump:
    - sh
    - -c
    - >-
      MYSQL_PWD="$MARIADB_ROOT_PASSWORD" exec mariadb-dump --user=root --all-databases --single-transaction --routines
      --events --flush-privileges
    load: [sh, -c, 'MYSQL_PWD="$MARIADB_ROOT_PASSWORD" exec mariadb --user=root']
provides:
  database: ${{ database }}
  user: ${{ user }}
  password: ${{ password }}
  url: mysql://${{ user }}:${{ password }}@${{ self.host }}:3306/${{ database }}
