# How the unit rackvane-slurm reaches the collector; see /usr/share/doc/rackvane/slurm.md.
# Check it with: rackvane doctor client --config /etc/rackvane/slurm.yaml
server: localhost:9340
tls: {cert: slurm.pem, key: slurm.key, ca: ca.pem}
