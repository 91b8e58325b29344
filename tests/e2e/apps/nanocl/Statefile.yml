ApiVersion: v0.14

Args:
- {Name: domain, Kind: String}
- {Name: word, Kind: String, Default: plain}

SubStates:
- Path: kitchen.yml
  Args: [{Name: dish, Value: ${{ Args.word }}}]

Cargoes:
- Name: waiter
  Replication: {Mode: UniqueByNodeNames, Names: [n1]}
  Container:
    Image: busybox:lab
    StopTimeout: 0
    Cmd:
    - sh
    - -c
    - |
      mkdir /tmp/cgi-bin
      printf '#!/bin/sh\necho; wget -qO- kitchen.global.c:9000' >/tmp/cgi-bin/ask
      chmod +x /tmp/cgi-bin/ask
      httpd -f -h /tmp

Jobs:
- Name: open
  Containers:
  - {Image: "busybox:lab", Cmd: [echo, first]}
  - {Image: "busybox:lab", Cmd: [echo, second]}

Resources:
- Name: ${{ Args.domain }}
  Kind: ncproxy.io/rule
  Data:
    Rules:
    - Domain: ${{ Args.domain }}
      Network: All
      Locations:
      - {Path: /, Target: {Key: waiter.global.c, Port: 80}}
      - {Path: /staff, AllowedIps: [192.0.2.1], Target: {Key: waiter.global.c, Port: 80}}
    - {Protocol: Tcp, Port: 9000, Network: Local, Target: {Key: kitchen.global.c, Port: 9000}}
- Name: names
  Kind: ncdns.io/rule
  Data:
    Entries: [{Name: supplier.example, IpAddress: 192.0.2.7}]
