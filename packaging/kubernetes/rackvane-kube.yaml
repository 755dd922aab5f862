# rackvane-kube, with the rights that it needs and no others. docs/kubernetes.md has the steps.
apiVersion: v1
kind: Namespace
metadata:
  name: rackvane
  labels: {pod-security.kubernetes.io/enforce: restricted}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: rackvane-kube, namespace: rackvane}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: rackvane-kube}
rules:
  - {apiGroups: [""], resources: [nodes], verbs: [get, list, watch, patch]}  # Labels and the taint.
  - {apiGroups: [""], resources: [nodes/status], verbs: [patch]}             # FabricHealthy.
  - {apiGroups: [""], resources: [pods], verbs: [list, watch]}               # GPU requests.
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: rackvane-kube}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: rackvane-kube}
subjects:
  - {kind: ServiceAccount, name: rackvane-kube, namespace: rackvane}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: rackvane-kube, namespace: rackvane}
spec:
  # One at a time: the cap and the other brakes are one process's.
  replicas: 1
  strategy: {type: Recreate}
  selector:
    matchLabels: {app.kubernetes.io/name: rackvane-kube}
  template:
    metadata:
      labels: {app.kubernetes.io/name: rackvane-kube}
    spec:
      serviceAccountName: rackvane-kube
      nodeSelector: {kubernetes.io/os: linux}
      tolerations:
        - {key: rackvane/unfit, operator: Exists, effect: NoSchedule}  # Nobody else lifts it.
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        fsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: rackvane-kube
          image: rackvane
          command: [rackvane-kube, --config, /etc/rackvane/client.yaml]  # Add --taint to let it act.
          resources:
            requests: {cpu: 50m, memory: 128Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: login, mountPath: /etc/rackvane, readOnly: true}
      volumes:
        - name: login
          secret: {secretName: rackvane-kube, defaultMode: 0440}
