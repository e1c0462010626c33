name: shop
configuration:
  environment: {TOKEN: hush}
  configurations: [mail]
  routes: [shop.example.com, shop.example.com/api]
  healthcheck: "/up?a: b"
  memory: 256Mi
  command: "serve --port $PORT '{{ .Values }}' # <no value>"
  processes:
    worker: {instances: 2}
  tasks:
    report: {schedule: "@daily", command: [report, "$(HOME)"]}
  autoscale: {max: 3}
  allow: [blog, "billing/*"]
