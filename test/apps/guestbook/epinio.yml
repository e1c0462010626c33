name: guestbook
configuration:
  release: node migrate.js
services:
  db:
    catalog: postgresql
    settings: {size: 1Gi}
