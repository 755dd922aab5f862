# The controller's settings. /usr/share/doc/rackvane/rackvane.yaml describes them all.
# Check them with: rackvane doctor --config /etc/rackvane/controller.yaml
state-dir: /var/lib/rackvane
tls: {cert: controller.pem, key: controller.key, ca: ca.pem}
users:
  - {name: admin, role: admin}
gnmi: {listen: ":9341"}
# On loopback the page has no login. Anywhere else it has TLS and the users above.
http: {listen: "127.0.0.1:8081"}
domains:
  # - {name: east, address: "collector.east.example.net:9340"}
