load_from:
  - python_module:
      module_name: crashrisk_pipeline.definitions
      location_name: crashrisk
