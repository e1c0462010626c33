---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  labels:
    app.kubernetes.io/component: application
    app.kubernetes.io/name: shop
    app.kubernetes.io/part-of: team
    epinio.io/app: shop
  name: shop
spec:
  ingress:
  - from:
    - podSelector:
        matchLabels:
          app.kubernetes.io/name: shop
    - podSelector:
        matchLabels:
          app.kubernetes.io/name: blog
    - namespaceSelector:
        matchLabels:
          kubernetes.io/metadata.name: billing
      podSelector: {}
    - namespaceSelector:
        matchLabels:
          kubernetes.io/metadata.name: ingress
      podSelector: {}
  podSelector:
    matchLabels:
      app.kubernetes.io/component: application
      app.kubernetes.io/name: shop
  policyTypes:
  - Ingress
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  labels:
    app.kubernetes.io/component: application
    app.kubernetes.io/name: shop
    app.kubernetes.io/part-of: team
    epinio.io/app: shop
  name: shop
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/component: application
      app.kubernetes.io/name: shop
      epinio.io/process: web
  unhealthyPodEvictionPolicy: AlwaysAllow
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  labels:
    app.kubernetes.io/component: application
    app.kubernetes.io/name: shop
    app.kubernetes.io/part-of: team
    epinio.io/app: shop
  name: shop-worker
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/component: application
      app.kubernetes.io/name: shop
      epinio.io/process: worker
  unhealthyPodEvictionPolicy: AlwaysAllow
---
apiVersion: v1
kind: Service
metadata:
  labels:
    app.kubernetes.io/component: application
    app.kubernetes.io/name: shop
    app.kubernetes.io/part-of: team
    epinio.io/app: shop
  name: shop
spec:
  ports:
  - name: http
    port: 80
    targetPort: http
  selector:
    app.kubernetes.io/component: application
    app.kubernetes.io/name: shop
    epinio.io/process: web
---
apiVersion: apps/v1
kind: Deployment
metadata:
  labels:
    app.kubernetes.io/component: application
    app.kubernetes.io/name: shop
    app.kubernetes.io/part-of: team
    epinio.io/app: shop
  name: shop
spec:
  revisionHistoryLimit: 1
  selector:
    matchLabels:
      app.kubernetes.io/component: application
      app.kubernetes.io/name: shop
      epinio.io/process: web
  strategy:
    rollingUpdate:
      maxSurge: 25%
      maxUnavailable: 0
  template:
    metadata:
      annotations:
        kubectl.kubernetes.io/default-container: web
      labels:
        app.kubernetes.io/component: application
        app.kubernetes.io/name: shop
        app.kubernetes.io/part-of: team
        epinio.io/app: shop
        epinio.io/process: web
    spec:
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
          - podAffinityTerm:
              labelSelector:
                matchLabels:
                  app.kubernetes.io/component: application
                  app.kubernetes.io/name: shop
                  epinio.io/process: web
              topologyKey: topology.kubernetes.io/zone
            weight: 50
      automountServiceAccountToken: false
      containers:
      - command:
        - /cnb/lifecycle/launcher
        - --
        - /bin/sh
        - -c
        - 'exec serve --port $$PORT ''{{ .Values }}'' # <no value>'
        env:
        - name: PORT
          value: "8080"
        envFrom:
        - secretRef:
            name: shop-env
        image: example.com/shop:1
        lifecycle:
          preStop:
            sleep:
              seconds: 5
        name: web
        ports:
        - containerPort: 8080
          name: http
        readinessProbe:
          failureThreshold: 5
          httpGet:
            httpHeaders:
            - name: Host
              value: shop.example.com
            path: '/up?a: b'
            port: http
          periodSeconds: 1
          timeoutSeconds: 10
        resources:
          limits:
            cpu: "2"
            memory: 256Mi
          requests:
            cpu: 250m
            memory: 256Mi
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            drop:
            - ALL
        volumeMounts:
        - mountPath: /configurations/mail
          name: binding-0
          readOnly: true
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      topologySpreadConstraints:
      - labelSelector:
          matchLabels:
            app.kubernetes.io/component: application
            app.kubernetes.io/name: shop
            epinio.io/process: web
        matchLabelKeys:
        - pod-template-hash
        maxSkew: 1
        topologyKey: kubernetes.io/hostname
        whenUnsatisfiable: ScheduleAnyway
      volumes:
      - name: binding-0
        projected:
          sources:
          - secret:
              name: mail
---
apiVersion: apps/v1
kind: Deployment
metadata:
  labels:
    app.kubernetes.io/component: application
    app.kubernetes.io/name: shop
    app.kubernetes.io/part-of: team
    epinio.io/app: shop
  name: shop-worker
spec:
  minReadySeconds: 3
  replicas: 2
  revisionHistoryLimit: 1
  selector:
    matchLabels:
      app.kubernetes.io/component: application
      app.kubernetes.io/name: shop
      epinio.io/process: worker
  strategy:
    rollingUpdate:
      maxSurge: 25%
      maxUnavailable: 0
  template:
    metadata:
      annotations:
        kubectl.kubernetes.io/default-container: worker
      labels:
        app.kubernetes.io/component: application
        app.kubernetes.io/name: shop
        app.kubernetes.io/part-of: team
        epinio.io/app: shop
        epinio.io/process: worker
    spec:
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
          - podAffinityTerm:
              labelSelector:
                matchLabels:
                  app.kubernetes.io/component: application
                  app.kubernetes.io/name: shop
                  epinio.io/process: worker
              topologyKey: topology.kubernetes.io/zone
            weight: 50
      automountServiceAccountToken: false
      containers:
      - command:
        - /cnb/process/worker
        env:
        - name: PORT
          value: "8080"
        envFrom:
        - secretRef:
            name: shop-env
        image: example.com/shop:1
        name: worker
        resources:
          limits:
            cpu: "2"
            memory: 256Mi
          requests:
            cpu: 25m
            memory: 256Mi
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            drop:
            - ALL
        volumeMounts:
        - mountPath: /configurations/mail
          name: binding-0
          readOnly: true
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      topologySpreadConstraints:
      - labelSelector:
          matchLabels:
            app.kubernetes.io/component: application
            app.kubernetes.io/name: shop
            epinio.io/process: worker
        matchLabelKeys:
        - pod-template-hash
        maxSkew: 1
        topologyKey: kubernetes.io/hostname
        whenUnsatisfiable: ScheduleAnyway
      volumes:
      - name: binding-0
        projected:
          sources:
          - secret:
              name: mail
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  labels:
    app.kubernetes.io/component: application
    app.kubernetes.io/name: shop
    app.kubernetes.io/part-of: team
    epinio.io/app: shop
  name: shop
spec:
  maxReplicas: 3
  metrics:
  - resource:
      name: cpu
      target:
        averageUtilization: 70
        type: Utilization
    type: Resource
  minReplicas: 1
  scaleTargetRef:
    apiVersion: apps/v1
    kind: Deployment
    name: shop
---
apiVersion: batch/v1
kind: CronJob
metadata:
  labels:
    app.kubernetes.io/component: application
    app.kubernetes.io/name: shop
    app.kubernetes.io/part-of: team
    epinio.io/app: shop
  name: shop-report
spec:
  concurrencyPolicy: Forbid
  failedJobsHistoryLimit: 1
  jobTemplate:
    metadata:
      labels:
        app.kubernetes.io/name: shop
        app.kubernetes.io/part-of: team
        epinio.io/app: shop
    spec:
      backoffLimit: 0
      template:
        metadata:
          annotations:
            kubectl.kubernetes.io/default-container: report
          labels:
            app.kubernetes.io/component: application
            app.kubernetes.io/name: shop
            app.kubernetes.io/part-of: team
            epinio.io/app: shop
            epinio.io/process: report
        spec:
          automountServiceAccountToken: false
          containers:
          - command:
            - /cnb/lifecycle/launcher
            - --
            - report
            - $$(HOME)
            env:
            - name: PORT
              value: "8080"
            envFrom:
            - secretRef:
                name: shop-env
            image: example.com/shop:1
            name: report
            resources:
              limits:
                cpu: "2"
                memory: 256Mi
              requests:
                cpu: 25m
                memory: 256Mi
            securityContext:
              allowPrivilegeEscalation: false
              capabilities:
                drop:
                - ALL
            volumeMounts:
            - mountPath: /configurations/mail
              name: binding-0
              readOnly: true
          enableServiceLinks: false
          restartPolicy: Never
          securityContext:
            runAsNonRoot: true
            seccompProfile:
              type: RuntimeDefault
          volumes:
          - name: binding-0
            projected:
              sources:
              - secret:
                  name: mail
  schedule: '@daily'
  successfulJobsHistoryLimit: 1
  suspend: false
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  annotations:
    cert-manager.io/cluster-issuer: ca
  labels:
    app.kubernetes.io/component: application
    app.kubernetes.io/name: shop
    app.kubernetes.io/part-of: team
    epinio.io/app: shop
  name: shop-b453acdb
spec:
  rules:
  - host: shop.example.com
    http:
      paths:
      - backend:
          service:
            name: shop
            port:
              name: http
        path: /
        pathType: Prefix
      - backend:
          service:
            name: shop
            port:
              name: http
        path: /api
        pathType: Prefix
  tls:
  - hosts:
    - shop.example.com
    secretName: shop-b453acdb-tls
