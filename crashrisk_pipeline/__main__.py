from crashrisk_pipeline.cli import main

main()
