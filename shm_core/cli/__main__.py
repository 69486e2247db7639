from shm_core.cli import main

main()
