ApiVersion: v0.14

Args: [{Name: dish, Kind: String}]

Secrets:
- Name: env.menu
  Kind: nanocl.io/env
  Data:
  - DISH=${{ Args.dish }}

Cargoes:
- Name: kitchen
  Replication: {Mode: StaticByNodeNames, Number: 1, names: [n2, n3]}
  Secrets: [env.menu]
  Container:
    Image: busybox:lab
    StopTimeout: 0
    Cmd: [sh, -c, 'printf %s "$DISH" >/tmp/index.html; httpd -f -p 9000 -h /tmp']
