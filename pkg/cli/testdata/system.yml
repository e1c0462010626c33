apps:
  api:
  web:
    origin: {container: example.com/web:1}
environments:
  production: {namespace: shop, protected: true}
