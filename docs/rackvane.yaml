# Every setting of every role and of the client commands. A role ignores the others' settings.
#
# Values are the defaults, but for those marked "e.g." and the items of lists, which are examples.
# Copy only what you change. Paths are relative to this file. settings.md tells how settings are given.

# ---- Every role

state-dir: /var/lib/rackvane        # e.g.; default: FILE.state beside FILE.yaml. Each role takes a folder in it.
log:
  level: info                       # debug, info, warn or error
  format: text                      # or json
tls:                                # the identity as server and as client; 'rackvane pki' makes it
  cert: pki/node.pem                # e.g.
  key: pki/node.key                 # e.g.
  ca: pki/ca.pem                    # e.g.; without it, the system's authorities vouch for servers and none for clients
  target-ca: ""                     # more authorities, which vouch for gNMI targets and for nobody else
users:                              # of gNMI, NETCONF and HTTP; with none, nobody gets in
  - {name: collector, role: admin}  # by a certificate's common name; the default role is reader
  - {name: nms, password: example}
  - name: sdn
    password-file: sdn.password
    authorized-keys: []             # for NETCONF: lines as in an SSH .pub file

# A listener with no address is off.
gnmi:
  listen: ":9339"                   # e.g.
netconf:
  listen: ":8830"                   # e.g.
  host-key-file: ""                 # an SSH private key; default: one is made, and kept in state-dir
  schema-dir: ""                    # where get-schema finds the IETF's modules
  idle-timeout: 10m
http:
  listen: "127.0.0.1:8080"          # e.g.; plain and open on loopback, TLS and users anywhere else
  login: false                      # TLS and users on loopback too
  plaintext: false                  # on loopback, that login without TLS
  max-series: 200000                # that one table may bring to /metrics
snmp:
  listen: ":1161"                   # e.g.; UDP
  community: ""                     # v2c is off without it
  users:                            # v3
    - name: nms
      auth: sha256                  # sha, sha224, sha256, sha384 or sha512
      auth-password: example-auth   # at least 8 characters
      priv: aes                     # aes, aes192, aes256, aes192c or aes256c
      priv-password: example-priv   # without it, no encryption
  agentx: ""                        # snmpd's master socket: tcp:HOST:PORT or a path
  notify:                           # where traps go; port 162 unless given
    - {address: "192.0.2.7", community: example}
    - address: "192.0.2.8:1162"
      inform: true
      user: {name: traps, auth: sha256, auth-password: example-auth, priv: aes, priv-password: example-priv}
  enterprise: 32473                 # IANA's number for documentation; production wants an assigned one
  contact: ""                       # sysContact
  location: ""                      # sysLocation

# ---- Agent, and where it says so, collector

name: gpu01                         # e.g.; default: the host name
chassis-id: "02:00:00:00:00:01"     # e.g.; default: a stable MAC of this machine
renewal:                            # of a joined node's tls.cert; off without a server
  servers: []                       # the collector or its cluster's members, as HOST:PORT; 'rackvane join' sets it
lldp:
  mode: auto                        # auto, native, lldpd or off
  interfaces: []                    # names or patterns; "!veth*" excludes; default: every port
  interval: 30s                     # 1s to 1h
  hold: 4                           # a frame is valid for this many intervals
  max-neighbors: 1024               # on each port
  management-address: ""            # default: where gNMI or SNMP listens, or the machine's addresses
  socket: ""                        # lldpd's; default: /run/lldpd.socket or /run/lldpd/lldpd.socket

compute:
  offer: true
  # A class with a max is not measured. Amounts are hundredths of a CPU or a device; remaining defaults to max.
  general: {max: null, remaining: null}
  graphics: {max: 800, remaining: 400}   # e.g.
  dedicated: {max: null, remaining: null}
  interval: 5s                      # between measurements
  timeout: 10s                      # a probe that takes longer is a fault
  dead-band: 5                      # percent of the maximum; smaller drift waits for the periodic frame
  tlv:                              # also on a collector, and the same everywhere; production wants an assigned pair
    oui: "00-00-5E"
    subtype: 42
  members:                          # the agents that this node stands for, written like targets
    - {address: "192.0.2.21:9339"}
  measure-self: false               # add this machine's own devices to its members'

pool:
  host: true                        # e.g.; entities may be registered here, which demands need
  interval: 5s                      # how often devices are checked
  ports: []                         # interfaces that get an address from the collector; devices are reached at the first
  demands:                          # what this host asks for by itself
    - id: scratch
      kind: memory                  # ai, memory, storage or network
      count: 2
      min-size: 16GiB
      model: ""                     # only entities of this model
      policy: ""                    # default: the collector's
      lease: 1h                     # default: no end
      repeat: true                  # queue again when the lease ends
      replace-on-fault: true        # e.g.; a fault may wipe and replace memory or storage
  devices:                          # what this machine lends
    - name: acc0
      backend: simulated
      kind: ai
      entities: 8
      size: 80GiB                   # of each entity
      model: example
      fault-file: faults.txt        # lines such as "3 ECC errors" fault an entity
      no-cut-off: false             # behave as a device that cannot cut a host off
    - name: ssd0
      backend: nvme-tcp
      kind: storage
      paths: [/srv/pool/1.img]      # a disk or an image for each entity; wiped on release
      listen: "192.0.2.11:4420"     # default: the address of the first of ports
      allow-unauthenticated: false  # serve even where the kernel cannot check a host's key
    - {name: gpus, backend: gpu, kind: ai}   # the measured NVIDIA GPUs, or their MIG slices
    - {name: nic0, backend: sriov, kind: network, entities: 8, pci: "0000:3b:00.0", driver: iavf}
    - {name: lan0, backend: macvlan, kind: network, entities: 16, parent: eth1}
    - name: cxl0
      backend: exec
      kind: memory
      program: {name: acme, command: [/usr/libexec/acme-pool], timeout: 30s}
  attach:                           # how this host attaches entities
    networks: []                    # if any, the only prefixes in which nvme-tcp connects
    namespace: ""                   # the network namespace for macvlan entities; default: the agent's
    cdi-dir: /var/run/cdi           # where container runtimes look for gpu entities
    programs:                       # the only ones that attach exec entities
      - {name: acme, command: [/usr/libexec/acme-pool], timeout: 30s}

  # On a collector:
  policy: nearest                   # nearest, pack or spread
  prefix: ""                        # a network for pool ports' addresses; without it they keep their own
  host-timeout: 10s                 # how long a release waits for an unreachable host
  quotas:
    - {kind: ai, limit: 8}          # for each host that has no other
    - {host: gpu01, kind: ai, limit: 16}

qp-cache:
  # The policy. Where a collector sets it too, the collector's applies.
  threshold: 10000                  # exchanges a second, above which a NIC swaps
  hysteresis: 20                    # percent below the threshold at which it shares again
  mode: auto                        # auto, share or swap
  protected: []                     # services that need a QP to themselves; * and ? are wildcards

  kernel: true                      # sample this machine's RDMA devices
  interval: 1s
  capacity: 512                     # contexts in each NIC
  admission-socket: ""              # where applications ask for QPs; without it nothing is shared
  services:                         # regular expressions; the first match names a QP's service, or else its process does
    - {name: "job-${1}", cgroup: 'job_(\d+)'}
    - {name: storage, process: '^nvme_rdma$'}
  nics:                             # those with settings of their own; driver is advice (default), external or simulated
    - {name: mlx5_0, capacity: 1024, misses: {file: /run/vendor/misses}}   # a vendor's counter replaces the estimate
    - {name: mlx5_1, misses: {command: [vendor-counter, mlx5_1]}}
    - {name: dpu0, driver: external, socket: /run/vendor/qp.sock}
    - {name: sim0, driver: simulated, load-period: 1m}

# ---- Collector

domain: east                        # e.g.
targets:
  - address: "192.0.2.11:9339"      # logs in with tls.cert
    protocol: gnmi                  # gnmi, snmp, netconf or infiniband
    server-name: gpu01              # the name in its certificate; default: the address's host
  - {address: "192.0.2.2:6030", username: noc, password-file: noc.password,
     host-key: accept-new}          # or a fingerprint: trusts a switch's key, in place of an authority
  - {address: "192.0.2.6:6030", username: noc, password: example,
     plaintext: true}               # no TLS, so the password goes in the clear
  - {address: "192.0.2.3:161", protocol: snmp, community: example}
  - {address: "192.0.2.4:161", protocol: snmp, username: nms,
     auth: sha256, auth-password: example-auth, priv: aes, priv-password: example-priv}
  - protocol: infiniband            # a whole subnet; see infiniband.md
    name: compute                   # that of its network
    command: sudo -n ibnetdiscover  # default: ibnetdiscover; split at spaces, with no shell
    errors-command: none            # default: ibqueryerrors, run in the same way
  - {protocol: infiniband, name: storage, file: dump.txt}   # that command's output, followed as it changes
  - {address: "192.0.2.5:830", protocol: netconf, username: noc, password: example,
     host-key: accept-new,          # or a fingerprint, SHA256:...
     key-file: ""}                  # an SSH private key, in place of the password
targets-file: ""                    # a CSV file of further targets, followed as it changes
join:                               # lets nodes join; 'rackvane init' sets the first three. Off without them.
  cert: signer.pem                  # e.g.; an intermediate authority under tls.ca, for server use alone
  key: signer.key                   # e.g.
  token-file: token-digest.json     # e.g.; the digest of init's token, which is followed
  certificate-life: 8760h           # of a node's; it renews between a half and three quarters of that
discovery:                          # follows neighbours' management addresses; off without a prefix
  allow:                            # each with a login, written like a target's; the longest prefix applies
    - {prefix: 192.0.2.0/24, port: 9339}   # the default port is the protocol's own
  max-targets: 10000
poll-interval: 30s                  # of SNMP, NETCONF, InfiniBand and sampled gNMI
poller:                             # SNMP
  workers: 16                       # walks at once; four times as many for slow devices
  timeout: 2s                       # for each answer
  retries: 2
  traps:                            # each target's own login is admitted too
    listen: ":1162"                 # e.g.; UDP
    community: ""
    users:
      - {name: traps, auth: sha256, auth-password: example-auth, priv: aes, priv-password: example-priv}
etcd:                               # makes the collector one of a cluster; off without an endpoint
  endpoints: ["https://192.0.2.31:2379"]   # e.g.
  tls: {cert: "", key: "", ca: "",  # towards etcd; default: tls above
        target-ca: ""}              # has no use here
  username: ""
  password: ""
  password-file: ""
  prefix: /rackvane                 # starts every key
  advertise: ""                     # where the other members reach this one's gNMI; default: from gnmi.listen
  lease: 3s                         # how long a member may be silent before it is replaced

# ---- Controller

domains:                            # collectors or lower controllers: a name, and the rest like a target
  - {name: east, address: "192.0.2.1:9340"}
  - {name: west, addresses: ["192.0.2.41:9340", "192.0.2.42:9340"]}   # the members of a cluster

# ---- Collector and controller

cross-links:                        # cables that LLDP cannot see; a node goes by name or chassis ID
  - {a: {node: gpu01, port: eth1}, b: {node: gpu09, port: eth1}}
forget-after: 1h                    # how long a silent target's data stays
remember-for: 720h                  # how long what is lost stays in the fabric as built
fabric:                             # steers the inference of tiers and rails
  management-nodes: ["*mgmt*", "oob*", "*-oob*"]
  management-ports: ["mgmt*", "management*", ma1, me0, fxp0, "oob*", "bmc*", "ipmi*", "idrac*", "ilo*"]
  compute-network: ""               # the default is the one that gives the GPU hosts most bandwidth
  overrides:                        # tier 0 is a host, 1 a leaf, 2 a spine
    - {node: "leaf-a*", tier: 1, rail: a}
cabling:                            # a difference from this plan is a finding; read again on SIGHUP
  plan: ""                          # a file as for 'check cabling'
  planned-nodes: false              # a cable is unplanned only between nodes that the plan names
history:
  max-entries: 10000

# ---- Client commands, with tls above

server: "192.0.2.1:9340"            # e.g.; with no port, 9340; default: this file's gnmi.listen
server-name: ""                     # the name in its certificate; default: its host
username: ""                        # log in by password, not by certificate
password: ""
password-file: ""
