http:
  middlewares:
    to-https:
      redirectScheme: {scheme: https, port: "@INGRESS_TLS_PORT@", permanent: true}
