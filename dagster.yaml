# For `dagster dev` in this folder. `crashrisk ui` uses the instance inside the project.
telemetry:
  enabled: false
