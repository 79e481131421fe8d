# The brokers of one shard. Each folder in ../shards gives these a name and two labels, which reach every selector.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: broker
spec:
  replicas: 2
  serviceName: broker
  selector:
    matchLabels:
      app.kubernetes.io/component: broker
  template:
    metadata:
      labels:
        app.kubernetes.io/component: broker
    spec:
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: DoNotSchedule
          nodeTaintsPolicy: Honor
          labelSelector:
            matchLabels:
              app.kubernetes.io/component: broker
      containers:
        - name: server
          image: keelmq
          args:
            - broker
            - --shard=$(SHARD)
            - --name=$(POD)
            - --read-only=$(READ_ONLY)
            - --listen=0.0.0.0:10911
            - --advertise=$(POD).broker.$(NAMESPACE).svc:10911
            - --kafka-listen=0.0.0.0:9092
            - --set=kafka-advertise=$(POD).broker.$(NAMESPACE).svc:9092
          env:
            - name: SHARD
              valueFrom:
                fieldRef:
                  fieldPath: metadata.labels['keelmq/shard']
            - name: READ_ONLY
              valueFrom:
                fieldRef:
                  fieldPath: metadata.labels['keelmq/read-only']
          ports:
            - name: client
              containerPort: 10911
            - name: replication
              containerPort: 10912
            - name: kafka
              containerPort: 9092
          # The page cache counts toward the limit: 1 GiB of this is heap, and 1.6 GiB the hot window. The request is as
          # large, or other pods could take the cache. A CPU limit would pause the log thread.
          resources:
            requests:
              cpu: "1"
              memory: 4Gi
            limits:
              memory: 4Gi
          volumeMounts:
            - name: data
              mountPath: /var/lib/keelmq
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests:
            storage: 100Gi
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: broker
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/component: broker
