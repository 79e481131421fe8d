apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: any
spec:
  template:
    spec:
      containers:
        - name: server
          env:
            - name: KEELMQ_KAFKA_LISTENERS_LISTEN
              value: outside=0.0.0.0:9192
            - name: NODE_IP
              valueFrom:
                fieldRef:
                  fieldPath: status.hostIP
            - name: POD_INDEX
              valueFrom:
                fieldRef:
                  fieldPath: metadata.labels['apps.kubernetes.io/pod-index']
          ports:
            - name: kafka-outside
              containerPort: 9192
