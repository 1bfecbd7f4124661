from recado.cli.main import main

main()
