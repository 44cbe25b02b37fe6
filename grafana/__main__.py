from grafana.generate import JSON_FOLDER, write_all

write_all(JSON_FOLDER)
