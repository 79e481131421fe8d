apiVersion: v1
kind: Service
metadata:
  name: broker
spec:
  clusterIP: None
  # A slave becomes ready by reaching its master, and a master that is stopping still has writes to answer.
  publishNotReadyAddresses: true
  selector:
    app.kubernetes.io/component: broker
  ports:
    - name: client
      port: 10911
    - name: kafka
      port: 9092
