from cl_cli.main import main

main()
