# Three nodes with TLS and passwords. Put an image of cluster/Dockerfile where the cluster can pull it, name it below, and:
#
#   stipple cluster init secrets --hosts stipple-0.stipple,stipple-1.stipple,stipple-2.stipple
#   for n in 0 1 2; do kubectl create secret generic stipple-$n --from-file secrets/hosts/stipple-$n.stipple; done
#   kubectl apply --filename cluster/kubernetes.yaml
#   kubectl port-forward stipple-0 27017     for the console
#
# Keep the folder `secrets`, which alone has the authority's key and the first password. Drivers list all three names.
# For drivers in other namespaces, give `init` the longer names, such as stipple-0.stipple.NAMESPACE.svc.
#
# `kubectl scale` alone adds no node. A new one needs `stipple cluster add-node`, a Secret, and an entry for that in the
# volume `hosts`.
apiVersion: v1
kind: Service
metadata:
  name: stipple
spec:
  clusterIP: None
  # No node is ready until it has found the others.
  publishNotReadyAddresses: true
  selector: { app.kubernetes.io/name: stipple }
  ports:
    - { name: clients, port: 27017 }
    - { name: peers, port: 27067 }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: stipple
spec:
  maxUnavailable: 1
  selector:
    matchLabels: { app.kubernetes.io/name: stipple }
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: stipple
spec:
  serviceName: stipple
  # The topology decides the number of nodes, so this must agree with it.
  replicas: 3
  # The first start needs all the nodes.
  podManagementPolicy: Parallel
  # Time for a restarted node's replicas to catch up before the next one stops.
  minReadySeconds: 30
  selector:
    matchLabels: { app.kubernetes.io/name: stipple }
  template:
    metadata:
      labels: { app.kubernetes.io/name: stipple }
    spec:
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 30
      securityContext:
        runAsNonRoot: true
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: { type: RuntimeDefault }
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm:
                topologyKey: kubernetes.io/hostname
                labelSelector:
                  matchLabels: { app.kubernetes.io/name: stipple }
      containers:
        - name: stipple
          image: registry.example.org/stipple:0.1.0
          args: [node, /etc/stipple, --data, /var/lib/stipple, --log-format, json]
          env:
            - name: POD_NAME
              valueFrom:
                fieldRef: { fieldPath: metadata.name }
          ports:
            - { name: clients, containerPort: 27017 }
            - { name: peers, containerPort: 27067 }
          startupProbe:
            httpGet: { scheme: HTTPS, port: clients, path: /healthz }
            periodSeconds: 2
            failureThreshold: 300
          livenessProbe:
            httpGet: { scheme: HTTPS, port: clients, path: /healthz }
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: { scheme: HTTPS, port: clients, path: /readyz }
            periodSeconds: 5
            timeoutSeconds: 5
          resources:
            requests: { cpu: "1", memory: 2Gi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            # A container sees only its own node's key.
            - { name: hosts, mountPath: /etc/stipple, subPathExpr: $(POD_NAME), readOnly: true }
            - { name: data, mountPath: /var/lib/stipple }
            - { name: scratch, mountPath: /tmp }
      volumes:
        - { name: scratch, emptyDir: {} }
        - name: hosts
          projected:
            defaultMode: 288 # 0440
            sources:
              - secret:
                  name: stipple-0
                  items:
                    - { key: cluster.toml, path: stipple-0/cluster.toml }
                    - { key: authority.crt, path: stipple-0/authority.crt }
                    - { key: n1.crt, path: stipple-0/n1.crt }
                    - { key: n1.key, path: stipple-0/n1.key }
              - secret:
                  name: stipple-1
                  items:
                    - { key: cluster.toml, path: stipple-1/cluster.toml }
                    - { key: authority.crt, path: stipple-1/authority.crt }
                    - { key: n2.crt, path: stipple-1/n2.crt }
                    - { key: n2.key, path: stipple-1/n2.key }
              - secret:
                  name: stipple-2
                  items:
                    - { key: cluster.toml, path: stipple-2/cluster.toml }
                    - { key: authority.crt, path: stipple-2/authority.crt }
                    - { key: n3.crt, path: stipple-2/n3.crt }
                    - { key: n3.key, path: stipple-2/n3.key }
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: { storage: 100Gi }
