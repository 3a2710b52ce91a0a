"""`python -m reid.cli` is `reid`, for environments whose scripts are not on the path."""

from reid.cli.app import main

if __name__ == "__main__":
    main()
