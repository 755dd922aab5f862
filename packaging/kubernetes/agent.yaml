# The agent on every node, in place of the package's service. docs/kubernetes.md has the steps.
apiVersion: v1
kind: Namespace
metadata:
  name: rackvane-agent
  labels: {pod-security.kubernetes.io/enforce: privileged}  # For the host's network and folders.
---
apiVersion: v1
kind: ConfigMap
metadata: {name: rackvane-agent, namespace: rackvane-agent}
data:
  agent.yaml: |
    state-dir: /var/lib/rackvane
    tls: {cert: /etc/rackvane/agent.pem, key: /etc/rackvane/agent.key, ca: /etc/rackvane/ca.pem}
    users:
      - {name: collector, role: admin}
      - {name: admin, role: admin}
    gnmi: {listen: ":9339"}
    lldp:
      # Containers need not hear the node's capacity.
      interfaces: ["!veth*", "!cali*", "!lxc*"]
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: rackvane-agent, namespace: rackvane-agent}
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: rackvane-agent}
  template:
    metadata:
      labels: {app.kubernetes.io/name: rackvane-agent}
    spec:
      automountServiceAccountToken: false  # The agent never speaks to Kubernetes.
      hostNetwork: true
      priorityClassName: system-node-critical
      nodeSelector: {kubernetes.io/os: linux}
      tolerations:
        - {operator: Exists}  # A tainted node needs its agent to be found fit again.
      # runtimeClassName: nvidia  # Where NVIDIA's runtime, which brings nvidia-smi, is not the default.
      containers:
        - name: agent
          image: rackvane
          command: [rackvane, agent, --config, /settings/agent.yaml]
          env:
            - name: RACKVANE_NAME
              valueFrom:
                fieldRef: {fieldPath: spec.nodeName}
            - {name: NVIDIA_VISIBLE_DEVICES, value: all}
            - {name: NVIDIA_DRIVER_CAPABILITIES, value: utility}
          ports:
            - {name: gnmi, containerPort: 9339}
          # No CPU limit: it would lower the capacity that the node advertises.
          resources:
            requests: {cpu: 20m, memory: 64Mi}
          securityContext:
            # Only a privileged container may open /dev/kmsg, for the GPUs' Xids, or a GPU that
            # it has not requested. For LLDP alone, the capability NET_RAW is enough.
            privileged: true
            runAsUser: 0
            readOnlyRootFilesystem: true
          volumeMounts:
            - {name: settings, mountPath: /settings, readOnly: true}
            - {name: identity, mountPath: /etc/rackvane, readOnly: true}
            - {name: state, mountPath: /var/lib/rackvane}
      volumes:
        - name: settings
          configMap: {name: rackvane-agent}
        - name: identity  # Each node has a certificate of its own, so this is no Secret.
          hostPath: {path: /etc/rackvane, type: Directory}
        - name: state
          hostPath: {path: /var/lib/rackvane, type: DirectoryOrCreate}
