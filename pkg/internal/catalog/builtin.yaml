# The default catalog. It applies with nothing installed, and "platform install" publishes it for all to read.
apiVersion: application.epinio.io/v1
kind: AppChart
metadata:
  name: standard
  labels: {epinio.io/default-catalog: "true"}
spec:
  shortDescription: Web process, workers and scheduled tasks
  description: Runs an app as Deployments that pass Pod Security restricted and drop no request during an update.
  helmChart: builtin:app
  settings:
    appListeningPort: {type: integer, minimum: "0", maximum: "65535", description: The port on which the app listens}
---
apiVersion: application.epinio.io/v1
kind: BuilderImage
metadata:
  name: paketo
  labels: {epinio.io/default-catalog: "true"}
spec:
  shortDescription: Paketo on Ubuntu 22.04, for amd64
  image: paketobuildpacks/builder-jammy-full
---
apiVersion: application.epinio.io/v1
kind: BuilderImage
metadata:
  name: heroku
  labels: {epinio.io/default-catalog: "true"}
spec:
  shortDescription: Heroku on Ubuntu 24.04, for amd64 and arm64
  image: heroku/builder:24
---
apiVersion: application.epinio.io/v1
kind: Service
metadata:
  name: postgresql
  labels: {epinio.io/default-catalog: "true"}
spec:
  shortDescription: PostgreSQL database
  description: One instance on one volume, with no replica and no backup.
  appVersion: "18"
  chart: builtin:postgresql
  generate: [password]
  connection: {secret: "{{ .Release.Name }}"}
  settings:
    size: {type: quantity, minimum: 1Gi, maximum: 20Gi, default: 1Gi, immutable: true, description: The size of the volume}
    memory: {type: quantity, minimum: 128Mi, maximum: 8Gi, default: 512Mi, description: The memory limit}
---
apiVersion: application.epinio.io/v1
kind: Service
metadata:
  name: valkey
  labels: {epinio.io/default-catalog: "true"}
spec:
  shortDescription: Valkey key-value store, which speaks the Redis protocol
  description: One instance on one volume, with no replica and no backup.
  appVersion: "9"
  chart: builtin:valkey
  generate: [password]
  connection: {secret: "{{ .Release.Name }}"}
  settings:
    size: {type: quantity, minimum: 1Gi, maximum: 20Gi, default: 1Gi, immutable: true, description: The size of the volume}
    memory: {type: quantity, minimum: 64Mi, maximum: 8Gi, default: 256Mi, description: The memory limit}
---
apiVersion: application.epinio.io/v1
kind: Service
metadata:
  name: mariadb
  labels: {epinio.io/default-catalog: "true"}
spec:
  shortDescription: MariaDB database, which speaks the MySQL protocol
  description: One instance on one volume, with no replica and no backup.
  appVersion: "12.3"
  chart: builtin:mariadb
  generate: [password]
  connection: {secret: "{{ .Release.Name }}"}
  settings:
    size: {type: quantity, minimum: 1Gi, maximum: 20Gi, default: 1Gi, immutable: true, description: The size of the volume}
    memory: {type: quantity, minimum: 256Mi, maximum: 8Gi, default: 512Mi, description: The memory limit}
---
apiVersion: application.epinio.io/v1
kind: Service
metadata:
  name: rabbitmq
  labels: {epinio.io/default-catalog: "true"}
spec:
  shortDescription: RabbitMQ message broker
  description: One instance on one volume, with no replica and no backup.
  appVersion: "4.3"
  chart: builtin:rabbitmq
  generate: [password]
  connection: {secret: "{{ .Release.Name }}"}
  settings:
    size: {type: quantity, minimum: 1Gi, maximum: 20Gi, default: 1Gi, immutable: true, description: The size of the volume}
    memory: {type: quantity, minimum: 256Mi, maximum: 8Gi, default: 512Mi, description: The memory limit}
---
apiVersion: application.epinio.io/v1
kind: Service
metadata:
  name: mongodb
  labels: {epinio.io/default-catalog: "true"}
spec:
  shortDescription: MongoDB document database
  description: One instance on one volume, with no replica and no backup.
  appVersion: "8.0"
  chart: builtin:mongodb
  generate: [password]
  connection: {secret: "{{ .Release.Name }}"}
  settings:
    size: {type: quantity, minimum: 1Gi, maximum: 20Gi, default: 1Gi, immutable: true, description: The size of the volume}
    memory: {type: quantity, minimum: 512Mi, maximum: 8Gi, default: 1Gi, description: The memory limit}
