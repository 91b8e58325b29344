version: 1.0.0
title: Mailpit
description: Catches the mail that your applications send while you test them, and shows it
homepage: https://mailpit.axllent.org
tags: [mail, development]
image: ${{ image }}
options:
  image: axllent/mailpit:v1.30
  host: {description: "The name that the proxy serves its pages at, such as mail.example.com"}
  password: {type: password, pattern: "[A-Za-z0-9._~-]+", description: Of the user admin}
  volume: {type: volume, description: Where the mail is kept}
env:
  MP_DATABASE: /data/mailpit.db
  MP_UI_AUTH: admin:${{ password }}
  MP_SMTP_AUTH_ACCEPT_ANY: "1"
  MP_SMTP_AUTH_ALLOW_INSECURE: "1"
ports: [8025, 1025]
volumes:
  /data: ${{ volume }}
container:
  readinessProbe: {httpGet: {path: /readyz, port: 8025}}
service:
  routes:
  - {host: "${{ host }}", port: 8025}
provides:
  url: smtp://${{ self.host }}:1025
