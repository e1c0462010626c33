# Nothing is rendered until there is an image.
epinio:
  imageURL: ""
workload: {}
