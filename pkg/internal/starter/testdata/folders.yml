# For your editor: kubectl epinio init --schema
name: project
apps:
  back-end:
    origin:
      path: Back End
  services-site:
    origin:
      path: services/site
  site:
    origin:
      path: apps/site
# From [Back End/ apps/site/ services/site/]
# 
