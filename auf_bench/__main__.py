"""`python -m auf_bench`."""

from auf_bench.cli.main import main

if __name__ == "__main__":
    main()
