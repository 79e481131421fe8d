# Three ZooKeepers, two nameservers, two shards of two brokers, and the console. The servers wait for the Secret
# "keelmq-cluster", which docs/deploy.md shows how to make.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: keelmq

resources:
  - namespace.yaml
  - zookeeper.yaml
  - nameserver.yaml
  - console.yaml
  - broker-service.yaml
  - shards/a
  - shards/b

# For Kafka's clients outside the cluster, write [outside].
components: []

patches:
  - path: every-server.yaml
    target:
      kind: StatefulSet

labels:
  - includeSelectors: true
    pairs:
      app.kubernetes.io/name: keelmq

images:
  - name: keelmq
    newName: keelmq
    newTag: latest
