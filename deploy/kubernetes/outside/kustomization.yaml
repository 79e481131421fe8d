# Opens Kafka's protocol outside the cluster. Clients start at port 30092 of any node, and are sent on to each broker's own
# port on its node: 30100 and 30101 for shard a, and 30110 and 30111 for shard b.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - services.yaml
patches:
  - path: listener.yaml
    target:
      kind: StatefulSet
      name: broker-a|broker-b
  - target:
      kind: StatefulSet
      name: broker-a
    patch: |
      - op: add
        path: /spec/template/spec/containers/0/args/-
        value: --set=kafka.listeners.advertise=outside=$(NODE_IP):3010$(POD_INDEX)
  - target:
      kind: StatefulSet
      name: broker-b
    patch: |
      - op: add
        path: /spec/template/spec/containers/0/args/-
        value: --set=kafka.listeners.advertise=outside=$(NODE_IP):3011$(POD_INDEX)
