# How amtool logs in, for the health check.
basic_auth:
  username: admin
  password_file: /run/secrets/alertmanager-password
