# The controller's settings. /usr/share/doc/rackvane/rackvane.yaml describes them all.
# Check them with: rackvane doctor --config /etc/rackvane/controller.yaml
state-dir: /var/lib/rackvane
tls: {cert: controller.pem, key: controller.key, ca: ca.pem}
users:
  - {name: admin, role: admin}
  - {name: viewer, password-file: viewer.password}
gnmi: {listen: ":9341"}
# The page and the metrics are for the users above. Off loopback they always have TLS.
http: {listen: "127.0.0.1:8081", login: true, plaintext: true}
domains:
  # - {name: east, address: "collector.east.example.net:9340"}
