# The web console: kubectl -n keelmq port-forward deployment/console 9880
# It listens only on its pod's loopback and has no secret; each visitor logs in. docs/console.md says how to publish it.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: console
spec:
  # Logins are kept in memory, so a second pod would not know them.
  replicas: 1
  selector:
    matchLabels:
      app.kubernetes.io/component: console
  template:
    metadata:
      labels:
        app.kubernetes.io/component: console
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: console
          image: keelmq
          imagePullPolicy: IfNotPresent
          args:
            - console
            - --listen=127.0.0.1:9880
            - --nameserver=nameserver-0.nameserver.$(NAMESPACE).svc:9876,nameserver-1.nameserver.$(NAMESPACE).svc:9876
          env:
            - name: NAMESPACE
              valueFrom:
                fieldRef:
                  fieldPath: metadata.namespace
          readinessProbe:
            exec:
              command: [keelmq-health]
            timeoutSeconds: 5
          resources:
            requests:
              cpu: 100m
              memory: 512Mi
            limits:
              memory: 1Gi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - name: tmp
              mountPath: /tmp
      volumes:
        - name: tmp
          emptyDir:
            sizeLimit: 256Mi
