apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - rackvane-kube.yaml
  - agent.yaml  # Leave it out where the package's service runs the agent.
images:
  - {name: rackvane, newName: registry.example.net/rackvane, newTag: latest}  # Where you have pushed the image.
