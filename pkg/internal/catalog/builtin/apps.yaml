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
