apiVersion: v1
kind: Service
metadata:
  name: kafka-bootstrap
spec:
  type: NodePort
  selector:
    app.kubernetes.io/component: broker
  ports:
    - {port: 9092, targetPort: kafka-outside, nodePort: 30092}
# One for each broker. "Local" keeps a client's own address, by which wrong secrets are counted, and a master that is
# stopping is not ready but still has writes to answer.
---
apiVersion: v1
kind: Service
metadata:
  name: kafka-a-0
spec:
  type: NodePort
  externalTrafficPolicy: Local
  publishNotReadyAddresses: true
  selector:
    statefulset.kubernetes.io/pod-name: broker-a-0
  ports:
    - {port: 9092, targetPort: kafka-outside, nodePort: 30100}
---
apiVersion: v1
kind: Service
metadata:
  name: kafka-a-1
spec:
  type: NodePort
  externalTrafficPolicy: Local
  publishNotReadyAddresses: true
  selector:
    statefulset.kubernetes.io/pod-name: broker-a-1
  ports:
    - {port: 9092, targetPort: kafka-outside, nodePort: 30101}
---
apiVersion: v1
kind: Service
metadata:
  name: kafka-b-0
spec:
  type: NodePort
  externalTrafficPolicy: Local
  publishNotReadyAddresses: true
  selector:
    statefulset.kubernetes.io/pod-name: broker-b-0
  ports:
    - {port: 9092, targetPort: kafka-outside, nodePort: 30110}
---
apiVersion: v1
kind: Service
metadata:
  name: kafka-b-1
spec:
  type: NodePort
  externalTrafficPolicy: Local
  publishNotReadyAddresses: true
  selector:
    statefulset.kubernetes.io/pod-name: broker-b-1
  ports:
    - {port: 9092, targetPort: kafka-outside, nodePort: 30111}
