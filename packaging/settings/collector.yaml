# The collector's settings. /usr/share/doc/rackvane/rackvane.yaml describes them all.
# Check them with: rackvane doctor --config /etc/rackvane/collector.yaml
state-dir: /var/lib/rackvane
tls: {cert: collector.pem, key: collector.key, ca: ca.pem}
users:
  - {name: admin, role: admin}
  - {name: controller, role: admin}
gnmi: {listen: ":9340"}
# On loopback the page has no login. Anywhere else it has TLS and the users above.
http: {listen: "127.0.0.1:8080"}
domain: default
targets:
  # - {address: "gpu01:9339"}
  # - {address: "leaf1:161", protocol: snmp, community: example}
