# The agent's settings. /usr/share/doc/rackvane/rackvane.yaml describes them all.
# Check them with: rackvane doctor --config /etc/rackvane/agent.yaml
state-dir: /var/lib/rackvane
tls: {cert: agent.pem, key: agent.key, ca: ca.pem}
users:
  - {name: collector, role: admin}
  - {name: admin, role: admin}
gnmi: {listen: ":9339"}
lldp:
  # Containers need not hear the node's capacity.
  interfaces: ["!veth*", "!cali*", "!lxc*"]
