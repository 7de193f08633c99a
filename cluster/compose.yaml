# Three nodes with TLS and passwords on one machine. It needs Docker Engine 26, for volumes' subpaths.
#
#   docker compose run --build --rm administrator     once: makes the certificates and the first password
#   docker compose up --detach --wait
#   docker compose run --rm administrator cluster status cluster
#   docker compose run --rm --entrypoint cat administrator cluster/admin.password
#   docker compose cp n1:/etc/stipple/authority.crt .
#
# The console is then at https://localhost:27017/, for the user admin.
name: stipple

x-node: &node
  image: stipple
  pull_policy: never
  restart: on-failure
  stop_grace_period: 30s
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  ulimits:
    nofile: 65536

services:
  # Its volume alone has the authority's key. Each node sees only its own folder of it.
  administrator:
    image: stipple
    build: { context: .., dockerfile: cluster/Dockerfile }
    profiles: [administrator]
    command: [cluster, init, cluster, --hosts, "n1,n2,n3"]
    healthcheck: { disable: true }
    volumes: ["administrator:/var/lib/stipple"]
  n1:
    <<: *node
    ports: ["127.0.0.1:27017:27017"]
    volumes:
      - n1:/var/lib/stipple
      - { type: volume, source: administrator, target: /etc/stipple, read_only: true, volume: { subpath: cluster/hosts/n1 } }
  n2:
    <<: *node
    ports: ["127.0.0.1:27018:27017"]
    volumes:
      - n2:/var/lib/stipple
      - { type: volume, source: administrator, target: /etc/stipple, read_only: true, volume: { subpath: cluster/hosts/n2 } }
  n3:
    <<: *node
    ports: ["127.0.0.1:27019:27017"]
    volumes:
      - n3:/var/lib/stipple
      - { type: volume, source: administrator, target: /etc/stipple, read_only: true, volume: { subpath: cluster/hosts/n3 } }

volumes:
  administrator:
  n1:
  n2:
  n3:
