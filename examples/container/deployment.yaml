apiVersion: apps/v1
kind: Deployment
metadata:
  name: shop-scheduler
spec:
  replicas: 2 # Both tick, and each slot runs on one of them.
  selector:
    matchLabels: {app: shop-scheduler}
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1} # An old pod stops only once a new one ticks.
  template:
    metadata:
      labels: {app: shop-scheduler}
    spec:
      terminationGracePeriodSeconds: 90 # shutdown_seconds, and 30 more to stop tasks and record them.
      automountServiceAccountToken: false
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app: shop-scheduler}
      containers:
        - name: scheduler
          image: shop-scheduler:1
          env:
            - name: DATABASE_URL
              valueFrom:
                secretKeyRef: {name: shop-scheduler, key: database-url}
          securityContext:
            runAsNonRoot: true
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          resources:
            requests: {cpu: 100m, memory: 256Mi}
            limits: {memory: 1Gi}
          readinessProbe:
            exec:
              command: [schedtui, status, --live]
            periodSeconds: 15
            timeoutSeconds: 15
          # Exit 3 means that the store is out of reach. A restart would not mend that, and would stop running tasks.
          livenessProbe:
            exec:
              command: [sh, -c, "timeout 25 schedtui status --live; test $? -ne 1"]
            initialDelaySeconds: 120
            periodSeconds: 60
            timeoutSeconds: 30
            failureThreshold: 3
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: tmp
          emptyDir: {}
