# The collector's settings. /usr/share/doc/rackvane/rackvane.yaml describes them all.
# Check them with: rackvane doctor --config /etc/rackvane/collector.yaml
state-dir: /var/lib/rackvane
tls: {cert: collector.pem, key: collector.key, ca: ca.pem}
# Under a controller, add {name: controller, role: admin}.
users:
  - {name: admin, role: admin}
  - {name: viewer, password-file: viewer.password}
gnmi: {listen: ":9340"}
# The page and the metrics are for the users above. Off loopback they always have TLS.
http: {listen: "127.0.0.1:8080", login: true, plaintext: true}
domain: default
# Nodes that join are not listed. Others are, as {address: "gpu01:9339"}
# or {address: "leaf1:161", protocol: snmp, community: example}.
targets:
