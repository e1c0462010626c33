# The plugin gives every app chart the values that are described here. A key that would be empty may be missing.
#
# A chart's pods need the labels app.kubernetes.io/name: APP and app.kubernetes.io/component: application.
# With the label epinio.io/process: TYPE, the plugin also tells the processes apart.

# The contract of upstream Epinio:
#   appName:        the app's name
#   imageURL:       the image, by digest. Nothing is rendered until there is one.
#   username:       who made the change
#   replicaCount:   the instances of the web process
#   stageID:        the build that made the image
#   env:            the app's own variables, each with a name: and a value:
#   configurations: the names of the bound Secrets
#   configpaths:    for each of them its name: and its path: below /configurations
#   routes:         each with an id:, a domain:, a path: and, if a certificate covers it, that secret:
#   tlsIssuer:      the cert-manager ClusterIssuer
#   ingress:        the IngressClass
#   gateway:        the name of the Gateway, if routes are HTTPRoutes
#   start:          changes to force a restart
epinio:
  imageURL: ""

# userConfig:  the settings that the catalog entry declares, as the developer has set them
# chartConfig: the values of the catalog entry

# What the templates of this chart render:
#   name:               of the Service, the autoscaler and the NetworkPolicy
#   port:               where the web process listens
#   healthCheck:        port, none, or an HTTP path
#   healthHost:         the Host header of an HTTP health check
#   healthTimeout:      its timeout in seconds
#   liveness:           the check: (port, or a path) that restarts a hung instance, and its timeout: in seconds
#   protocol:           http or grpc
#   ports:              further ports of the web process, by name
#   volumes:            one claim each, with its name:, size:, class: and whether it is shared:
#   volumeGroup:        the fsGroup that may write to them
#   spread:             if set, instances are spread over nodes, and with zones: true over zones too
#   canary:             a new version with its percent: of the requests, and values: like these for its web process
#   processes:          one Deployment each, with its type:, its object's name:, replicas:, command: and resources:
#                       Also disks: (each a path:, with a claim: or else empty), recreate: if instances cannot overlap,
#                       budget: for a PodDisruptionBudget, shutdown: in seconds, and start: to restart it alone.
#   tasks:              one CronJob each, like a process with a schedule:, a timezone: and a timeout:.
#                       With 0 replicas it is suspended.
#   autoscale:          min: and max: instances, and the target cpu: in percent
#   environmentSecret:  the name of the Secret to make of epinio.env. It changes with them.
#   derived:            connection details that no Secret holds in that form, such as a URL
#   derivedSecret:      the name of the Secret to make of those
#   externalSecrets:    true if someone else makes those two Secrets
#   variables:          further entries for a container's env, which refer to the bound Secrets
#   mounts:             each with a path: and the sources: of a projected volume
#   services:           the names of the bound services
#   bindings:           changes with the content of what is bound, to restart the pods
#   urls:               the app's URLs
#   hosts:              one Ingress or HTTPRoute each, with its name:, domain:, paths:, tlsSecret: and issuer:
#   gateway:            the parent of HTTPRoutes, by namespace:, name: and sectionName:. Without it, make Ingresses.
#   ingressAnnotations: for each Ingress
#   serviceAnnotations: for the Service
#   annotations:        the user's own, for pods: and for routes:
#   labels:             the same
#   redirectFrom:       the Gateway's listener: for HTTP, whose requests go on to the port: for HTTPS
#   serviceAccount:     for the pods
#   access:             the callers: that may reach the app, each with a namespace: and an app:. Without it, all may.
#   identity:           the uid: and gid: to run as, or root: true. Without them, the image's own user.
#   pullSecrets:        the names of Secrets to pull the image with
#   placement:          the pods' nodeSelector:, tolerations: and affinity:
workload: {}

# record: is the plugin's own memory of the app. Templates must not rely on it.
