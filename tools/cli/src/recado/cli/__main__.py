from recado.cli.main import main

# scheduler-api's worker processes import this file again.
if __name__ == "__main__":
    main()
